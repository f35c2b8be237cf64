"""`tensorparity replay`."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from harness.backends.site import Target
from harness.calls.again import trials_of
from harness.calls.opening import frameworks_named, targets_for
from harness.calls.subject import Named
from harness.campaign.availability import require_frameworks, require_own_code
from harness.check.probe import Probe, this_machine
from harness.check.selection import Selection, keeping_every_target, narrowed_to_replacements, select_targets
from harness.commands import options
from harness.commands.replayers import Calls, Programs, Replayed
from harness.commands.saved import Saved, load_saved, with_old_build
from harness.worker.own_code import parse_own
from harness.worker.pool import UnavailableError, WorkerOptions, WorkerPool
from reports.escaping import one_line, printable
from reports.finding import Cell
from reports.folder import SavedFinding, load_run
from reports.terminal import matrix_table

_FLAKY_ATTEMPTS = 10


def _differences(recorded: SavedFinding, probes: dict[Target, Probe]) -> Iterator[str]:
    here, there = this_machine(), recorded.machine
    pairs = {name: (getattr(there, name), getattr(here, name)) for name in ("platform", "cpu", "cores")}
    pairs |= {
        name: (there.flags.get(name, "unset"), here.flags.get(name, "unset")) for name in there.flags | here.flags
    }
    for target, located in probes.items():
        if str(target) in recorded.finding.targets and str(target) in recorded.targets and located.report.version:
            for fact in ("version", "python", "numpy", "device"):
                pairs[f"{target.framework} {fact}"] = (
                    getattr(recorded.targets[str(target)], fact),
                    getattr(located.report, fact),
                )
    yield from (f"{name}: recorded {then}, here {now}" for name, (then, now) in pairs.items() if then != now)


def _replayed(replayer: Programs | Calls, saved: Saved, target: Target) -> Replayed:
    seen = saved.recorded.finding.by_target.get(str(target)) if saved.recorded else None
    for _ in range(_FLAKY_ATTEMPTS if seen and seen.flaky else 1):
        if (replayed := replayer.run(saved.case, target)).cell.outcome == "mismatch":
            break
    return replayed


def _replay_one(
    console: Console, replayer: Programs | Calls, saved: Saved, selection: Selection, probes: dict[Target, Probe]
) -> int:
    console.rule(one_line(str(saved.path)), align="left")
    console.print(printable(saved.recorded.finding.title if saved.recorded else ""))
    console.print(printable(replayer.listing(saved.case)), soft_wrap=True)
    matrix: dict[str, Cell] = {}
    ran: dict[Target, Replayed] = {}
    broken: list[Target] = []
    for target, located in probes.items():
        try:
            if located.report.status != "ran":
                raise UnavailableError(located.report.reason)
            ran[target] = _replayed(replayer, saved, target)
            matrix[str(target)] = ran[target].cell
        except UnavailableError as error:
            matrix[str(target)] = Cell(outcome="not-run", detail=str(error))
            status = located.report.status
            is_absent = replayer.is_absent(target) if status == "ran" else status == "unavailable"
            broken += [] if is_absent else [target]
    recorded = saved.recorded_targets()
    failing = sorted((each for each in ran if ran[each].cell.outcome == "mismatch"), key=lambda t: t not in recorded)
    for part in ran[failing[0]].account if failing else ():
        console.print(part)
    # Each `--target` must have run somewhere. So must a target that the finding was seen on, if one is selected.
    groups = [*selection.groups.values(), [each for each in recorded if each in probes] or selection.targets]
    missed = [group for group in groups if not any(t in ran and ran[t].cell.outcome != "unsupported" for t in group)]
    missed += [[target] for target in broken]  # a broken target always counts, unlike an absent GPU
    shown = {name: cell for name, cell in matrix.items() if ":gpu:" not in name or cell.outcome != "not-run"}
    console.print(
        matrix_table(shown | {str(t): matrix[str(t)] for group in missed for t in group}, isinstance(replayer, Calls))
    )
    for line in _differences(saved.recorded, probes) if saved.recorded else ():
        console.print(f"differs from the recorded machine: {one_line(line)}", soft_wrap=True)
    for target in dict.fromkeys(group[0] for group in missed):
        console.print(
            f"NOT CHECKED on {target}: {one_line(matrix[str(target)].detail)}", style="yellow", soft_wrap=True
        )
    return 3 if missed else int(bool(failing))


def _of_programs(
    stack: ExitStack, workers: WorkerOptions, patterns: Sequence[str], recorded: Collection[Target]
) -> tuple[Programs, Selection]:
    selection = keeping_every_target(patterns, narrowed_to_replacements(select_targets(patterns), workers.own))
    if not patterns:  # a function's finding may be of a mode that does not run by default
        selection.targets.extend(sorted(set(recorded).difference(selection.targets)))
    return Programs(stack.enter_context(WorkerPool(workers))), selection


def _of_calls(
    stack: ExitStack, named: Named, workers: WorkerOptions, patterns: Sequence[str], recorded: Collection[Target]
) -> tuple[Calls, Selection]:
    """Only where it was seen, since every other mode costs a compilation of the user's model."""
    asked = patterns or sorted(map(str, recorded))
    trials = stack.enter_context(trials_of(named, workers, frameworks_named(asked) if asked else ()))
    selection = targets_for(trials.subject, asked, comparing=bool(workers.old_pythons))
    return Calls(trials), selection if patterns else Selection(selection.targets, {})


def replay(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Case files, finding folders or run folders.")],
    target: options.Targets = None,
    python: options.Pythons = None,
    timeout: options.Timeout = None,
    replace: options.Replaces = None,
    setup: options.Setups = None,
    function: options.Function = None,
    inputs: options.Inputs = None,
    reference: options.Reference = None,
    old: options.OldReference = None,
) -> None:
    """Run saved cases again, and show what differs."""
    own, console = parse_own(replace or (), setup or ()), options.console()
    named = options.parse_named(function, inputs, reference)
    cases = [saved for path in paths for saved in load_saved(path)]
    if not cases:
        if any(load_run(path).exit_status() for path in paths):
            console.print("NOT CHECKED: the run has no findings, but it cannot be trusted", style="yellow")
            raise typer.Exit(3)
        console.print("the run has no findings to replay")
        return
    for saved in cases:
        saved.require(own, named)
    workers = with_old_build(options.worker_options(python, timeout, own), old, named, cases)
    given = workers, target or (), {each for saved in cases for each in saved.recorded_targets()}
    with ExitStack() as stack:
        replayer, selection = _of_calls(stack, named, *given) if named else _of_programs(stack, *given)
        probes = {each: replayer.locate(each) for each in selection.targets}
        require_own_code(probes)
        require_frameworks(selection, probes)
        statuses = [_replay_one(console, replayer, saved, selection, probes) for saved in cases]
    console.print(f"\n{statuses.count(0)} agree, {statuses.count(1)} mismatch, {statuses.count(3)} not checked")
    raise typer.Exit(max(statuses))
