"""For a function whose operations cannot be reached, such as NumPy's: shake its inputs, and add its own error."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .noise import Noise, accumulated, unit_of, widened
from .side import Given, How, Side, Values, is_float

# Its own error is that of real roundings, so it is amplified about as a shake is.
_OWN_ERROR = 4.0
_MOVED_BY_AT_MOST = 4.0  # times the shake of an input; an element that moves further is another one


def _changed(given: Given, change: Callable[[dict[str, Any]], dict[str, Any]]) -> Given:
    return given | {
        part: {path: held | change(held) if is_float(held["dtype"]) else held for path, held in given[part].items()}
        for part in ("tensors", "buffers")
    }


def _floats(given: Given) -> list[dict[str, Any]]:
    return [held for part in ("tensors", "buffers") for held in given[part].values() if is_float(held["dtype"])]


class InputShaker:
    def __init__(self, side: Side, function: Any, given: Given, how: How) -> None:
        self.side, self.function, self.given, self.how = side, function, given, how
        floats = _floats(given)
        self.unit = max([unit_of(held["dtype"]) for held in floats], default=unit_of("float32"))
        self.error = accumulated(self.unit, max([1, *(size for held in floats for size in held["values"].shape)]))
        try:
            self.centre, self.widens = self._run(given, "float64"), True
        except Exception:  # as with weights of its own in float32
            self.centre, self.widens = self._run(given, ""), False

    def _run(self, given: Given, dtype: str) -> Values:
        """With its floats converted to `dtype`, if there is one."""
        if dtype:
            given = _changed(given, lambda held: {"dtype": dtype, "values": held["values"].astype(dtype)})
        with self.side.settings(dtype or self.how.dtype):
            how = self.how._replace(dtype=dtype or self.how.dtype)
            read = self.side.read(self.side.call(self.function, None, given, how))
        return {part: {path: widened(x, x.dtype.name).array for path, (_, x) in read[part].items()} for part in read}

    def _rounded(self, held: dict[str, Any]) -> dict[str, Any]:
        if self.side.narrowest:
            return {"values": held["values"].astype(self.side.narrowest)}
        return {"values": self.side.to_numpy(self.side.to_tensor(held))}

    def __call__(self, noise: Noise) -> Values:
        if not noise.run:
            return self.centre
        shaken = _changed(self.given, lambda held: {"values": noise.shaken(held["values"].astype(float), self.error)})
        rounded = _changed(shaken, self._rounded)
        narrow = self._run(rounded, self.side.narrowest)
        moved, wide = (self._run(each, "float64") for each in (shaken, rounded)) if self.widens else (narrow, narrow)
        inputs = [held["values"].ravel() for held in _floats(shaken if self.widens else rounded)]
        inputs_moved = np.concatenate([np.zeros(1), *inputs])
        scale = _OWN_ERROR * self.unit / (unit_of(self.side.narrowest) or self.unit)

        def shaken_value(part: str, path: str) -> Any:
            centre, value = self.centre[part][path], moved[part][path]
            if value.dtype.kind not in "fc" or not value.shape == centre.shape == wide[part][path].shape:
                return value
            own = 0 if narrow[part][path].shape != value.shape else narrow[part][path] - wide[part][path]
            near = np.abs(value - centre) <= _MOVED_BY_AT_MOST * self.error * np.abs(centre)
            exact = (near & np.isin(value, inputs_moved)) | np.isinf(centre) & (value == centre)
            exact |= (value == centre) & (own == 0) & (centre == np.round(centre))
            return np.where(exact, centre, noise.shaken(value, self.error) + scale * own)

        return {part: {path: shaken_value(part, path) for path in self.centre[part]} for part in self.centre}
