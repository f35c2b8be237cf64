"""From how far an element moved in the shaken runs, to how far a right result may be from it."""

from typing import NamedTuple

import numpy as np

from harness.worker.inside.noise import FORMATS, unit_of
from oracles.dtypes import Array

# Over the largest move. More than 1, so that a threshold which only one shake crossed is covered.
_MARGIN = 1.5
# Roundings of float32 that any computed element is allowed: libraries approximate exp, tanh and erf to a few of them,
# and another algorithm has other cancellations.
_OTHER_ALGORITHM = 12.0
# A bound over this part of an element's size says little. A shake has then most likely flipped a choice.
_OPEN_FROM = 0.5
_OPEN_MARGIN = 4.0


class Bounded(NamedTuple):
    value: Array
    bound: Array  # 0 where it is exact; infinite where anything will do
    is_open: Array

    def excess(self, got: Array, value: Array | None = None) -> Array:
        """Each element's error, in bounds. Above 1 it is wrong."""
        value = self.value if value is None else value
        with np.errstate(all="ignore"):
            same = (got == value) | ((got != got) & (value != value)) | np.isinf(self.bound)
            if value.dtype.kind not in "fc" and got.dtype.kind not in "fc":
                return np.where(same, 0.0, np.inf)
            return np.where(same, 0.0, np.nan_to_num(np.abs(got - value * 1.0) / self.bound, nan=np.inf, posinf=np.inf))


def typical_size(sizes: Array) -> float:
    """The median, since a mask's -1e9 is no measure of its neighbours."""
    counted = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.median(counted[:: max(1, counted.size // 4096)])) if counted.size else 0.0


def bounded(
    centre: Array, spread: Array, dtype: str, native: Array, nan_is_open: bool, beside: float = 0.0, terms: int = 1
) -> Bounded:
    """For a result of `dtype`. `native` is what the reference gave in its own dtypes.

    `beside` is the size of the `terms` that may cancel in it, if that is known. A backward pass is written by hand,
    and often finds as a difference what autograd knows to be small, or 0.
    """
    if centre.dtype.kind not in "fc":
        return Bounded(centre, np.where(spread > 0, np.inf, 0.0), spread > 0)
    with np.errstate(all="ignore"):
        unit, largest, smallest = FORMATS.get(dtype, FORMATS["float32"])
        sizes, is_computed = np.abs(centre), spread > 0
        typical = typical_size(sizes)
        # Where the reference writes a 0 among computed values, another algorithm may compute it.
        is_computed |= (centre == 0) & (is_computed.any() or beside > 0)
        cancelling = np.where(centre == 0, beside * terms**0.5, beside)
        floor = _OTHER_ALGORITHM * min(unit, unit_of("float32")) * (sizes + np.maximum(typical, cancelling))
        floor += unit * np.where(centre == 0, beside, sizes) + smallest
        bound = np.where(is_computed, _MARGIN * spread + floor, 0.0)
        # A wider value, such as a constant, that the result's dtype cannot hold.
        digits = np.frexp(sizes)[0] / unit
        rounded = (digits != np.floor(digits)) & (dtype != "float64") | (sizes < smallest / unit / 2) & (
            centre != native
        )
        bound = np.where(~is_computed & rounded & np.isfinite(sizes), unit * sizes + smallest, bound)
        bound = np.where(np.isfinite(centre), bound, np.where(spread > 0, np.inf, 0.0))
        is_open = bound > _OPEN_FROM * np.maximum(sizes, typical or beside) + 2 * smallest
        bound = np.where(is_open, _OPEN_MARGIN * bound, bound)
        undefined = (np.isnan(centre) & nan_is_open) | (np.isfinite(centre) & (bound > 0) & (sizes + bound > largest))
    return Bounded(centre, np.where(undefined, np.inf, bound), is_open | undefined)
