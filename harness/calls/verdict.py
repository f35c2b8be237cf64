"""Compare what one call of the function gave with what the reference expects."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from harness.calls.bounds import Bounded, bounded, typical_size
from harness.calls.subject import NUMPY, Subject
from harness.worker.error_words import error_key
from harness.worker.inside.noise import FORMATS, unit_of
from oracles.dtypes import Array
from oracles.function_case import FunctionCall
from oracles.verdict import Failure, Kind

Values = Mapping[str, Mapping[str, tuple[str, Array]]]  # by part and path, each with its dtype


MOSTLY_OPEN = 0.9


class Elements(NamedTuple):
    """A value that has wrong elements."""

    expected: Bounded
    native: Array  # the reference's, in its own dtypes
    got: Array
    excess: Array

    @property
    def worst(self) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(np.argmax(self.excess), self.excess.shape)))


@dataclass(frozen=True)
class Wrong:
    kind: Kind
    does: str  # completes a title that starts with the function's name
    message: str
    # The value that is wrong: "result", "input" or "gradient". Otherwise "stray", "hidden", "shares", or a stage.
    part: str = ""
    path: str = ""
    elements: Elements | None = None
    failure: Failure | None = None
    wanted: Any = None  # the shape, the dtype, the paths or the partner that was expected
    of_eager: bool = False  # the compiled result is right, and the eager one is not

    @property
    def symptom(self) -> str:
        """Equal for two that fail in the same way. Memory that is corrupt crashes anywhere."""
        if self.failure:
            return error_key(self.failure) if self.kind == "exception" else self.kind
        return " ".join([self.kind, self.part, *["eager"] * self.of_eager])

    @property
    def excess(self) -> float:
        return float(self.elements.excess.max()) if self.elements else np.inf


@dataclass
class Judged:
    """Either the call is `wrong`, or has no verdict for the reason in `refusal`, or passed."""

    wrong: Wrong | None = None
    refusal: str = ""
    further: Sequence[Wrong] = ()  # in its other values
    elements: int = 0
    open_elements: int = 0
    nearest_to_bound: float = 0.0
    remarks: set[str] = field(default_factory=set)  # what was not checked, though the call passed
    facts: dict[str, Any] = field(default_factory=dict)  # the worker's
    open_values: dict[str, bool] = field(default_factory=dict)  # by name: whether nearly all of it was open
    own_seconds: float = 0.0  # the function's
    seconds: float = 0.0  # that grow with the sizes
    size: int = 0  # in elements: of the largest tensor on the way, or of all the arguments

    @property
    def wrongs(self) -> list[Wrong]:
        return [self.wrong, *self.further] if self.wrong else []

    @property
    def passed(self) -> bool:
        return not (self.wrong or self.refusal)


def detached(path: str) -> Wrong:
    message = f"{path} has no gradient, and the reference's has. If it needs none, detach it in the reference"
    return Wrong("value", f"cuts `{path}` off from autograd", message, "detached", path)


def _named(part: str, path: str) -> str:
    return {"result": path, "input": f"after the call, {path}", "gradient": f"the gradient of {path}"}[part]


def _in_bounds(excess: float) -> str:
    return f"{excess:,.0f}" if 10 <= excess < 1e6 else f"{excess:.2g}"


def _message(name: str, elements: Elements) -> str:
    place, wrong = elements.worst, elements.excess > 1
    bound, excess = elements.expected.bound[place], elements.excess[place]
    text = f"{name}{list(place) or ''} is {elements.got[place]}, not {elements.expected.value[place]:.9g}"
    if bound and np.isfinite(excess):
        text += f": that is {_in_bounds(excess)} times what rounding can do ({bound:.2g})"
    return f"{text}; {wrong.sum():,} of {wrong.size:,} elements are wrong"


@dataclass
class Comparison:
    subject: Subject
    call: FunctionCall
    given: Mapping[str, Any]
    got: Values
    expected: Mapping[str, Any]  # as `inside/requests.py` has it
    judged: Judged

    @property
    def _is_training(self) -> bool:
        return any(held["marked"] for held in self.given["tensors"].values())

    @cached_property
    def _size_of_gradients(self) -> float:
        """0 if none is computed, as when the function only moves data."""
        centres, spreads = (self.expected[each].get("gradient", {}) for each in ("centre", "spread"))
        return max((typical_size(np.abs(centres[path])) for path in centres if spreads[path].any()), default=0.0)

    @cached_property
    def _shared_weights(self) -> set[str]:
        ours, theirs = (facts.get("weights", {}) for facts in (self.judged.facts, self.expected["facts"]))
        return {path for path in ours if path.startswith("self.") and ours[path] == theirs.get(path)}

    def _dtype_fits(self, dtype: str, wanted: str) -> bool:
        """A reference often computes in more precision than the function, and leaves its result so."""
        if not (dtype and wanted) or dtype == wanted:
            return True
        if self.subject.is_its_own_reference:
            return False
        if dtype not in FORMATS or wanted not in FORMATS:
            return self.subject.is_port and not {dtype, wanted} & {*FORMATS, "bool"}
        given = {held["dtype"] for held in self.given["tensors"].values()}
        loose = self.subject.reference.framework == NUMPY and dtype == "float32" and "float64" not in given
        first = next((held["dtype"] for held in self.given["tensors"].values() if held["dtype"] in FORMATS), "")
        return (dtype == self.call.choices.get("dtype", first) and unit_of(wanted) < unit_of(dtype)) or loose

    def _before(self, path: str) -> Array | None:
        held = self.given["tensors"].get(path) or self.given["buffers"].get(path)
        return held["values"] if held and self.call.layouts.get(path) != "shared" else None

    def _does(self, part: str, path: str, native: Array) -> str:
        if part != "input":
            return "gives wrong values" if part == "result" else f"gives a wrong gradient for `{path}`"
        if path.startswith("the "):
            return f"writes {path}"
        before = self._before(path)
        untouched = before is not None and np.array_equal(before, native, equal_nan=True)
        return f"writes its input `{path}`" if untouched else f"leaves wrong values in `{path}`"

    def _compared(self, part: str, path: str, wanted: str, native: Array) -> Wrong | None:
        (dtype, got), name, expected = self.got[part][path], _named(part, path), self.expected
        if got.shape != native.shape:
            message = f"{name} has shape {list(got.shape)}, not {list(native.shape)}"
            return Wrong("shape", "gives a wrong shape", message, part, path, wanted=native.shape)
        if part != "input" and not self._dtype_fits(dtype, wanted):
            return Wrong(
                "dtype", "gives a wrong dtype", f"{name} has dtype {dtype}, not {wanted}", part, path, wanted=wanted
            )
        centre, spread = (expected[each].get(part, {}).get(path) for each in ("centre", "spread"))
        if centre is None or centre.shape != native.shape:
            centre, spread = native, np.zeros(native.shape) if centre is None else np.full(native.shape, np.inf)
        before, own = self._before(path) if part == "input" else None, self.subject.is_its_own_reference
        if (
            before is not None
            and not spread.any()
            and all(np.array_equal(before, x, equal_nan=True) for x in (got, native))
        ):
            return None
        beside = self._size_of_gradients if part == "gradient" else 0.0
        terms = max([1, *(size for held in self.given["tensors"].values() for size in held["values"].shape)])
        has_nan = any(np.isnan(held["values"]).any() for held in self.given["tensors"].values())
        bound = bounded(centre, spread, dtype or wanted or "float32", native, not (has_nan or own), beside, terms)
        excess, of_native, apart = bound.excess(got), bound.excess(native), bound.excess(got, native)
        # To be as wrong as the reference itself is no fault of the function's.
        elements = Elements(bound, native, got, np.where(apart > 1, excess, np.minimum(excess, apart)))
        kind: Kind = "mutation" if part == "input" else "value"
        if (elements.excess > 1).any():
            return Wrong(kind, self._does(part, path, native), _message(name, elements), part, path, elements)
        if own and "unreached" not in expected and ((of_native > 1) & (excess <= 1) & (apart > 1)).any():
            elements = Elements(bound, got, native, np.where(excess <= 1, of_native, 0.0))
            does = f"{self._does(part, path, native)} in eager mode, and right ones when compiled,"
            return Wrong(kind, does, f"in eager mode, {_message(name, elements)}", part, path, elements, of_eager=True)
        counted = (
            (spread > 0) | (centre != before)
            if before is not None and before.shape == centre.shape
            else np.full(got.shape, part != "input" or spread.any() or before is not None)
        )
        if counted.any():
            self.judged.open_values[name] = bool(bound.is_open[counted].mean() > MOSTLY_OPEN)
        self.judged.elements += int(counted.sum())
        self.judged.open_elements += int((bound.is_open & counted).sum())
        self.judged.nearest_to_bound = float(elements.excess.max(initial=self.judged.nearest_to_bound))
        return None

    def _values(self) -> Iterator[Wrong | None]:
        wanted: Values = self.expected["values"]
        if self.got["result"].keys() != wanted["result"].keys():
            returned, expected = (", ".join(each["result"]) or "nothing" for each in (self.got, wanted))
            message = f"it returns {returned}, and the reference returns {expected}"
            yield Wrong(
                "shape", "returns other results than its reference", message, "results", wanted=list(wanted["result"])
            )
            return
        for part in ("result", "input", "gradient"):
            for path, (dtype, native) in wanted.get(part, {}).items():
                if path.startswith("self.") and path not in self._shared_weights:
                    continue
                if path in self.got.get(part, {}):
                    yield self._compared(part, path, dtype, native)
                elif part == "gradient" and native.any():
                    yield self._without_gradient(path)
                elif (
                    part == "input"
                    and "[" in path
                    and path not in self.given["tensors"]
                    and not path.startswith("the ")
                    and not self.subject.is_port
                ):
                    yield Wrong(
                        "shape", f"leaves no `{path}`", f"after the call, there is no {path}", "results", wanted=[path]
                    )
        if others := [path for path in self.judged.facts.get("weights", ()) if path not in self._shared_weights]:
            self.judged.remarks.add(
                f"the reference has no weight of the same name and values as `{others[0]}`, so the gradients of such "
                "weights were not compared. Pass them as arguments"
            )
        # What the reference's framework cannot write must stay as it was.
        for path, (dtype, _) in self.got["input"].items():
            if path not in wanted["input"] and not path.startswith("the memory"):
                before = (
                    self._before(path)
                    if path in self.given["tensors"]
                    else self.got.get("incoming", {}).get(path, ("", None))[1]
                )
                yield None if before is None else self._compared("input", path, dtype, before)
        for path, (dtype, got) in self.got.get("gradient", {}).items():
            if path not in wanted.get("gradient", {}) and self.subject.is_its_own_reference:
                yield self._compared("gradient", path, dtype, np.zeros_like(got))

    def _without_gradient(self, path: str) -> Wrong | None:
        if self._is_training or self.subject.is_its_own_reference or path.startswith("self."):
            message = f"the gradient of {path} is None, and the reference has one"
            return Wrong("value", f"gives no gradient for `{path}`", message, "lost", path)
        self.judged.remarks.add(
            f"it has no gradient for `{path}`; if it should, mark that with requires_grad in the maker"
        )
        return None

    def _hidden_writes(self) -> Iterator[Wrong]:
        facts = self.judged.facts
        for path in self.given["tensors"] if "told" in facts and not self.subject.is_its_own_reference else ():
            before = self._before(path)
            if (
                path in facts["told"]
                or before is None
                or np.array_equal(before, self.got["input"][path][1], equal_nan=True)
            ):
                continue
            if self._is_training or facts.get("outputs"):
                message = f"{path} has changed and its version has not, so a step that saved it gets a wrong gradient"
                yield Wrong("mutation", f"writes `{path}` without telling autograd", message, "hidden", path)
            self.judged.remarks.add(
                f"it writes `{path}` without telling autograd. That is harmless in inference, and a finding "
                "if the maker marks a tensor with requires_grad"
            )

    def _sharing(self) -> Iterator[Wrong]:
        shares, wanted = self.judged.facts.get("shares", {}), self.expected["facts"].get("shares", {})
        for path in (path for path in shares if wanted.get(path, shares[path]) != shares[path]):
            now = shares[path] != path
            partner = shares[path] if now else wanted[path]
            if now or partner in self.given["tensors"]:  # a copy of another result cannot be told from a view of it
                message = f"{path} {'shares' if now else 'does not share'} memory with {partner}, unlike in eager mode"
                does = "returns memory that is not its own" if now else "returns a copy in place of a view"
                yield Wrong("alias", does, message, "shares", path, wanted=(partner, not now))

    def wrongs(self, keeps_aliases: bool) -> list[Wrong]:
        for path, where in self.judged.facts.get("strays", ()):
            named = f"`{path}`" if path else "a tensor that it allocates"
            message = f"bytes {where} of {named} have changed"
            return [Wrong("mutation", f"writes {where} of {named}", message, "stray", path)]
        sharing = self._sharing() if keeps_aliases and self.subject.is_its_own_reference else ()
        found = filter(None, itertools.chain(self._values(), self._hidden_writes(), sharing))
        # A fault of eager mode must not hide what the compiler gets wrong in a later value.
        return sorted(found, key=lambda wrong: wrong.of_eager)
