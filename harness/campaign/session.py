"""A run from start to finish: its folder, its signals, its periodic saves and its reports."""

import contextlib
import sys
import traceback
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from harness.backends.targets import parse_target
from harness.campaign.availability import (
    missing_targets,
    partial_support,
    require_frameworks,
    require_own_code,
    thin_verdicts,
    unreached,
)
from harness.campaign.clock import Clock
from harness.campaign.coordinator import Coordinator
from harness.campaign.plan import Plan
from harness.campaign.record import Recorder
from harness.campaign.replay import Replays
from harness.campaign.signals import on_stop_signals
from harness.check.probe import this_machine
from harness.explore.coverage import reachable_keys
from harness.jobs.dispatch import Dispatcher, Jobs, JobsLostError
from harness.triage.past import past_of
from harness.triage.statuses import assign_statuses
from oracles.errors import InputError
from reports.escaping import one_line
from reports.folder import create_run_folder
from reports.history import History
from reports.publish import conclude
from reports.run import Builds, FailOn, Run

# Sees the run, and the part of --time that has passed; None before exploration starts.
Watcher = Callable[[Run, float | None], None]


@contextlib.contextmanager
def as_a_problem(run: Run) -> Iterator[None]:
    try:
        yield
    except (JobsLostError, OSError, InputError) as error:
        run.problems = list(dict.fromkeys([*run.problems, f"the run stopped early: {error}"]))
    except Exception:
        run.problems.append(f"internal error: {traceback.format_exc()[-1500:]}")


def new_run(seed: int, seconds: float | None, fail_on: FailOn, builds: Mapping[str, Builds]) -> Run:
    return Run(
        id=uuid.uuid4().hex,
        seed=seed,
        started=datetime.now(UTC),
        planned_seconds=seconds,
        tool_version=version("tensorparity"),
        dependencies={name: version(name) for name in ("hypothesis", "numpy", "ml_dtypes")},
        command=["tensorparity", *sys.argv[1:]],
        fail_on=fail_on,
        builds=dict(builds),
        machine=this_machine(),
    )


def _opened_run(plan: Plan, dispatcher: Dispatcher) -> Run:
    run = new_run(plan.seed, plan.seconds, plan.fail_on, plan.builds)
    run.shard, run.own = plan.shard, plan.workers.own.names()
    run.problems = missing_targets(plan.selection, dispatcher.probes, bool(plan.builds)) if dispatcher.probes else []
    for target, probe in dispatcher.probes.items():
        record = run.targets[str(target)] = probe.report.model_copy(deep=True)
        if record.status == "ran":
            record.coverage = dict.fromkeys(reachable_keys(target, plan.focus.get(target.framework, ())), 0)
    return run


def _drive(coordinator: Coordinator, signals: Sequence[int], watch: Watcher) -> None:
    run, clock, dispatcher = coordinator.run, coordinator.clock, coordinator.dispatcher
    while not signals and coordinator.advance():
        run.seconds = round(clock.age(), 1)
        coordinator.record.save(if_due=True)
        watch(run, None if clock.started is None else clock.progress())
    run.problems += [
        f"{name} stopped answering, and what it had seen is lost" for name in dict.fromkeys(dispatcher.stalls)
    ]
    if not dispatcher.jobs.current():
        run.problems.append("every job had left before the end")


def _close(record: Recorder, dispatcher: Dispatcher, replays: Replays, signal: int) -> None:
    run, plan, observations = record.run, record.plan, record.triage.observations
    run.state, run.signal = "interrupted" if signal else "finished", signal
    if losses := dispatcher.losses:
        run.notes.append(f"{len(losses)} jobs were lost, and others took their tasks: {one_line(losses[0], 300)}")
    run.problems += record.triage.grouping.problems
    run.notes += [*record.triage.grouping.notes, *replays.notes(run, observations.made("own-case"))]
    if plan.programs != 0 and not signal:
        run.problems += unreached(plan.selection, run) if run.own.replace else thin_verdicts(run)
        run.notes += partial_support(run)
    replayed = any(
        each.tried
        for each in (*observations.stored(), *observations.made("listed-case"), *observations.made("known-issue"))
    )
    if not replayed and not any(target.programs for target in run.targets.values()):
        run.problems.append("nothing was checked")


def run_campaign(plan: Plan, jobs: Jobs, history: History | None, watch: Watcher) -> Run:
    # A signal is only noted, so that it never cuts a write short.
    signals: list[int] = []
    clock = Clock(plan.seconds)
    with on_stop_signals(signals.append), contextlib.closing(jobs):
        dispatcher = Dispatcher(jobs, plan.selection.targets)
        dispatcher.probe_all(lambda: bool(signals))
        require_own_code(dispatcher.probes)
        run = _opened_run(plan, dispatcher)
        clock.open([parse_target(name) for name in run.versions()])
        if history:
            history.refuse_other_functions(run)
        past = past_of(run, history)
        # With a history, a framework that has gone missing is a lost target: the run is recorded, and exits 3.
        if dispatcher.probes and {name for night in past.nights for name in night.versions}.isdisjoint(run.targets):
            require_frameworks(plan.selection, dispatcher.probes)
        remembered = {files.finding.id: files for files in history.remembered()} if history else {}
        record = Recorder(plan, run, remembered, past)
        replays = Replays(plan, remembered, past, {parse_target(name): v for name, v in run.versions().items()})
        create_run_folder(plan.out)
        with as_a_problem(run):
            record.save()
            _drive(Coordinator(dispatcher, record, replays, clock), signals, watch)
        with as_a_problem(run):
            record.refresh()
            record.save()
        _close(record, dispatcher, replays, signals[0] if signals else 0)
        assign_statuses(run, past)
        conclude(plan.out, run, history, map(record.folders.files, record.groups))
    return run
