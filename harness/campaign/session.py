"""A run from start to finish: its folder, its signals, its periodic saves and its reports."""

import contextlib
import signal
import sys
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from importlib.metadata import version

from harness.backends import backends
from harness.campaign.availability import missing_targets, require_frameworks
from harness.campaign.coordinator import Coordinator
from harness.campaign.coverage import reachable_keys
from harness.campaign.fleet import Fleet, FleetLostError
from harness.campaign.ledger import MAX_FINDINGS, Ledger
from harness.campaign.plan import Plan
from harness.campaign.slots import Slots
from harness.campaign.stored_cases import StoredCases
from harness.targets import this_machine
from oracles.errors import InputError
from reports.folder import create_run_folder, save_run
from reports.history import History
from reports.publish import publish
from reports.run import Run
from reports.status import assign_statuses

_SAVE_SECONDS = 5.0

# Sees the run, and the part of --time that has passed; None before exploration starts.
Watcher = Callable[[Run, float | None], None]


@contextlib.contextmanager
def _stop_signals() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM only set a flag, so that they never cut a write short."""
    stop = threading.Event()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _opened_run(plan: Plan, fleet: Fleet) -> Run:
    run = Run(
        id=uuid.uuid4().hex,
        seed=plan.seed,
        started=datetime.now(UTC),
        tool_version=version("tensorparity"),
        command=["tensorparity", *sys.argv[1:]],
        shard=plan.shard,
        machine=this_machine(),
        problems=missing_targets(plan.selection, fleet.probes) if fleet.probes else [],
    )
    for target, probe in fleet.probes.items():
        record = run.targets[str(target)] = probe.report.model_copy(deep=True)
        if record.status == "ran":
            record.coverage = dict.fromkeys(reachable_keys(backends()[target.framework]), 0)
    return run


def _drive(coordinator: Coordinator, history: History | None, stop: threading.Event, watch: Watcher) -> None:
    run, began, saved = coordinator.run, time.monotonic(), 0.0
    while not stop.is_set() and coordinator.advance():
        run.seconds = round(time.monotonic() - began, 1)
        if time.monotonic() - saved > _SAVE_SECONDS:
            saved = time.monotonic()
            assign_statuses(run, history)
            save_run(coordinator.plan.out, run)
        watch(run, None if coordinator.started is None else coordinator.progress())


def _close(run: Run, ledger: Ledger, stored: StoredCases, plan: Plan, interrupted: bool) -> None:
    run.state = "interrupted" if interrupted else "finished"
    run.notes += stored.notes()
    if ledger.dropped:
        run.notes.append(f"{ledger.dropped} further mismatches were not stored: a run keeps {MAX_FINDINGS} findings")
    if plan.programs != 0 and not interrupted:
        idle = [name for name, target in run.targets.items() if target.status == "ran" and not target.programs]
        run.problems += [f"{name} reached no verdict; give the run more time" for name in idle]
    if not stored.replayed and not any(target.programs for target in run.targets.values()):
        run.problems.append("nothing was checked")


def run_campaign(plan: Plan, slots: Slots, history: History | None, watch: Watcher) -> Run:
    with _stop_signals() as stop, contextlib.closing(slots):
        fleet = Fleet(slots, plan.selection.targets)
        fleet.probe_all(stop.is_set)
        run = _opened_run(plan, fleet)
        # With a history, a framework that has gone missing is a lost target: the run is recorded, and exits 3.
        ran_before = {name for night in history.before(run).nights for name in night.versions} if history else set()
        if fleet.probes and ran_before.isdisjoint(run.targets):
            require_frameworks(plan.selection, fleet.probes)
        ledger = Ledger(run, plan.out, plan.known, plan.workers)
        stored = StoredCases(ledger, history, plan.cases, plan.known_cases)
        create_run_folder(plan.out)
        try:
            save_run(plan.out, run)
            _drive(Coordinator(plan, fleet, ledger, stored), history, stop, watch)
        except (FleetLostError, OSError, InputError) as error:
            run.problems.append(f"the run stopped early: {error}")
        except Exception:
            run.problems.append(f"internal error: {traceback.format_exc()[-1500:]}")
        if fleet.losses:
            run.notes.append(
                f"{len(fleet.losses)} jobs were lost, and others took their tasks: {fleet.losses[0][:300]}"
            )
        _close(run, ledger, stored, plan, stop.is_set())
        assign_statuses(run, history)
        # Reports first: a finding that the history knew but nobody was shown would never be `new`.
        publish(plan.out, run)
        try:
            if history:
                history.record(run, [entry.dossier for entry in ledger.entries.values()])
        except InputError as error:  # it was readable at the start, so this is the disk's fault and not the user's
            run.problems.append(f"the history was not updated: {error}")
            publish(plan.out, run)
    return run
