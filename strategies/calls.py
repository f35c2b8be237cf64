"""The sizes and choices with which a user's maker is called."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hypothesis import strategies as st

from oracles.function_case import FunctionCall

LARGEST_POWER = 17  # past the vocabulary of most language models
ANY_SIZE = range(1, 2**LARGEST_POWER + 2)
# Both sides of every tile's edge.
EDGES = sorted({2**power + beside for power in range(LARGEST_POWER + 1) for beside in (-1, 0, 1)} - {0})


class Wish(NamedTuple):
    """A call, whose sizes are then lowered to what the function can afford."""

    call: FunctionCall
    order: Sequence[str]  # of the sizes; the first is lowered last
    effort: float  # from 0 for the cheapest call to 1 for the dearest


def nearest(size: int, allowed: range) -> int:
    """The largest that is allowed and no larger, or else the smallest."""
    place = (size - allowed.start) // allowed.step
    return allowed[max(0, min(place, len(allowed) - 1))]


def halved(size: int) -> int:
    """About half, and on the same side of an edge."""
    beside = next((beside for beside in (0, 1, -1) if size > 4 and (size - beside).bit_count() == 1), 0)
    return (size - beside) // 2 + beside


def along(name: str, wish: Wish, sizes: Mapping[str, range]) -> Wish:
    """With one size as large as can be afforded, and the others just large enough to have a layout."""
    wanted = {each: nearest(ANY_SIZE[-1] if each == name else 3, sizes[each]) for each in sizes}
    return Wish(wish.call.but(sizes=wanted), [name], 1.0)


@st.composite
def wishes(draw: st.DrawFn, sizes: Mapping[str, range], choices: Mapping[str, Sequence[str]]) -> Wish:
    """One size is drawn up to the largest and the others stay modest, so that each gets to be long in its turn."""
    order, random = draw(st.permutations(list(sizes))), draw(st.randoms(use_true_random=True))
    drawn = {}
    for name in order:
        power = draw(st.sampled_from(range(LARGEST_POWER + 1 if name == order[0] else 8)))
        # Hypothesis repeats parts of earlier examples, which would leave most edges unvisited.
        size = random.choice([2**power - 1, 2**power, 2**power + 1, 3 * 2**power // 4, random.randint(1, 2**power)])
        drawn[name] = nearest(size, sizes[name]) if len(sizes[name]) > 16 else random.choice(sizes[name])
    chosen = {name: random.choice(texts) for name, texts in choices.items()}
    call = FunctionCall(sizes={name: drawn[name] for name in sizes}, choices=chosen, seed=random.randrange(10_000))
    return Wish(call, order, random.random())
