"""A run of `check` from start to finish."""

import contextlib
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness.backends.site import Target
from harness.calls import summary
from harness.calls.afford import Costs
from harness.calls.findings import Findings
from harness.calls.opening import frameworks_named, located, old_options, started, subject_of, targets_for
from harness.calls.search import Search
from harness.calls.source.triage import SourceTriage
from harness.calls.subject import Named
from harness.calls.triage import Triage
from harness.calls.trials import Trials
from harness.calls.workers import UsersCodeError, Workers
from harness.campaign.availability import give_up, missing_targets, require_frameworks, require_own_code
from harness.campaign.session import Watcher, as_a_problem, new_run
from harness.campaign.signals import on_stop_signals
from harness.check.probe import Probe
from harness.triage.past import past_of
from harness.worker.pool import UnavailableError, WorkerOptions
from oracles.errors import InputError
from oracles.function_case import FunctionCase
from reports.folder import clear_run_folder, create_run_folder, save_run
from reports.history import History
from reports.publish import conclude
from reports.run import Builds, FailOn, Run

_SECONDS_WITH_A_REFERENCE, _SECONDS_FOR_COMPILERS = 60.0, 300.0
_FIRST_SIZE, _FIRST_SIZE_FOR_COMPILERS = 7, 17
_DEAREST_CALL = 1 / 150  # of the time; a draw makes about ten calls
_LEAST_DEAREST_SECONDS = 0.4
_INVESTIGATION_SECONDS, _INVESTIGATION_SECONDS_FOR_COMPILERS = 40.0, 300.0


@dataclass(frozen=True)
class CheckPlan:
    named: Named
    out: Path
    seed: int
    patterns: Sequence[str] = ()
    dtypes: Sequence[str] = ()
    seconds: float | None = None  # with neither this nor `calls`, a default
    calls: int | None = None  # for each target
    workers: WorkerOptions = field(default_factory=WorkerOptions)
    builds: Mapping[str, Builds] = field(default_factory=dict)
    fail_on: FailOn = "new"
    cases: Sequence[FunctionCase] = ()  # to run first
    stops_at_a_finding: bool = False
    investigation_seconds: float | None = None  # to reduce one finding, and again for its trigger and cures


def _probed(new: Workers, old: Workers | None, target: Target) -> Probe:
    probe = located(new, target)
    if old and probe.report.status == "ran":
        before = located(old, target).report
        probe.report.old_version = before.version
        if before.status != "ran":
            probe.report.status, probe.report.reason = before.status, f"on the old build: {before.reason}"
    return probe


class _Check:
    def __init__(
        self,
        plan: CheckPlan,
        new: Workers,
        old: Workers | None,
        signals: Sequence[int],
        watch: Watcher,
        say: Callable[[str], None],
    ) -> None:
        self.plan, self.signals, self.watch, self.say, self.began = plan, signals, watch, say, time.monotonic()
        self.subject = subject = subject_of(
            plan.named, new, plan.dtypes, frameworks_named(plan.patterns) if plan.patterns else list(plan.builds)
        )
        if old and subject.function.framework not in plan.builds:
            raise InputError(
                f"--old: names no build of {subject.function.framework}, which {plan.named.function} is a function of"
            )
        self.selection = targets_for(subject, plan.patterns, bool(old))
        probes = {target: _probed(new, old, target) for target in self.selection.targets}
        require_own_code(probes)
        require_frameworks(self.selection, probes)
        own = subject.is_its_own_reference
        self.seconds = plan.seconds or (
            math.inf if plan.calls is not None else _SECONDS_FOR_COMPILERS if own else _SECONDS_WITH_A_REFERENCE
        )
        self.run = run = new_run(
            plan.seed, None if self.seconds == math.inf else self.seconds, plan.fail_on, plan.builds
        )
        run.own = plan.named.names().model_copy(update={"setup": plan.workers.own.names().setup})
        run.targets = {str(target): probe.report for target, probe in probes.items()}
        run.problems = missing_targets(self.selection, probes, bool(old))
        # An upgrade may change the eager result too, so the old build's is the reference.
        referee = old if old and own else new
        self.trials, self.old = Trials(subject, new, referee), Trials(subject, old, referee) if old else None
        self.searches: list[Search] = []
        self.started = math.inf

    def _is_over(self, search: Search) -> bool:
        """Each target's first verdict counts as start-up."""
        self.run.seconds = round(time.monotonic() - self.began, 1)
        self.watch(self.run, max(0.0, time.monotonic() - self.started) / self.seconds)
        late = time.monotonic() - self.started > self.seconds and (
            search.record.programs > 0 or search.record.executions > 9
        )
        enough = self.plan.calls is not None and search.record.programs >= self.plan.calls
        return bool(self.signals or late or enough or (self.plan.stops_at_a_finding and self.run.findings))

    def explore(self, findings: Findings, history: History | None) -> None:
        plan, run, own = self.plan, self.run, self.subject.is_its_own_reference
        dearest = max(_LEAST_DEAREST_SECONDS, _DEAREST_CALL * self.seconds if self.seconds < math.inf else 0.0)
        costs = Costs(self.subject.sizes, dearest, _FIRST_SIZE_FOR_COMPILERS if own else _FIRST_SIZE)
        targets = [target for target in self.selection.targets if str(target) in run.versions()]
        seconds = plan.investigation_seconds or (
            _INVESTIGATION_SECONDS_FOR_COMPILERS if own else _INVESTIGATION_SECONDS
        )
        kind = SourceTriage if own else Triage
        triage = kind(self.trials, self.old, findings, targets, costs, lambda: bool(self.signals), seconds, self.say)
        self.searches = [
            Search(triage, target, run.targets[str(target)], plan.seed, self._is_over) for target in targets
        ]
        by_target = {search.target: search for search in self.searches}
        for files in history.remembered() if history else ():
            for case, target, judged in list(triage.replay(files)):
                triage.take(case, target, judged, by_target[target].variations)
        for search in self.searches:
            for case in plan.cases:
                search.replay(case)
        self.started = time.monotonic()
        while going := [
            each
            for each in self.searches
            if each.record.status == "ran" and not (each.is_fruitless or self._is_over(each))
        ]:
            search = min(going, key=lambda each: each.record.explore_seconds / each.share)
            try:
                search.draw()
            except UnavailableError as error:
                give_up(run, search.target, str(error))
            if search.cannot_run:
                search.record.status, search.record.reason = "unavailable", search.why_no_verdict()

    def close(self) -> None:
        run = self.run
        run.seconds = round(time.monotonic() - self.began, 1)
        run.state, run.signal = ("interrupted", self.signals[0]) if self.signals else ("finished", 0)
        for record in run.targets.values():
            record.explore_seconds, record.triage_seconds = (
                round(record.explore_seconds, 3),
                round(record.triage_seconds, 3),
            )
        if not (self.signals or run.problems):
            run.problems += summary.problems(run, self.selection, self.searches) if self.plan.calls != 0 else ()
        run.notes += summary.notes(self.subject, self.searches)


def run_check(
    plan: CheckPlan, history: History | None, watch: Watcher, say: Callable[[str], None], catches_signals: bool = True
) -> Run:
    signals: list[int] = []
    with contextlib.ExitStack() as stack:
        new = stack.enter_context(started(plan.workers))
        old = stack.enter_context(started(old_options(plan.workers))) if plan.builds else None
        check = _Check(plan, new, old, signals, watch, say)
        run = check.run
        if history:
            history.refuse_other_functions(run)
        findings = Findings(plan.out, run, past_of(run, history))
        if catches_signals:
            stack.enter_context(on_stop_signals(signals.append))
        create_run_folder(plan.out)
        mistake = None
        with as_a_problem(run):
            save_run(plan.out, run)
            try:
                check.explore(findings, history)
            except UsersCodeError as error:
                mistake = error
                run.problems.append(str(error))
        if mistake and not any(target.elements for target in run.targets.values()) and not run.findings:
            clear_run_folder(plan.out)
            raise mistake
        findings.restate()
        check.close()
        conclude(plan.out, run, history, findings.files.values())
    return run
