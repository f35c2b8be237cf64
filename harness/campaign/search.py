"""The coordinator's side of exploring: which turn comes next, and what each one adds to the run's record."""

from collections import Counter, defaultdict
from collections.abc import Collection

from harness.backends.site import Target
from harness.campaign.availability import give_up
from harness.campaign.clock import Clock
from harness.campaign.record import Recorder
from harness.campaign.schedule import Schedule
from harness.explore.counts import Counts
from harness.explore.turn import Turn
from harness.jobs.job import Outcome
from harness.own.verdict import UNTRACEABLE
from reports.run import WayRun
from reports.totals import total_way

_OLD_BUILD_SHARE = 0.15  # of the exploration of a comparison, to find what was fixed
_OWED_SECONDS = 1.0  # before the old build gets a turn, so that the first ones all go to the new build
_KNOWN_WORTH = 0.5  # of a new cause. Meeting a listed bug is no news, but it is a sign of a place that has more
_MOST_EMPTY_TURNS = 20  # in a row, where no --time would end them
_MOST_UNTRACEABLE = 8  # programs, before a compiler is taken not to accept the user's function


class Search:
    def __init__(self, record: Recorder, clock: Clock) -> None:
        self.plan, self.run, self.record, self.clock = record.plan, record.run, record, clock
        self.schedule = Schedule(clock.targets, self.plan.shard, self.plan.seconds or 0.0, self.plan.methods())
        self._programs: defaultdict[Target, set[int]] = defaultdict(set)
        self._sequences: defaultdict[Target, set[int]] = defaultdict(set)
        self._empty_turns: Counter[Target] = Counter()
        self._met_in: dict[str, Turn] = {}  # by the id of a mismatch's observation
        self._rewarded: set[str] = set()  # ids of findings

    def unfinished(self, targets: Collection[Target]) -> list[Target]:
        cap = self.plan.programs
        return [t for t in targets if self.clock.left() > 0 and (cap is None or len(self._programs[t]) < cap)]

    def not_begun(self, targets: Collection[Target]) -> list[Target]:
        """Each target's first program counts as start-up, so that even the shortest run has a verdict on all."""
        return [target for target in self.unfinished(targets) if not self._programs[target]]

    def available(self, targets: Collection[Target]) -> list[Target]:
        """Those that can have a turn now. Two turns at once could overshoot a number of programs."""
        starting = self.clock.started is None
        wanted = self.not_begun(targets) if starting else self.unfinished(targets)
        counted = starting or self.plan.programs is not None
        return [target for target in wanted if not (counted and self.schedule.is_running(target))]

    def next_turn(self, available: Collection[Target]) -> Turn:
        plan, starting = self.plan, self.clock.started is None
        target = self.schedule.next_target(self.clock.may_explore(available))
        room = 1 if starting else None if plan.programs is None else plan.programs - len(self._programs[target])
        methods, batches = self.schedule.begin(target, plainly=starting)
        (seconds, longest), record = self.clock.turn_seconds(), self.run.targets[str(target)]
        old = bool(plan.builds) and record.old_seconds + _OWED_SECONDS < _OLD_BUILD_SHARE * record.explore_seconds
        frequent, focus = self.record.frequent(target, old), plan.focus.get(target.framework, ())
        return Turn(target, plan.seed, plan.families, batches, frequent, seconds, room, focus, old, methods, longest)

    def take(self, turn: Turn, outcome: Outcome | None, seconds: float) -> None:
        target, record = turn.target, self.run.targets[str(turn.target)]
        if not outcome:  # its job was lost. The first batch may be to blame, so it is not tried again
            self.schedule.end(target, turn.methods, seconds, turn.batches[1:])
            return
        self._met_in.update((sample.observation.id, turn) for sample in outcome.samples)
        self.clock.explored[target] += seconds
        self._count(turn, outcome, seconds)
        usual_triage = record.triage_seconds / max(1, sum(way.mismatches for way in record.ways.values()))
        self.schedule.end(target, turn.methods, seconds, outcome.counts.remaining, usual_triage * len(outcome.samples))
        self._stop_if_fruitless(target, outcome.counts)

    def _count(self, turn: Turn, outcome: Outcome, seconds: float) -> None:
        record, counts, cpu = self.run.targets[str(turn.target)], outcome.counts, outcome.cpu
        programs, sequences = self._programs[turn.target], self._sequences[turn.target]
        record.operations += sum(count for digest, count in counts.programs.items() if digest not in programs)
        programs.update(counts.programs)
        sequences.update(counts.sequences)
        record.programs, record.sequences = len(programs), len(sequences)
        record.executions += counts.executions
        record.unsupported += counts.limits.total()
        for name in ("limits", "trimmed", "replaced", "refused", "skipped", "coverage"):
            totals = getattr(record, name)
            totals.update({key: totals.get(key, 0) + count for key, count in getattr(counts, name).items()})
        record.cpu_seconds = round(record.cpu_seconds + cpu, 3)
        record.framework_seconds = round(record.framework_seconds + outcome.framework_cpu, 3)
        record.explore_seconds = round(self.clock.explored[turn.target], 3)
        record.old_seconds = round(record.old_seconds + (seconds if turn.old else 0.0), 3)
        more = WayRun(
            programs=len(counts.screened or counts.programs),
            seconds=round(seconds, 3),
            cpu_seconds=round(max(0.0, cpu - counts.following_cpu), 3),
            leads=counts.leads,
            followed=counts.followed,
            mismatches=len(outcome.samples),
        )
        name = turn.methods.stored_name
        record.ways[name] = total_way([record.ways.get(name, WayRun()), more])

    def _stop_if_fruitless(self, target: Target, counts: Counts) -> None:
        record, timed = self.run.targets[str(target)], self.clock.started is not None and self.plan.seconds
        self._empty_turns[target] = 0 if counts.programs or timed else self._empty_turns[target] + 1
        fruitless = self._empty_turns[target] > _MOST_EMPTY_TURNS
        if self.plan.workers.own.replacements:
            untraceable = sum(count for reason, count in record.limits.items() if reason.startswith(f"{UNTRACEABLE}:"))
            # Whether the run can be trusted without this target is decided at the end.
            if not record.programs and (fruitless or untraceable > _MOST_UNTRACEABLE):
                commonest = max(record.limits, key=record.limits.__getitem__, default="no program calls it")
                record.status, record.reason = "unavailable", f"your function took no program ({commonest})"
        elif fruitless:
            wanted = " that --op and --dtype ask for" if self.plan.focus else ""
            give_up(self.run, target, f"it supports none of the programs{wanted}")

    def charge_triage(self, target: Target, seconds: float) -> None:
        payer = self.clock.payer(target)
        self.clock.triaged[payer] += seconds
        self.run.targets[str(payer)].triage_seconds = round(self.clock.triaged[payer], 3)
        self.schedule.charge_triage(payer, seconds)

    def reward_finds(self) -> None:
        """Each cause rewards the target and the methods that met it first, once triage has told it from the others."""
        for group in self.record.groups:
            finding = group.finding
            if finding.id in self._rewarded or not any(one.cause for one in group.filed):
                continue
            self._rewarded.add(finding.id)
            first = min((one.trail.first for one in group.filed), key=lambda each: each.at)
            if finding.status in ("new", "known") and (turn := self._met_in.pop(first.id, None)):
                self.run.targets[str(turn.target)].ways[turn.methods.stored_name].causes += 1
                self.schedule.reward(turn.target, turn.methods, _KNOWN_WORTH if finding.known else 1.0)
