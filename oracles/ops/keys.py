"""NumPy index keys. An item is an integer, a slice such as "1:-1", "...", null, a boolean, or "@" for an array."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, StrictBool, StringConstraints

from oracles.caps import MAX_KEY_ITEMS
from oracles.dtypes import INTEGERS
from oracles.errors import require
from oracles.ops.base import Int, Types, refused_with
from oracles.tensor_type import Shape, broadcast_shape

_BOUND = "(0|-?[1-9][0-9]{0,8})?"
KeyText = Annotated[str, StringConstraints(pattern=rf"^(@|\.\.\.|{_BOUND}:{_BOUND}(:(-?[1-9][0-9]{{0,8}})?)?)$")]
_KEEP_ALL = (":", "...")
KeyItem = StrictBool | Int | KeyText | None
_ITEM_FORMS = 'needs an integer, a slice such as "1:-1" or "::2", "...", "@", null, true or false'
Key = Annotated[tuple[Annotated[KeyItem, refused_with(_ITEM_FORMS)], ...], Field(max_length=MAX_KEY_ITEMS)]
PartKind = Literal["int", "slice", "ellipsis", "new", "flag", "array", "mask"]


class Part(NamedTuple):
    """A key item, placed on the tensor that it indexes."""

    kind: PartKind
    item: KeyItem
    axis: int  # the first axis that it consumes
    width: int  # how many axes it consumes
    arg: int  # for an array or a mask, which index argument it is

    def positions(self, shape: Shape) -> range:
        """What a slice takes from its axis of a tensor of this shape."""
        return range(shape[self.axis])[parse_slice(str(self.item))]


@cache
def parse_slice(text: str) -> slice:
    return slice(*(int(bound) if bound else None for bound in text.split(":")))


def _kind(item: KeyItem) -> PartKind:
    if isinstance(item, str):
        return "ellipsis" if item == "..." else "array" if item == "@" else "slice"
    return "new" if item is None else "flag" if isinstance(item, bool) else "int"


def is_basic(key: Key) -> bool:
    return not any(item == "@" or isinstance(item, bool) for item in key)


def is_whole(key: Key) -> bool:
    return all(item in _KEEP_ALL for item in key)


def has_step(key: Key) -> bool:
    return any(_kind(item) == "slice" and parse_slice(str(item)).step not in (None, 1) for item in key)


def runs_backwards(item: KeyItem) -> bool:
    return _kind(item) == "slice" and (parse_slice(str(item)).step or 1) < 0


def place_key(key: Key, rank: int, indices: Types) -> list[Part]:
    require(key.count("@") == len(indices), 'the key needs one "@" for each index argument')
    require(key.count("...") <= 1, 'a key has at most one "..."')
    kinds = [_kind(item) for item in key]
    used = kinds.count("int") + kinds.count("slice") + sum(i.rank if i.dtype == "bool" else 1 for i in indices)
    require(used <= rank, f"the key indexes {used} axes of {rank}")
    parts, axis, arg = [], 0, 0
    for kind, item in zip(kinds, key, strict=True):
        width = rank - used if kind == "ellipsis" else int(kind not in ("new", "flag"))
        if kind == "array" and indices[arg].dtype == "bool":
            kind, width = "mask", indices[arg].rank
        parts.append(Part(kind, item, axis, width, arg))
        axis, arg = axis + width, arg + (item == "@")
    return parts


def sole_part(key: Key, rank: int, indices: Types) -> Part | None:
    """The only part that is not ":" or "...", if there is just one. Many functions do the work of such a key."""
    acting = [part for part in place_key(key, rank, indices) if part.item not in _KEEP_ALL]
    return acting[0] if len(acting) == 1 else None


def leaves_no_gaps(key: Key, shape: Shape) -> bool:
    """Whether a basic key takes one run of a row-major tensor: only whole axes follow the first that it keeps."""
    kept = False
    for part in place_key(key, len(shape), []):
        if part.kind == "slice":
            taken = part.positions(shape)
            if taken.step != 1 or (kept and len(taken) != shape[part.axis]):
                return False
        elif part.kind == "int" and kept:
            return False
        kept = kept or (part.kind != "int" and part.width > 0)
    return True


def advanced_parts_adjacent(parts: Sequence[Part]) -> bool:
    """NumPy leaves the advanced axes in place when nothing stands between them, and otherwise puts them first."""
    places = [place for place, part in enumerate(parts) if part.kind in ("int", "flag", "array", "mask")]
    return not places or places[-1] - places[0] == len(places) - 1


class KeyLayout(NamedTuple):
    """The result's axes are `before + advanced + after`."""

    before: Shape
    advanced: Shape
    after: Shape


def key_layout(key: Key, shape: Shape, indices: Types) -> KeyLayout:
    parts = place_key(key, len(shape), indices)
    kept: list[int] = []
    advanced: list[Shape] = []
    split = 0
    for kind, item, axis, width, arg in parts:
        if kind == "slice":
            kept.append(len(range(shape[axis])[parse_slice(str(item))]))
        elif kind in ("ellipsis", "new"):
            kept += shape[axis : axis + width] if kind == "ellipsis" else (1,)
        else:
            split = len(kept)
            if kind == "mask":
                mask = indices[arg]
                require(mask.rank and mask.shape == shape[axis : axis + width], f"the mask {mask} does not fit")
                require(mask.trues is not None, "a mask in a key needs a count in its type, as in 'bool[6] true=3'")
                advanced.append((mask.trues or 0,))
            elif kind == "array":
                require(indices[arg].dtype in INTEGERS, "an index must be an integer or a mask")
                advanced.append(indices[arg].shape)
            elif kind == "flag":
                advanced.append((int(bool(item)),))
            else:
                require(isinstance(item, int) and -shape[axis] <= item < shape[axis], f"index {item} is out of range")
    kept += shape[sum(part.width for part in parts) :]
    if not advanced_parts_adjacent(parts):
        split = 0
    return KeyLayout(tuple(kept[:split]), broadcast_shape(*advanced), tuple(kept[split:]))
