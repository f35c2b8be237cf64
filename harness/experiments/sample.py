"""An observation, with what it takes to run its case again."""

import uuid
from dataclasses import dataclass
from typing import Any

from harness.backends.site import Target
from harness.backends.targets import parse_target
from harness.reduce.cuts import sliced_to
from harness.triage.describe import describe
from harness.worker.judge import Verdict
from oracles.case import Case
from oracles.ops.base import Op
from oracles.verdict import Mismatch
from reports.observation import How, Observation


@dataclass(frozen=True)
class Sample:
    observation: Observation
    case: Case
    mismatch: Mismatch | None = None
    pack: Case | None = None  # what it ran in, if not alone

    @property
    def target(self) -> Target:
        return parse_target(self.observation.target)


def as_far_as(case: Case, mismatch: Mismatch) -> Case:
    """Only the calls up to the wrong one. With symbolic sizes the later ones stay, since they say which are."""
    return case if case.settings.dynamic else case.with_calls(case.calls[: mismatch.call + 1])


def cut_to(case: Case, mismatch: Mismatch) -> Case:
    """Only the calls up to the wrong one, and the steps on which the wrong value depends."""
    calls = as_far_as(case, mismatch)
    return sliced_to(calls, [name for name in (mismatch.name, mismatch.partner) if name]) if mismatch.name else calls


def sample_of(how: How, case: Case, target: Target, mismatch: Mismatch | None, **fields: Any) -> Sample:
    usual: dict[str, Any] = {"outcome": "agrees"}
    if mismatch:
        usual = {"outcome": "mismatch", "failed": 1, "seen": describe(case, target, mismatch)}
    observation = Observation(id=uuid.uuid4().hex[:16], how=how, case=case.digest, target=str(target), **usual | fields)
    return Sample(observation, case, mismatch)


def sample_of_verdict(how: How, case: Case, target: Target, verdict: Verdict, **fields: Any) -> Sample:
    if verdict.limit:
        fields |= {"outcome": "unsupported", "tried": 0, "detail": verdict.limit.reason}
    return sample_of(how, case, target, next(iter(verdict.mismatches), None), **fields)


def separate_mismatches(case: Case, verdict: Verdict) -> list[Mismatch]:
    """All but those that only follow from an earlier one. One bug must not hide a second in the same program."""
    separate: list[Mismatch] = []
    spoiled: list[tuple[Op, ...]] = []
    for mismatch in verdict.mismatches:
        if mismatch.name:
            steps = cut_to(case, mismatch).program.steps
            if any(all(step in steps for step in earlier) for earlier in spoiled):
                continue
            spoiled.append(steps)
        elif any(other.kind == mismatch.kind for other in separate):
            continue
        separate.append(mismatch)
    return separate
