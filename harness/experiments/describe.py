"""A mismatch in words and pictures."""

from collections.abc import Collection

import numpy as np

from harness.backends import backends
from harness.backends.site import Target
from harness.experiments.signature import signature_of
from oracles.case import Case
from oracles.listing import listing
from oracles.ops import OPERATIONS
from oracles.verdict import Mismatch, allowed_at, wrong_elements
from reports.finding import Description, Difference, Element, Signature

_SHOWN_ELEMENTS = 8
_PICTURE_ROWS, _PICTURE_COLUMNS = 24, 48
_SYMPTOMS = {
    "value": "wrong values from",
    "shape": "wrong shape from",
    "dtype": "wrong dtype from",
    "mutation": "wrong input values after",
    "alias": "wrong aliasing after",
    "missing-error": "no error from",
    "crash": "crash in",
    "hang": "hang in",
}
# Traits that repeat what the list of operations says.
_UNSPOKEN = (
    "fn=",
    "spelling=",
    "in-vmap",
    "in-forward",
    "in-reverse",
    "derivative",
    "combine=set",
    "reverse",
    "array",
    "indexed",
)


def difference_of(mismatch: Mismatch) -> Difference | None:
    expected, got = mismatch.expected, mismatch.got
    if expected is None or got is None or got.array.shape != expected.shape or mismatch.kind == "dtype":
        return None
    wrong, bounds = wrong_elements(expected, got.array), expected.errors()
    if not wrong.any():
        return None
    first = []
    for place in map(tuple, np.argwhere(wrong)[:_SHOWN_ELEMENTS].tolist()):
        value, bound = allowed_at(expected, place)
        first.append(Element(position=place, expected=value, got=str(got.array[place]), bound=f"{bound:.3g}"))
    cells = np.where(wrong, "x", np.where(np.isinf(bounds), "?", ".")).reshape(-1, (expected.shape or (1,))[-1])
    row, column = (int(start) for start in np.argwhere(cells == "x")[0])
    top, left = row // _PICTURE_ROWS * _PICTURE_ROWS, column // _PICTURE_COLUMNS * _PICTURE_COLUMNS
    picture = ["".join(line) for line in cells[top : top + _PICTURE_ROWS, left : left + _PICTURE_COLUMNS]]
    return Difference(
        name=mismatch.name or "",
        shape=expected.shape,
        wrong=int(wrong.sum()),
        first=first,
        picture=picture,
        corner=(top, left),
    )


def _step_name(step: tuple[str, ...]) -> str:
    values = dict(trait.split("=") for trait in step if "=" in trait)
    name = values.get("fn", step[0])
    return name if values.get("spelling", name) == name else f"{name} ({values['spelling']})"


def _title(mismatch: Mismatch, signature: Signature) -> str:
    names = list(dict.fromkeys(map(_step_name, signature.steps)))
    operations = " + ".join(names[:4] + (["..."] if len(names) > 4 else []))
    traits = [trait for step in signature.steps for trait in step] + list(signature.traits)
    special = [
        t for t in dict.fromkeys(traits) if t not in OPERATIONS and not t.startswith(_UNSPOKEN) and "-family" not in t
    ]
    what = _SYMPTOMS.get(mismatch.kind) or f"{mismatch.message.partition(':')[0]} from"
    return f"{what} {operations}" + (f" [{', '.join(special[:5])}]" if special else "")


def full_title(seen: Description, targets: Collection[Target]) -> str:
    """`targets` are those of one framework on which it fails."""
    backend = backends()[next(iter(targets)).framework]
    modes = ", ".join(mode for mode in backend.modes if any(target.mode == mode for target in targets))
    device = " on GPU" if all(target.device == "gpu" for target in targets) else ""
    return f"{backend.title} {modes}{device}: {seen.title}"


def describe(case: Case, target: Target, mismatch: Mismatch) -> Description:
    signature = signature_of(case, target, mismatch)
    return Description(
        title=_title(mismatch, signature),
        kind=mismatch.kind,
        operations=len(case.program.operations()),
        families=sorted(case.program.families()),
        message=mismatch.message[:600],
        raised_in=mismatch.failure.origin if mismatch.failure else "",
        trace=mismatch.failure.trace if mismatch.failure else "",
        listing=listing(case),
        settings=case.settings,
        signature=signature,
        difference=difference_of(mismatch),
    )
