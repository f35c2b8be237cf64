"""A mismatch in words and pictures: the finding that reports show."""

import numpy as np

from harness.backends import backends
from harness.backends.site import Target
from harness.triage.reproducer import reproducer
from oracles.case import Case
from oracles.listing import listing
from oracles.ops import OPERATIONS
from oracles.verdict import Mismatch, allowed_at, wrong_elements
from reports.finding import Difference, Dossier, Element, Evidence, Finding, Signature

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
_UNSPOKEN = ("fn=", "spelling=", "in-vmap", "in-forward", "in-reverse", "derivative", "combine=set", "reverse", "array")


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


def title_of(target: Target, mismatch: Mismatch, signature: Signature) -> str:
    names = list(dict.fromkeys(map(_step_name, signature.steps)))
    operations = " + ".join(names[:4]) + " + ..." * (len(names) > 4)
    traits = [trait for step in signature.steps for trait in step] + list(signature.traits)
    special = [
        t for t in dict.fromkeys(traits) if t not in OPERATIONS and not t.startswith(_UNSPOKEN) and "-family" not in t
    ]
    what = _SYMPTOMS.get(mismatch.kind) or f"{mismatch.message.partition(':')[0]} from"
    where = f"{backends()[target.framework].title} {target.mode}{' on GPU' * (target.device == 'gpu')}"
    return f"{where}: {what} {operations}" + (f" [{', '.join(special[:5])}]" if special else "")


def dossier_of(
    finding_id: str,
    case: Case,
    target: Target,
    mismatch: Mismatch,
    signature: Signature,
    timeout: float,
    flags: dict[str, str],
) -> Dossier:
    finding = Finding(
        id=finding_id,
        title=title_of(target, mismatch, signature),
        targets=[str(target)],
        kind=mismatch.kind,
        operations=len(case.program.operations()),
        by_target={str(target): Evidence()},
        families=sorted(case.program.families()),
        message=mismatch.message[:600],
        trace=mismatch.failure.trace if mismatch.failure else "",
        listing=listing(case),
        settings=case.settings,
        signature=signature,
        difference=difference_of(mismatch),
    )
    # These two change results in XLA, so the script must set them as the run did.
    steering = [(name, value) for name, value in flags.items() if name in ("XLA_FLAGS", "TF_XLA_FLAGS")]
    return Dossier(finding, case, reproducer(case, target, mismatch, timeout, steering))
