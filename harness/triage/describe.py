"""A mismatch in words and pictures."""

from collections.abc import Callable
from functools import partial

import numpy as np

from harness.backends.site import Target
from harness.own.mismatch import OwnMismatch
from harness.triage.signature import signature_of
from harness.triage.titles import strided_arguments, title_of
from harness.worker.error_words import error_key
from oracles.case import Case
from oracles.dtypes import Array
from oracles.listing import listing
from oracles.verdict import Mismatch, allowed_at, wrong_elements
from reports.escaping import one_line
from reports.finding import Description, Difference, Element, Signature

_SHOWN_ELEMENTS = 8
_PICTURE_ROWS, _PICTURE_COLUMNS = 24, 48


def difference_of(mismatch: Mismatch) -> Difference | None:
    expected, got = mismatch.expected, mismatch.got
    if expected is None or got is None or got.array.shape != expected.shape or mismatch.kind == "dtype":
        return None
    if not (wrong := wrong_elements(expected, got.array)).any():
        return None
    return difference_in(
        mismatch.name or "", got.array, wrong, np.isinf(expected.errors()), partial(allowed_at, expected)
    )


def difference_in(
    name: str, got: Array, wrong: Array, is_open: Array, allowed: Callable[[tuple[int, ...]], tuple[str, float]]
) -> Difference:
    """`allowed` gives what one element may be, and the bound around that."""
    first = []
    for place in map(tuple, np.argwhere(wrong)[:_SHOWN_ELEMENTS].tolist()):
        value, bound = allowed(place)
        first.append(Element(position=place, expected=value, got=str(got[place]), bound=f"{bound:.3g}"))
    cells = np.where(wrong, "x", np.where(is_open, "?", ".")).reshape(-1, (got.shape or (1,))[-1])
    row, column = (int(start) for start in np.argwhere(cells == "x")[0])
    top, left = row // _PICTURE_ROWS * _PICTURE_ROWS, column // _PICTURE_COLUMNS * _PICTURE_COLUMNS
    picture = ["".join(line) for line in cells[top : top + _PICTURE_ROWS, left : left + _PICTURE_COLUMNS]]
    return Difference(
        name=name,
        shape=got.shape,
        wrong=int(wrong.sum()),
        first=first,
        picture=picture,
        corner=(top, left),
    )


def symptom_alone(mismatch: Mismatch) -> Description:
    """How it failed, which is quicker to say than what failed."""
    failure = mismatch.failure
    return Description(
        title="",
        kind=mismatch.kind,
        operations=0,
        message=mismatch.message,
        raised_in=failure.origin if failure else "",
        signature=Signature(error=error_key(failure)),
    )


def describe(case: Case, target: Target, mismatch: Mismatch) -> Description:
    signature = signature_of(case, target, mismatch)
    longest = max((size for type_ in case.typing.types.values() for size in type_.shape), default=0)
    layouts = strided_arguments(case, case.calls[mismatch.call]) if isinstance(mismatch, OwnMismatch) else []
    return Description(
        title=title_of(mismatch, signature, target.framework, longest, layouts),
        kind=mismatch.kind,
        operations=len(case.program.operations()),
        families=sorted(case.program.families()),
        message=one_line(mismatch.message, 600),
        raised_in=mismatch.failure.origin if mismatch.failure else "",
        raised_by=mismatch.failure.innermost if mismatch.failure else "",
        trace=mismatch.failure.trace if mismatch.failure else "",
        listing=listing(case),
        settings=case.settings,
        signature=signature,
        difference=difference_of(mismatch),
    )
