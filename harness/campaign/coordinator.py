"""Decide what each slot does next, and take in the result: replays first, then exploration and triage side by side."""

import math
import time
from collections import Counter
from collections.abc import Collection

from harness.backends.site import Target
from harness.campaign.counters import Counters
from harness.campaign.fleet import Fleet
from harness.campaign.job import ExploreTask, Outcome, ProbeTask, ReduceTask, Replayed, ReplayTask, Task, VerifyTask
from harness.campaign.ledger import Ledger
from harness.campaign.plan import Plan
from harness.campaign.schedule import Schedule
from harness.campaign.slots import Slot
from harness.campaign.stored_cases import StoredCases
from harness.campaign.stretch import Stretch, Tally
from harness.campaign.triage_queue import CLAIMS, KNOWN, MAYBE_NEW, Claim, TimeAccount, claim_of, most_urgent
from harness.targets import all_targets
from harness.triage.reduce import Reduction
from harness.triage.verify import Verification

_STRETCH_SECONDS = 2.0
_OVERTIME = 1.07  # triage may go on to this multiple of --time
_MAX_ERRORS = 20  # of our own, on one target
_MAX_BARREN_STRETCHES = 20


class Coordinator:
    def __init__(self, plan: Plan, fleet: Fleet, ledger: Ledger, stored: StoredCases) -> None:
        self.plan, self.fleet, self.ledger, self.stored, self.run = plan, fleet, ledger, stored, ledger.run
        self.targets = [target for target, probe in fleet.probes.items() if probe.report.status == "ran"]
        self.witnesses = tuple(
            t for t in all_targets() if t in plan.selection.targets or (plan.cross_check and t.device == "cpu")
        )
        self.schedule, self.counters = Schedule(self.targets, plan.shard, plan.seconds), Counters(self.run)
        self.replays = list(stored.tasks(self.targets))
        self.started: float | None = None  # when exploration began
        self._time = TimeAccount()
        self._claims: dict[Slot, Claim] = {}  # of the triage that each is doing
        self._lost_replays: set[tuple[str, Target]] = set()
        self._errors: Counter[Target] = Counter()
        self._barren: Counter[Target] = Counter()

    def progress(self) -> float:
        """The part of --time that has passed."""
        if self.started is None or self.plan.seconds is None:
            return 0.0
        return (time.monotonic() - self.started) / self.plan.seconds

    def advance(self) -> bool:
        """Start and collect tasks. False once nothing is left to do."""
        self.targets = [target for target in self.targets if self._still_served(target)]
        self.replays = [task for task in self.replays if task.target in self.targets]
        if self.started is None and not self.replays and not self._cold() and not self.fleet.working():
            self.started = time.monotonic()
        for slot in self.fleet.idle():
            if task := self._next_task(slot):
                limit = _OVERTIME if not isinstance(task, ExploreTask) else 1.02
                timed = self.plan.seconds if self.started is not None else None
                self.fleet.start(slot, task, (limit - self.progress()) * timed if timed else math.inf)
        if not self.fleet.working() and not self._work_remains():
            return False
        for slot, task, outcome in self.fleet.finished():
            self._take(slot, task, outcome)
        return self.progress() < _OVERTIME + 0.02

    def _still_served(self, target: Target) -> bool:
        served = self.fleet.serves(target)
        if not served:
            self._fail(target, "every job that could run it is gone")
        return served and self.run.targets[str(target)].status == "ran"

    def _explorable(self) -> list[Target]:
        cap = self.plan.programs
        unfinished = [t for t in self.targets if cap is None or self.run.targets[str(t)].programs < cap]
        return unfinished if self.progress() < 1 else []

    def _cold(self) -> list[Target]:
        """Each target's first program counts as start-up, so that even the shortest run has a verdict on all."""
        return [target for target in self._explorable() if not self.run.targets[str(target)].programs]

    def _work_remains(self) -> bool:
        triage = [entry for entry in self.ledger.waiting() if self.fleet.serves(entry.target)]
        return bool(self.started is None or self._explorable() or (triage and self.progress() < _OVERTIME))

    def _next_task(self, slot: Slot) -> Task | None:
        able = slot.targets or set()
        if self.started is None:
            replay = next((task for task in self.replays if task.target in able), None)
            self.replays = [task for task in self.replays if task is not replay]
            cold = [target for target in self._cold() if target in able and not self.schedule.is_running(target)]
            if replay or cold:
                return replay or self._explore_task(cold[0], room=1)
            return None if self.replays else self._triage_task(slot, CLAIMS, stored_only=True)
        # Two explorers on one target could overshoot --programs.
        exclusive = self.plan.programs is not None
        explorable = [t for t in self._explorable() if t in able and not (exclusive and self.schedule.is_running(t))]
        due = self._time.due(self.progress()) if explorable else CLAIMS
        audit = bool(explorable) and KNOWN in due and self.progress() < MAYBE_NEW.closing
        if self.progress() < _OVERTIME and (task := self._triage_task(slot, due, audit)):
            return task
        if not explorable:
            return None
        target, cap = self.schedule.next_target(explorable), self.plan.programs
        return self._explore_task(target, None if cap is None else cap - self.run.targets[str(target)].programs)

    def _explore_task(self, target: Target, room: int | None) -> ExploreTask:
        plan = self.plan
        seconds = min(_STRETCH_SECONDS, (plan.seconds or math.inf) / 40)
        causes = tuple(cause for cause in self.ledger.causes() if cause.id.startswith(f"{target.framework}-"))
        return ExploreTask(Stretch(target, plan.seed, plan.families, self.schedule.take(target), causes, seconds, room))

    def _triage_task(
        self, slot: Slot, due: Collection[Claim], audit: bool = False, stored_only: bool = False
    ) -> Task | None:
        able = slot.targets or set()
        waiting = [
            e for e in self.ledger.waiting() if e.target in able and (e.finding.origin == "case" or not stored_only)
        ]
        if entry := most_urgent(waiting, due, self.progress(), self.run.seconds):
            entry.busy, self._claims[slot] = True, claim_of(entry)
            if entry.need == "reduce" and entry.suspect:
                return ReduceTask(entry.finding.id, entry.suspect, tuple(self.targets))
            assert entry.mismatch
            return VerifyTask(entry.dossier, entry.target, entry.mismatch, self.witnesses)
        name = next((name for name, suspect in self.ledger.audits.items() if audit and suspect.target in able), None)
        if not name:
            return None
        self._claims[slot] = KNOWN
        return ReduceTask("", self.ledger.audits.pop(name), tuple(self.targets))

    def _take(self, slot: Slot, task: Task, outcome: Outcome | None) -> None:
        assert not isinstance(task, ProbeTask)
        result = outcome.result if outcome else None
        claim = self._claims.pop(slot, None)
        if outcome:
            self._note_trouble(slot, task.target, outcome)
            self._time.charge(claim, 0.0 if self.started is None else outcome.seconds)
        if isinstance(task, ExploreTask):
            self._take_tally(task, outcome)
        elif isinstance(task, ReplayTask):
            if isinstance(result, Replayed):
                self.stored.take(task, result)
            elif outcome is None:
                self._replay_again(task)
        else:
            self._take_triage(task, outcome)

    def _replay_again(self, task: ReplayTask) -> None:
        """Its job was lost. It gets one more, and no third in case it is what kills them."""
        if (task.label, task.target) in self._lost_replays:
            self.run.problems.append(f"two jobs died replaying a case ({task.label}) on {task.target}")
        else:
            self._lost_replays.add((task.label, task.target))
            self.replays.append(task)

    def _take_tally(self, task: ExploreTask, outcome: Outcome | None) -> None:
        target, tally = task.target, outcome.result if outcome else None
        seconds = outcome.seconds if outcome and self.started is not None else 0.0
        if not (outcome and isinstance(tally, Tally)):
            # The first batch may be what went wrong, so it is not tried again.
            self.schedule.settle(target, seconds, task.stretch.batches[1:])
            return
        self.schedule.settle(target, seconds, tally.remaining)
        self.counters.add(target, tally, outcome)
        for name, hits in tally.hits.items():
            self.ledger.count_hits(name, target, hits, tally.repeats[name])
        for suspect in tally.suspects:
            self.ledger.add_suspect(suspect)
        self._barren[target] = 0 if tally.programs or (self.started and self.plan.seconds) else self._barren[target] + 1
        if self._barren[target] > _MAX_BARREN_STRETCHES:
            self._fail(target, "it supports none of the programs")

    def _take_triage(self, task: ReduceTask | VerifyTask, outcome: Outcome | None) -> None:
        entry = self.ledger.entries.get(task.label if isinstance(task, ReduceTask) else task.dossier.finding.id)
        if entry:
            entry.busy = False
        if outcome is None and entry and not entry.lost_a_job:
            entry.lost_a_job = True
            return  # it gets one more slot, and no third in case it is what kills them
        result = outcome.result if outcome else None
        if isinstance(result, Reduction):
            if self.ledger.add_reduction(entry, result):
                self.schedule.reward(task.target)
        elif entry and isinstance(result, Verification):
            self.ledger.add_verification(entry, result)
        elif entry:  # it did not recur, or triage failed: it stays as it was seen
            entry.need, entry.suspect = "verify" if entry.need == "reduce" else "nothing", None

    def _note_trouble(self, slot: Slot, target: Target, outcome: Outcome) -> None:
        if outcome.unavailable:
            self._fail(target, outcome.unavailable)
        if outcome.error:
            self._errors[target] += 1
            if self._errors[target] <= 2:
                self.run.problems.append(f"internal error on {target} in {slot.name}: {outcome.error[-1500:]}")
            if self._errors[target] >= _MAX_ERRORS:
                self._fail(target, "too many internal errors")

    def _fail(self, target: Target, reason: str) -> None:
        record = self.run.targets.get(str(target))
        if record and record.status == "ran":
            record.status, record.reason = "failed", reason
            self.run.problems.append(f"{target} stopped: {reason}")
