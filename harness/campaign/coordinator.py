"""Decide what each job does next, and take in the result: replays first, then exploration and triage side by side."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from harness.backends.site import Target
from harness.backends.targets import all_targets
from harness.campaign.clock import Clock
from harness.campaign.feedback import Feedback
from harness.campaign.plan import Plan
from harness.campaign.record import Recorder
from harness.campaign.replay import Replays
from harness.campaign.shares import Shares
from harness.experiments.rerun import Isolate, Replay
from harness.experiments.verify import Verify
from harness.explore.counts import Totals
from harness.explore.schedule import Schedule
from harness.explore.turn import Turn
from harness.explore.ways import DRAWN
from harness.jobs.dispatch import Dispatcher, Job
from harness.jobs.job import Outcome, Work
from harness.own.verdict import UNTRACEABLE
from reports.finding import STATUSES

_TURN_SECONDS = 2.0
_LONGEST_TURN_SECONDS = 20.0  # the rest of a batch that takes longer is dropped
_REPLAY_PART = 0.5  # of --time
_MOST_WAITING = 40  # with more mismatches than this, triage comes first whatever time it has had
_SPARE_SHARE = 0.1  # known findings are confirmed and cross-checked only while triage has had less than this
_OLD_BUILD_SHARE = 0.15  # of the exploration of a comparison, to find what was fixed
_LEAST_EXPERIMENT_SECONDS = 20.0  # with less left of a target's share, none is started
_HANG_TIMEOUTS = 1.5  # for the whole timeout, and the shorter tries before it
_MAX_ERRORS = 20  # of our own, on one target
_MAX_BARREN_TURNS = 20
_MAX_UNTRACEABLE = 8  # programs, before a compiler is taken not to accept the user's function


class Coordinator:
    def __init__(self, plan: Plan, dispatcher: Dispatcher, record: Recorder, replays: Replays, clock: Clock) -> None:
        self.plan, self.dispatcher, self.record, self.replays = plan, dispatcher, record, replays
        self.run, self.triage, self.clock = record.run, record.triage, clock
        self.targets = [target for target, probe in dispatcher.probes.items() if probe.report.status == "ran"]
        self.witnesses = tuple(
            t for t in all_targets() if t in plan.selection.targets or (plan.cross_check and t.device == "cpu")
        )
        self.schedule, self.totals = Schedule(self.targets, plan.shard, plan.seconds, plan.methods()), Totals(self.run)
        self.feedback = Feedback(self.run, self.schedule)
        self.shares = Shares(self.run, tuple(self.targets), clock.seconds)
        self._postponed: set[tuple[object, ...]] = set()  # experiments too long to be made while the search goes on
        self._experiments: dict[Job, tuple[object, ...]] = {}  # the key of the one that each is doing
        self._lost_replays: set[tuple[str, Target]] = set()
        self._errors: Counter[Target] = Counter()
        self._barren: Counter[Target] = Counter()

    def advance(self) -> bool:
        """Start and collect tasks. False once nothing is left to do."""
        dispatcher, clock = self.dispatcher, self.clock
        self.targets = [target for target in self.targets if self._still_served(target)]
        self.replays.keep_only(self.targets)
        if clock.started is None and not self.replays.required and not self._cold() and not dispatcher.working():
            clock.start()
        # A decision to stop must rest on all that has been seen.
        goes_on = bool(self._explorable() or self.replays.required) or self._replaying()
        self.record.refresh(if_cheap=goes_on or (dispatcher.working() and clock.left_for_triage() > 0))
        self.feedback.credit(self.record.groups)
        for job in dispatcher.idle():
            if task := self._next_task(job):
                dispatcher.start(job, task, self._seconds_for(job, task))
        if clock.started is not None and not dispatcher.working() and not self._work_remains():
            return False
        for job, task, outcome in dispatcher.finished():
            self._take(job, task, outcome)
        return not self._is_overdue()

    def _seconds_for(self, job: Job, task: Work) -> float:
        clock, decides = self.clock, not isinstance(task, Verify) and not self.record.has_failed()
        if job not in self._experiments:  # a case that is cut off may be the one that fails the run
            return clock.left_for_triage(for_the_verdict=True) if decides else clock.left(1.02)
        if self._explorable():
            return min(clock.left_for_triage(), self.shares.longest_experiment(), self._share_left(task.target))
        if not decides:
            return min(clock.left_for_triage(), self._share_left(task.target))
        hang = isinstance(task, Isolate) and task.is_of_a_hang
        timeout = _HANG_TIMEOUTS * self.plan.workers.timeout(task.target) if hang else 0.0
        return max(clock.left_for_triage(for_the_verdict=True), timeout)

    def _share_left(self, target: Target) -> float:
        return self.shares.left_for(target, len(self.dispatcher.jobs.current()))

    def _affords(self, key: tuple[object, ...], target: Target) -> bool:
        searching = bool(self._explorable())
        if not searching and not self.record.has_failed() and key[0] != "verify":
            return True
        return self._share_left(target) > _LEAST_EXPERIMENT_SECONDS and not (searching and key in self._postponed)

    def _still_served(self, target: Target) -> bool:
        served = self.dispatcher.serves(target)
        if not served:
            self._fail(target, "every job that could run it is gone")
        return served and self.run.targets[str(target)].status == "ran"

    def _explorable(self) -> list[Target]:
        cap = self.plan.programs
        unfinished = [t for t in self.targets if cap is None or self.run.targets[str(t)].programs < cap]
        return unfinished if self.clock.left() > 0 else []

    def _cold(self) -> list[Target]:
        """Each target's first program counts as start-up, so that even the shortest run has a verdict on all."""
        return [target for target in self._explorable() if not self.run.targets[str(target)].programs]

    def _left_for_replays(self) -> float:
        return self.clock.left(_REPLAY_PART if self.plan.programs != 0 else 1.0)

    def _replaying(self) -> bool:
        return bool(self.replays.wanted) and self._left_for_replays() > 0

    def _work_remains(self) -> bool:
        """For a job that is yet to join. One that is there has been given whatever there was."""
        waiting = not self.dispatcher.idle() and self.triage.waiting() and self.clock.left_for_triage() > 0
        return bool(self._explorable() or self._replaying() or waiting)

    def _next_task(self, job: Job) -> Work | None:
        able, clock = [target for target in self.targets if target in (job.targets or ())], self.clock
        if clock.started is None:
            cold = [target for target in self._cold() if target in able and not self.schedule.is_running(target)]
            return Replays.take(self.replays.required, able) or (self._turn(cold[0], room=1) if cold else None)
        if self.triage.is_urgent() and (step := self._experiment(job, able)):
            return step
        if self._replaying() and (replay := Replays.take(self.replays.wanted, able)):
            return replace(replay, seconds=self._left_for_replays() / 2)  # a flaky case leaves time for the others
        # Two explorers on one target could overshoot --programs.
        exclusive = self.plan.programs is not None
        explorable = [t for t in self._explorable() if t in able and not (exclusive and self.schedule.is_running(t))]
        if (not explorable or self._triage_is_due()) and (task := self._experiment(job, able)):
            return task
        if task := self._verification(job, able, spare=not explorable):
            return task
        if not explorable:
            return None
        target, cap = self.schedule.next_target(self.shares.within(explorable)), self.plan.programs
        return self._turn(target, None if cap is None else cap - self.run.targets[str(target)].programs)

    def _triage_is_due(self) -> bool:
        """Exploration gives way whenever more of it would leave mismatches that there is no time to settle."""
        backlog = self.triage.backlog_seconds() / max(1, len(self.dispatcher.jobs.current()))
        overdue = len(self.triage.waiting()) > _MOST_WAITING or 2 * backlog > self.clock.left()
        return self.plan.seconds is None or overdue or self.clock.triage_is_within()

    def _turn(self, target: Target, room: int | None) -> Turn:
        plan, record = self.plan, self.run.targets[str(target)]
        old = bool(plan.builds) and record.old_seconds < _OLD_BUILD_SHARE * record.explore_seconds - _TURN_SECONDS / 2
        nuisances = self.record.nuisances(target, old)
        seconds, focus = min(_TURN_SECONDS, self.clock.seconds / 40), plan.focus.get(target.framework, ())
        way = DRAWN if room else self.schedule.next_way(target)
        turn = Turn(target, plan.seed, plan.families, self.schedule.take(target, way), nuisances, seconds, room, focus)
        turn = replace(turn, old=old, way=way)
        return replace(turn, longest=min(self.clock.left(), _LONGEST_TURN_SECONDS) if plan.seconds else math.inf)

    def _begin(self, job: Job, key: tuple[object, ...]) -> None:
        self.triage.started(key)
        self._experiments[job] = key

    def _experiment(self, job: Job, able: Collection[Target]) -> Work | None:
        if self.clock.left_for_triage() <= 0 and not self._waits_for_the_verdict():
            return None
        devices = {target[:2] for target in able}  # an experiment may need a mode that was not selected
        steps = (step for step in self.triage.steps(self.clock.age()) if step.task.target[:2] in devices)
        step = next((step for step in steps if self._affords(step.key, step.task.target)), None)
        if step:
            self._begin(job, step.key)
        return step.task if step else None

    def _waits_for_the_verdict(self) -> bool:
        return self.clock.left_for_triage(for_the_verdict=True) > 0 and self.record.verdict_is_open()

    def _verification(self, job: Job, able: Collection[Target], spare: bool) -> Verify | None:
        clock, asked = self.clock, set(self.triage.grouping.unanswered.values())
        if clock.left_for_triage() <= 0:
            return None
        for group in sorted(self.record.groups, key=lambda group: STATUSES.index(group.finding.status)):
            finding, shown = group.finding, group.shown
            if not shown or finding.id in asked or finding.change == "unchanged":
                continue
            if self.triage.observations.made("confirmed", shown):
                continue
            if finding.status == "known":
                due = clock.triage_is_within(_SPARE_SHARE)
            else:
                due = self.plan.seconds is None or clock.triage_is_within() or clock.progress() > 0.8
            sample, key = self.triage.samples[shown.id], ("verify", shown.id)
            if (
                (due or spare)
                and sample.target in able
                and self.triage.may_start(key)
                and self._affords(key, sample.target)
            ):
                self._begin(job, key)
                bare, careful = (self.record.folders.reproducer(shown, bare) for bare in (True, False))
                return Verify(sample, bare, careful, self.witnesses, tuple(self.targets))
        return None

    def _is_overdue(self) -> bool:
        """Past its time, and nothing that is still running can change its exit status."""
        if self.plan.seconds is None or self.clock.left_for_triage() > -max(0.01 * self.plan.seconds, 1.0):
            return False
        self.record.refresh()
        deciding = bool(self._experiments) and self.record.verdict_is_open()  # each has a deadline of its own
        return not (self.dispatcher.checking() or deciding or self._waits_for_the_verdict())

    def _take(self, job: Job, task: Work, outcome: Outcome | None) -> None:
        key = self._experiments.pop(job, None)
        if key:
            postponed = outcome is not None and outcome.out_of_time and key not in self._postponed
            self.triage.ended(key, postponed)
            if postponed:
                self._postponed.add(key)
        seconds = outcome.seconds if outcome and self.clock.started is not None else 0.0
        if isinstance(task, Turn):
            self._take_turn(task, outcome, seconds)
        elif key:
            self.clock.triaging += seconds
            payer, record = self.shares.record(task.target)
            record.triage_seconds = round(record.triage_seconds + seconds, 3)
            self.schedule.charge(payer, seconds)
        elif isinstance(task, Replay) and outcome is None:
            self._replay_again(task)
        if outcome:
            self._note_trouble(job, task.target, outcome)
            self.record.add(outcome.samples, self.clock.age(), task.old)

    def _replay_again(self, task: Replay) -> None:
        """Its job was lost. It gets one more, and no third in case it is what kills them."""
        if (task.label, task.target) in self._lost_replays:
            self.run.problems.append(f"two jobs died replaying a case ({task.label}) on {task.target}")
        else:
            self._lost_replays.add((task.label, task.target))
            (self.replays.required if self.clock.started is None else self.replays.wanted).insert(0, task)

    def _take_turn(self, turn: Turn, outcome: Outcome | None, seconds: float) -> None:
        target, record = turn.target, self.run.targets[str(turn.target)]
        if not outcome:
            # The first batch may be what went wrong, so it is not tried again.
            self.schedule.settle(target, seconds, turn.batches[1:], turn.way)
            return
        met, cpu = len(outcome.samples), outcome.own_cpu + outcome.framework_cpu
        self.totals.add_way(target, turn.way, outcome.counts, seconds, cpu, met)
        triage = record.triage_seconds * met / max(1, sum(way.mismatches for way in record.ways.values()))
        self.schedule.settle(target, seconds, outcome.counts.remaining, turn.way, triage)
        self.feedback.take(turn, outcome.samples)
        self.totals.add(target, outcome.counts, outcome.own_cpu, outcome.framework_cpu)
        self.clock.exploring += seconds
        record.old_seconds = round(record.old_seconds + (seconds if turn.old else 0.0), 3)
        record.explore_seconds = round(record.explore_seconds + seconds, 3)
        timed = self.clock.started is not None and self.plan.seconds
        self._barren[target] = 0 if outcome.counts.programs or timed else self._barren[target] + 1
        if self.plan.workers.own.replacements:
            self._leave_if_declined(target)
        elif self._barren[target] > _MAX_BARREN_TURNS:
            wanted = " that --op and --dtype ask for" if self.plan.focus else ""
            self._fail(target, f"it supports none of the programs{wanted}")

    def _leave_if_declined(self, target: Target) -> None:
        """Whether the run can be trusted without it is decided at the end."""
        record = self.run.targets[str(target)]
        untraceable = sum(count for reason, count in record.limits.items() if reason.startswith(f"{UNTRACEABLE}:"))
        if not record.programs and (self._barren[target] > _MAX_BARREN_TURNS or untraceable > _MAX_UNTRACEABLE):
            commonest = max(record.limits, key=record.limits.__getitem__, default="no program calls it")
            record.status, record.reason = "unavailable", f"your function took no program ({commonest})"

    def _note_trouble(self, job: Job, target: Target, outcome: Outcome) -> None:
        if outcome.unavailable:
            self._fail(target, outcome.unavailable)
        if outcome.error:
            self._errors[target] += 1
            if self._errors[target] <= 2:
                self.run.problems.append(f"internal error on {target} in {job.name}: {outcome.error[-1500:]}")
            if self._errors[target] >= _MAX_ERRORS:
                self._fail(target, "too many internal errors")

    def _fail(self, target: Target, reason: str) -> None:
        record = self.run.targets.get(str(target))
        if record and record.status == "ran":
            record.status, record.reason = "failed", reason
            self.run.problems.append(f"{target} stopped: {reason}")
