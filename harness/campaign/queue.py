"""A run's triage: it keeps what was observed, groups it from time to time, and says which experiment comes next."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum, auto
from typing import NamedTuple

from harness.backends.site import Target
from harness.backends.targets import mode_of, parse_target
from harness.experiments.compare import CompareBuilds
from harness.experiments.narrow import Narrow
from harness.experiments.reduce import Reduce
from harness.experiments.rerun import Isolate, Replay, TrySwitches
from harness.experiments.sample import Sample
from harness.triage.causes import Measure
from harness.triage.comparison import group_comparison
from harness.triage.grouping import group
from harness.triage.ids import flaky_id
from harness.triage.questions import Question
from harness.triage.trails import Observations
from reports.finding import Finding
from reports.known import Known

_ATTEMPTS = 2  # an experiment gets no third job, in case it is what kills them
_GROUPING_SHARE = 0.03  # of the time, however many observations there are
_TYPICAL_PART = 0.1  # of a reduction's budget, that settling a mismatch takes


class Urgency(IntEnum):
    FIRST = auto()  # before exploration: what the last night left unsettled, or a comparison's first regression
    NEW = auto()
    LOOKS_KNOWN = auto()
    OLD = auto()  # an earlier night's, or the old build's


class Step(NamedTuple):
    """An experiment that is wanted."""

    key: tuple[object, ...]
    task: Replay | Isolate | TrySwitches | Reduce | CompareBuilds


def usual_seconds(target: Target) -> float:
    return _TYPICAL_PART * mode_of(target).effort.reduce_seconds


class Triage:
    def __init__(
        self,
        known: Sequence[Known],
        remembered: Mapping[str, Finding],
        versions: Mapping[str, str],
        comparing: bool = False,
    ) -> None:
        self.comparing, self._group = comparing, group_comparison if comparing else group
        self.known, self.remembered, self.versions = known, remembered, versions
        self.observations = Observations()
        self.samples: dict[str, Sample] = {}
        self.grouping = self._group(self.observations, known, remembered, versions)
        self.changed = False  # since it was last grouped
        self._open: dict[str, None] = {}  # the mismatches that may have a question, oldest first
        self._running: set[tuple[object, ...]] = set()
        self._attempts: Counter[tuple[object, ...]] = Counter()
        self._next_grouping = 0.0
        self._has_regressed = False

    def add(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            observation, self.changed = sample.observation, True
            self.observations.add(observation)
            self.samples[observation.id] = sample
            self._has_regressed |= bool(observation.differs and observation.old)  # the old build was asked
            if observation.seen and not observation.of and observation.how != "known-issue":
                self._open[observation.id] = None
            if observation.how == "isolated" or (observation.how == "compared" and not observation.differs):
                # A pack is large, and has now done its part.
                first = self.samples[observation.of]
                self.samples[observation.of] = Sample(first.observation, first.case, first.mismatch)
        for causes in self.grouping.causes.values():
            causes.measure_again()

    def regroup(self, if_cheap: bool = False) -> bool:
        """Says whether it did."""
        began = time.monotonic()
        if not self.changed or (if_cheap and began < self._next_grouping):
            return False
        self.grouping, self.changed = self._group(self.observations, self.known, self.remembered, self.versions), False
        self._open = dict.fromkeys(sorted(self.grouping.unanswered, key=lambda id: self.observations.by_id[id].at))
        self._next_grouping = began + (time.monotonic() - began) / _GROUPING_SHARE
        return True

    def _step(self, question: Question | Measure, old: bool) -> Step:
        if isinstance(question, Measure):
            known, target, failed, switches = question
            assert known.case
            key: tuple[object, ...] = known.case.digest, target, switches, old
            if failed:
                return Step(key, TrySwitches(self.samples[failed.id], switches))
            return Step(key, Replay("known-issue", known.issue.id, known.case, parse_target(target), old=old))
        experiment, subject, switches = question
        key, sample = (experiment, subject.id, switches), self.samples[subject.id]
        if experiment == "compare":
            assert subject.seen
            shown = {group.finding.id for group in self.grouping.groups if group.finding.change == "regressed"}
            return Step(key, CompareBuilds(sample, flaky_id(subject.target, subject.seen.symptom) not in shown))
        if experiment == "isolate":
            return Step(key, Isolate(sample))
        if experiment == "switch":
            return Step(key, TrySwitches(sample, switches, self.observations.tries_to_fail(subject)))
        causes = tuple(candidate.cause for candidate in self.grouping.causes[old].on(subject.target))
        if experiment == "resume":
            reached = self.observations.with_recheck(self.observations.made("reduced", subject)[0])[-1]
            return Step(key, Reduce(replace(self.samples[reached.id], observation=subject), causes))
        # A stored case is replaced by its reduction, which is therefore completed.
        may_stop = self.observations.by_id[subject.of].how != "history" and not switches
        return Step(key, Reduce(sample, causes, next(iter(switches), ""), may_stop))

    def _priority(self, name: str, now: float) -> tuple[Urgency, float]:
        first = self.observations.by_id[name]
        earlier = self.remembered.get(first.name)
        if self.comparing:  # until there is a regression, nothing matters more than whether this is one
            undecided = not (self._has_regressed or self.observations.compared(first))
            urgency = Urgency.OLD if first.old else Urgency.FIRST if undecided else Urgency.NEW
        elif earlier:
            urgency = Urgency.OLD if earlier.settled else Urgency.FIRST
        else:
            urgency = Urgency.LOOKS_KNOWN if name in self.grouping.lookalikes else Urgency.NEW
        # The cheapest first, since its answer may explain the others; but none waits for ever.
        return urgency, usual_seconds(parse_target(first.target)) - (now - first.at) / 10

    def steps(self, now: float = 0.0) -> Iterator[Step]:
        """Those that are not running, the most urgent first."""
        for name in sorted(self._open, key=lambda name: self._priority(name, now)):
            first = self.observations.by_id[name]
            if not (question := self.grouping.question(first, self.remembered)):
                del self._open[name]
                continue
            step = self._step(question, first.old)
            if self._attempts[step.key] >= _ATTEMPTS and step.key not in self._running:
                del self._open[name]
            elif step.key not in self._running:
                yield step

    def narrowing(self, finding: Finding, shown: Sample) -> Narrow | None:
        """Only a reduced finding that is not known is worth the compilations. A flaky one would pass by luck."""
        is_flaky = self.observations.tries_to_fail(shown.observation) > 1
        if finding.known or is_flaky or not (finding.reduced and finding.first_mode):
            return None
        return Narrow(shown, shown.target._replace(mode=finding.first_mode), tuple(finding.cures))

    def waiting(self) -> Collection[str]:
        return self._open.keys()

    def is_urgent(self) -> bool:
        """Whether a mismatch waits that comes before exploration, whatever time triage has had."""
        return any(self._priority(name, 0)[0] == Urgency.FIRST for name in self._open)

    def backlog_seconds(self) -> float:
        return sum(usual_seconds(parse_target(self.observations.by_id[name].target)) for name in self._open)

    def started(self, key: tuple[object, ...]) -> None:
        self._running.add(key)
        self._attempts[key] += 1

    def ended(self, key: tuple[object, ...], postponed: bool = False) -> None:
        self._running.discard(key)
        self._attempts[key] -= postponed

    def may_start(self, key: tuple[object, ...]) -> bool:
        return key not in self._running and self._attempts[key] < _ATTEMPTS
