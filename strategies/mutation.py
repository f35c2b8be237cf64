"""New programs from the sketches of earlier ones. The edits, and roughly their weights, are those of syzkaller."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from strategies.assembly import rebuilt
from strategies.choices import Choices
from strategies.draft import Draft
from strategies.features import Features
from strategies.mixing import fitted_to
from strategies.sketch import Move, Sketch

MOST_MOVES = 12
# Each group changes together, since its members depend on each other.
_SURROUNDINGS = (
    ("dtypes",),
    ("index_dtypes", "bounds"),
    ("long_sizes", "common_size", "empty"),
    ("in_place",),
    ("layouts", "later_calls", "settings"),
)

# It gets the sketch, and another to borrow from.
Edit = Callable[[Choices, Sketch, Sketch], Sketch]


def _with_moves(sketch: Sketch, start: int, stop: int, moves: Sequence[Move]) -> Sketch:
    return replace(sketch, moves=(*sketch.moves[:start], *moves, *sketch.moves[stop:])[:MOST_MOVES])


def splice(choose: Choices, sketch: Sketch, other: Sketch) -> Sketch:
    place, first = choose.below(len(sketch.moves) + 1), choose.below(len(other.moves))
    return _with_moves(sketch, place, place + choose.below(2), other.moves[first : first + choose.between(1, 3)])


def insert(choose: Choices, sketch: Sketch, other: Sketch) -> Sketch:
    place = choose.below(len(sketch.moves) + 1)
    recipe = choose.weighted(choose.pick((sketch, other, other)).features.recipes)
    return _with_moves(sketch, place, place, [Move(recipe, choose.pick((0, 0, 1, 2)))])


def _changed(choose: Choices, choices: bytes) -> bytes:
    """One decision anew, or all from that one on."""
    place = choose.below(len(choices))
    return choices[:place] + bytes([choose.below(256)]) + (choices[place + 1 :] if choose.chance(60) else b"")


def change_argument(choose: Choices, sketch: Sketch, other: Sketch) -> Sketch:
    if choose.chance(25):
        return replace(sketch, start=_changed(choose, sketch.start))
    place = choose.below(len(sketch.moves))
    move = sketch.moves[place]
    return _with_moves(sketch, place, place + 1, [move._replace(choices=_changed(choose, move.choices))])


def rewire(choose: Choices, sketch: Sketch, other: Sketch) -> Sketch:
    """A move takes another value, or its result is returned where it was not."""
    place = choose.below(len(sketch.moves))
    move = sketch.moves[place]
    if choose.chance(30):
        return _with_moves(sketch, place, place + 1, [move._replace(returned=not move.returned)])
    return _with_moves(sketch, place, place + 1, [move._replace(subject=move.subject + choose.between(1, 4))])


def remove(choose: Choices, sketch: Sketch, other: Sketch) -> Sketch:
    place = choose.below(len(sketch.moves))
    return _with_moves(sketch, place, place + 1, ()) if len(sketch.moves) > 1 else sketch


EDITS: dict[Edit, int] = {splice: 20, insert: 15, change_argument: 15, rewire: 6, remove: 6}


def in_other_surroundings(choose: Choices, features: Features, fresh: Features) -> Features:
    """Now and then with the dtypes, sizes or layouts of `fresh`. A batch shares them, so that it can be packed."""
    names = [name for group in _SURROUNDINGS if choose.chance(25) for name in group]
    return replace(features, **{name: getattr(fresh, name) for name in names})


def mutant(choose: Choices, parent: Sketch, others: Sequence[Sketch], left_out: Collection[str] = ()) -> Draft | None:
    """It has no move with a recipe that is `left_out`."""
    sketch = parent
    for _ in range(choose.pick((1, 2, 2, 3))):
        sketch = choose.weighted(EDITS)(choose, sketch, choose.pick(others))
    moves = tuple(move for move in sketch.moves if move.recipe not in left_out)
    recipes = {*sketch.features.recipes, *(move.recipe for move in moves)}
    return rebuilt(choose, replace(sketch, features=fitted_to(sketch.features, recipes), moves=moves))
