"""Decide what each job does next, and take in the result: replays first, then exploration and triage side by side."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from harness.backends.site import Target
from harness.campaign.availability import give_up
from harness.campaign.clock import Clock
from harness.campaign.record import Recorder
from harness.campaign.replay import Replays
from harness.campaign.search import Search
from harness.experiments.rerun import Isolate, Replay
from harness.experiments.verify import Verify
from harness.explore.turn import Turn
from harness.jobs.dispatch import Dispatcher, Job
from harness.jobs.job import Outcome, Work
from reports.finding import STATUSES

_MOST_ERRORS = 20  # of our own, on one target

Key = tuple[object, ...]  # by which triage knows an experiment


class _Order(NamedTuple):
    task: Work
    seconds: float  # until its deadline
    key: Key | None = None


class Coordinator:
    def __init__(self, dispatcher: Dispatcher, record: Recorder, replays: Replays, clock: Clock) -> None:
        self.dispatcher, self.record, self.replays, self.clock = dispatcher, record, replays, clock
        self.plan, self.run, self.triage = record.plan, record.run, record.triage
        self.targets, self.search = list(clock.targets), Search(record, clock)
        self._experiments: dict[Job, Key] = {}  # the one that each is doing
        self._postponed: set[Key] = set()  # experiments too long to be made while the search goes on
        self._lost_replays: set[tuple[str, Target]] = set()
        self._errors: Counter[Target] = Counter()

    def advance(self) -> bool:
        """Start and collect tasks. False once nothing is left to do."""
        dispatcher, clock = self.dispatcher, self.clock
        self._drop_lost_targets()
        starting = self.replays.required or self.search.not_begun(self.targets) or dispatcher.working()
        if clock.started is None and not starting:
            clock.start()
        # A decision to stop must rest on all that has been seen.
        goes_on = self._searching() or bool(self.replays.required) or self._replaying()
        self.record.refresh(if_cheap=goes_on or (dispatcher.working() and clock.left_for_triage() > 0))
        self.search.reward_finds()
        for job in dispatcher.idle():
            if order := self._next_order([target for target in self.targets if target in (job.targets or ())]):
                self._start(job, order)
        if clock.started is not None and not dispatcher.working() and not self._work_remains():
            return False
        for job, task, outcome in dispatcher.finished():
            self._take(job, task, outcome)
        return not self._must_stop()

    def _drop_lost_targets(self) -> None:
        for target in self.targets:
            if not self.dispatcher.serves(target):
                give_up(self.run, target, "every job that could run it is gone")
        self.targets = [target for target in self.targets if self.run.targets[str(target)].status == "ran"]
        self.replays.keep_only(self.targets)
        self.clock.jobs = max(1, len(self.dispatcher.jobs.current()))

    def _searching(self) -> bool:
        return bool(self.search.unfinished(self.targets))

    def _left_for_replays(self) -> float:
        return self.clock.left_for_replays(explores=self.plan.programs != 0)

    def _replaying(self) -> bool:
        return bool(self.replays.wanted) and self._left_for_replays() > 0

    def _work_remains(self) -> bool:
        """For a job that is yet to join. One that is there has been given whatever there was."""
        waiting = not self.dispatcher.idle() and self.triage.waiting() and self.clock.left_for_triage() > 0
        return bool(self._searching() or self._replaying() or waiting)

    def _must_stop(self) -> bool:
        """The run is past its time, and nothing that is running or may still start can change its exit status."""
        if not self.clock.is_overdue():
            return False
        self.record.refresh()
        deciding = (self._experiments or self.clock.deciding_seconds()) and self.record.verdict_is_open()
        return not (deciding or self.dispatcher.checking())

    def _next_order(self, able: Collection[Target]) -> _Order | None:
        """For a job that can run the targets `able`. These are all the priorities, from the highest down."""
        clock, triage, available = self.clock, self.triage, self.search.available(able)
        if replay := Replays.take(self.replays.required, able):
            return self._check(replay)
        if clock.started is None:
            return self._check(self.search.next_turn(available)) if available else None
        if triage.is_urgent() and (order := self._experiment(able)):
            return order
        if self._replaying() and (replay := Replays.take(self.replays.wanted, able)):
            # A flaky case must leave time for the others.
            return self._check(replace(replay, seconds=self._left_for_replays() / 2))
        # A new finding is confirmed before time goes to other mismatches, most of which are repeats or known.
        triage_is_due = clock.triage_is_due(len(triage.waiting()), triage.backlog_seconds())
        confirms = (triage_is_due or clock.is_near_the_end()) if available else not self.record.verdict_is_open()
        if confirms and (order := next(self._verifications(able, known_too=False), None)):
            return order
        if not available:
            return self._experiment(able) or next(self._verifications(able, known_too=True), None)
        if triage_is_due and (order := self._experiment(able)):
            return order
        return self._check(self.search.next_turn(available))

    def _check(self, task: Turn | Replay) -> _Order:
        """A case that is cut off may be the one that fails the run."""
        return _Order(task, self.clock.left_for_triage(deciding=not self.record.has_failed()))

    def _seconds_for(self, key: Key, target: Target) -> float:
        searching = self._searching()
        return 0.0 if searching and key in self._postponed else self.clock.experiment_seconds(target, searching)

    def _experiment(self, able: Collection[Target]) -> _Order | None:
        devices = {target[:2] for target in able}  # an experiment may need a mode that was not selected
        deciding = not self._searching() and self.record.verdict_is_open()
        for key, task in self.triage.steps(self.clock.age()):
            if deciding:
                hang = isinstance(task, Isolate) and task.is_of_a_hang
                seconds = self.clock.deciding_seconds(self.plan.workers.timeout(task.target) if hang else 0.0)
            else:
                seconds = self._seconds_for(key, task.target)
            if seconds and task.target[:2] in devices:
                return _Order(task, seconds, key)
        return None

    def _verifications(self, able: Collection[Target], known_too: bool) -> Iterator[_Order]:
        """Of the findings that have no open question and are not yet confirmed, the new ones first."""
        asked = set(self.triage.grouping.unanswered.values())
        for group in sorted(self.record.groups, key=lambda group: STATUSES.index(group.finding.status)):
            finding, shown = group.finding, group.shown
            if not shown or finding.id in asked or self.triage.observations.made("confirmed", shown):
                continue
            if finding.change == "unchanged" or (finding.status == "known" and not known_too):
                continue
            sample, key = self.triage.samples[shown.id], (Verify, shown.id)
            # At the end no share holds a new finding back, or the overtime would go to known ones.
            seconds = self._seconds_for(key, sample.target) if self._searching() else self.clock.left_for_triage()
            if seconds > 0 and sample.target in able and self.triage.may_start(key):
                bare, careful = (self.record.folders.reproducer(shown, bare) for bare in (True, False))
                narrow = self.triage.narrowing(finding, sample)
                verify = Verify(sample, bare, careful, self.plan.cross_checked(), tuple(self.targets), narrow)
                yield _Order(verify, seconds, key)

    def _start(self, job: Job, order: _Order) -> None:
        if order.key is not None:
            self.triage.started(order.key)
            self._experiments[job] = order.key
        self.dispatcher.start(job, order.task, order.seconds)

    def _take(self, job: Job, task: Work, outcome: Outcome | None) -> None:
        """There is no outcome if the job was lost."""
        seconds = outcome.seconds if outcome and self.clock.started is not None else 0.0
        if isinstance(task, Turn):
            self.search.take(task, outcome, seconds)
        elif job in self._experiments:
            key = self._experiments.pop(job)
            postponed = outcome is not None and outcome.out_of_time and key not in self._postponed
            if postponed:
                self._postponed.add(key)
            self.triage.ended(key, postponed)
            self.search.charge_triage(task.target, seconds)
        elif isinstance(task, Replay) and outcome is None:
            self._replay_again(task)
        if outcome:
            self._note_trouble(job, task.target, outcome)
            self.record.add(outcome.samples, self.clock.age(), task.old)

    def _replay_again(self, task: Replay) -> None:
        """It gets one more job, and no third in case it is what kills them."""
        if (task.name, task.target) in self._lost_replays:
            self.run.problems.append(f"two jobs died replaying a case ({task.name}) on {task.target}")
        else:
            self._lost_replays.add((task.name, task.target))
            (self.replays.required if self.clock.started is None else self.replays.wanted).insert(0, task)

    def _note_trouble(self, job: Job, target: Target, outcome: Outcome) -> None:
        if outcome.unavailable:
            give_up(self.run, target, outcome.unavailable)
        if outcome.error:
            self._errors[target] += 1
            if self._errors[target] <= 2:
                self.run.problems.append(f"internal error on {target} in {job.name}: {outcome.error[-1500:]}")
            if self._errors[target] >= _MOST_ERRORS:
                give_up(self.run, target, "too many internal errors")
