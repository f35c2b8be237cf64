"""Sketches as the corpus stores them."""

from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field, StringConstraints, ValidationError

from harness.backends.site import Target
from harness.explore.turn import Parent
from oracles.case import Settings
from oracles.dtypes import DType
from oracles.errors import InputError
from oracles.ops.addressing import Bounds
from oracles.stored_file import describe
from reports.corpus import MOST_SIGNALS, Entry
from reports.finding import Record
from strategies.features import SIZE_CLASSES, Features, LaterCalls
from strategies.mutation import MOST_MOVES
from strategies.recipe import RECIPES
from strategies.sketch import Move, Sketch

_Bytes = Annotated[str, StringConstraints(pattern=r"^([0-9a-f]{2})*$")]
_Size = Annotated[int, Field(ge=1, le=max(SIZE_CLASSES["huge"]))]


class _Features(Record):
    """Those that a batch chooses. The limits keep a damaged entry from asking for what cannot be built."""

    recipes: dict[str, Annotated[int, Field(ge=0, le=10_000)]]
    dtypes: tuple[DType, ...] = Field(min_length=1)
    index_dtypes: tuple[Literal["int64", "int32", "int16", "int8", "uint8"], ...] = Field(min_length=1)
    bounds: tuple[Bounds, ...]
    long_sizes: tuple[_Size, ...]
    common_size: Annotated[int, Field(ge=1, le=8)] | None
    empty: bool
    in_place: Annotated[int, Field(ge=0, le=100)]
    special_values: bool
    layouts: bool
    later_calls: LaterCalls
    settings: Settings
    ordered_indices: bool


class _Sketch(Record):
    features: _Features
    start: _Bytes
    moves: list[tuple[str, int, _Bytes, bool]] = Field(min_length=1, max_length=MOST_MOVES)


def entry_of(target: Target, parent: Parent, signals: Iterable[str]) -> Entry:
    """The first of the `signals` are the ones that are sure to be kept."""
    sketch = parent.sketch
    stored = _Sketch(
        features=_Features(**{name: getattr(sketch.features, name) for name in _Features.model_fields}),
        start=sketch.start.hex(),
        moves=[(each.recipe, each.subject, each.choices.hex(), each.returned) for each in sketch.moves[:MOST_MOVES]],
    )
    return Entry(
        target=str(target),
        signals=list(signals)[:MOST_SIGNALS],
        spellings=sorted(parent.spellings),
        sketch=stored.model_dump(mode="json"),
    )


def parent_of(entry: Entry) -> Parent:
    try:
        stored = _Sketch.model_validate(entry.sketch)
    except ValidationError as error:
        raise InputError(f"sketch.{describe(error)}") from None
    moves = tuple(Move(name, subject, bytes.fromhex(made), returned) for name, subject, made, returned in stored.moves)
    given = stored.features
    if unknown := {*given.recipes, *(move.recipe for move in moves)}.difference(RECIPES):
        raise InputError(f"sketch: there is no recipe {min(unknown)!r}")
    if not any(given.recipes.values()) or {"inside", "wrap"}.isdisjoint(given.bounds):
        raise InputError("sketch.features: no program can be made of them")
    features = Features(**dict(given), opening=given.recipes, misuse=False)
    return Parent(Sketch(features, bytes.fromhex(stored.start), moves), frozenset(entry.spellings))
