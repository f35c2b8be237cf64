"""The ingredients that one batch of programs may use."""

from dataclasses import dataclass
from typing import Literal, get_args

from oracles.case import Settings
from oracles.dtypes import DType
from oracles.ops.addressing import Bounds
from oracles.ops.base import Family

FAMILIES: tuple[Family, ...] = get_args(Family)
LaterCalls = Literal["data", "layout", "size"]

# Sizes either side of vector widths, of the int8 and uint8 ranges, and of the thresholds where kernels are swapped.
SIZE_CLASSES = {
    "small": (),
    "vector": (7, 8, 9, 15, 16, 17, 31, 32, 33, 64),
    "byte": (127, 128, 129, 130, 255, 256, 257, 300),
    "huge": (4095, 4096, 4097, 32767, 32768, 32769, 50000),
}


@dataclass(frozen=True)
class Features:
    recipes: dict[str, int]
    opening: dict[str, int]  # the recipes of the requested families; every program has one of them
    dtypes: tuple[DType, ...]
    index_dtypes: tuple[DType, ...]
    bounds: tuple[Bounds, ...]
    long_sizes: tuple[int, ...]
    common_size: int | None  # most axes get this, since swapped axes show only where their sizes are equal
    empty: bool  # sizes of 0
    in_place: int  # percent of updates
    special_values: bool  # NaN, infinities and integer extremes
    layouts: bool  # strided and overlapping inputs
    later_calls: LaterCalls
    settings: Settings
    misuse: bool  # invalid programs, which must raise
    # Operations at which a program stops growing, those in bodies and those that make operands included.
    lengths: tuple[int, ...] = (1, 3, 4, 4, 5, 5, 5, 6, 6, 7, 8, 12)
    ordered_indices: bool = False  # most indices are computed, by sorting, searching and counting
    plain_writes: bool = False  # a write only sets or adds, to the old element
    masked_keys: bool = True  # a key may have a mask among its index arrays
    long_share: int = 28  # percent of the axes, where there are long sizes
    room: int = 2000  # elements that a tensor may have, at the least
    free_room: int = 4  # the same for the axes that a product adds

    @property
    def max_elements(self) -> int:
        return max(self.room, 6 * max(self.long_sizes, default=0))
