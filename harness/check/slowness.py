"""Tell a case that is only slow from one that hangs, by timing it at smaller sizes."""

import time
from collections.abc import Callable, Iterator
from itertools import pairwise

from harness.backends.backend import Limit
from harness.reduce.simplifications import with_sizes
from oracles.case import Case

TOO_SLOW = Limit("too-slow", "the program is too large for what this target can do in its time", "")
# Even an interpreter that takes milliseconds for an element is done with this much long before a timeout.
SMALL_WORK = 2000
_TINY_WORK = 100
_LEAST_GROWTH = 8  # of the time, when sizes double: a product of matrices


def work_of(case: Case) -> int:
    """Elements that one call makes, reads and multiplies."""
    return case.typing.elements + case.typing.reads + case.typing.products


def _halvings(case: Case) -> Iterator[dict[int, int]]:
    sizes = sorted({size for type_ in case.typing.types.values() for size in type_.shape if size > 2}, reverse=True)
    longest = [size for size in sizes if 2 * size > sizes[0]]
    yield {size: size - sizes[0] // 2 for size in longest}  # a slice that is one shorter stays so
    yield {size: (size + 1) // 2 for size in longest}
    yield from ({size: (size + 1) // 2} for size in sizes)


def scaled_down(case: Case) -> list[Case]:
    """The case at ever larger sizes, ending with itself."""
    cases = [case]
    while (work := work_of(cases[0])) > _TINY_WORK:
        smaller = (with_sizes(cases[0], sizes) for sizes in _halvings(cases[0]) if sizes)
        if not (half := next((each for each in smaller if each and work_of(each) < work), None)):
            break
        cases.insert(0, half)
    return cases


def is_only_slow(case: Case, finishes: Callable[[Case], bool], patience: float) -> bool:
    """For a case that did not finish. `finishes` runs one for at most `patience` seconds.

    The time of a slow case climbs with its sizes. A hang is there at the smallest, or comes all at once.
    """
    cases = scaled_down(case)
    if work_of(cases[0]) > SMALL_WORK:  # nothing can be shown; a hang must show in another program
        return True
    times: list[float] = []
    for smaller, larger in pairwise(cases):
        began = time.monotonic()
        if not finishes(smaller):
            return False
        times.append(time.monotonic() - began)
        growth = max(_LEAST_GROWTH, 2 * work_of(larger) / work_of(smaller))
        if (times[-1] - min(times)) * growth >= patience:
            return True
    return False
