"""`tensorparity replay`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from harness.backends.site import Target
from harness.campaign.availability import require_frameworks, require_own_code
from harness.check.probe import Probe, check_unprobed, locate, probe, this_machine
from harness.check.selection import Selection, keeping_every_target, narrowed_to_replacements, select_targets
from harness.commands import options
from harness.commands.saved import Saved, load_saved
from harness.experiments.sample import sample_of_verdict
from harness.experiments.verify import first_wrong_step
from harness.triage.describe import difference_of
from harness.triage.evidence import cell_of
from harness.worker.judge import Verdict
from harness.worker.own_code import parse_own
from harness.worker.pool import UnavailableError, WorkerPool
from oracles.listing import listing
from reports.escaping import one_line, printable
from reports.finding import Cell
from reports.folder import SavedFinding, load_run
from reports.terminal import difference_table, matrix_table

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


def _verdict(pool: WorkerPool, saved: Saved, target: Target) -> Verdict:
    seen = saved.recorded.finding.by_target.get(str(target)) if saved.recorded else None
    for _ in range(_FLAKY_ATTEMPTS if seen and seen.flaky else 1):
        if (verdict := check_unprobed(pool, saved.case, target)).mismatches:
            break
    return verdict


def _show_mismatch(console: Console, pool: WorkerPool, saved: Saved, target: Target, verdict: Verdict) -> None:
    mismatch = verdict.mismatches[0]
    console.print(f"\n{target}, call {mismatch.call + 1}: {mismatch.kind}: {one_line(mismatch.message)}", style="red")
    if mismatch.got:
        step = first_wrong_step(pool, saved.case, target)
        console.print(f"first wrong operation: {step or 'none alone; it shows only when they are compiled together'}")
    if difference := difference_of(mismatch):
        console.print(difference_table(difference))


def _replay_one(
    console: Console, pool: WorkerPool, saved: Saved, selection: Selection, probes: dict[Target, Probe]
) -> int:
    console.rule(one_line(str(saved.path)), align="left")
    console.print(
        printable("\n".join(filter(None, [saved.recorded.finding.title if saved.recorded else "", saved.case.note])))
    )
    console.print(listing(saved.case), soft_wrap=True)
    matrix: dict[str, Cell] = {}
    verdicts: dict[Target, Verdict] = {}
    broken: list[Target] = []
    for target, located in probes.items():
        try:
            if located.report.status != "ran":
                raise UnavailableError(located.report.reason)
            verdicts[target] = _verdict(pool, saved, target)
            matrix[str(target)] = cell_of(
                sample_of_verdict("cross-checked", saved.case, target, verdicts[target]).observation
            )
        except UnavailableError as error:
            matrix[str(target)] = Cell(outcome="not-run", detail=str(error))
            status = probe(pool, target).report.status if located.report.status == "ran" else located.report.status
            broken += [target] if status != "unavailable" else []
    recorded = saved.recorded_targets()
    failing = sorted((target for target in verdicts if verdicts[target].mismatches), key=lambda t: t not in recorded)
    if failing:
        _show_mismatch(console, pool, saved, failing[0], verdicts[failing[0]])
    # Each `--target` must have run somewhere. So must a target that the finding was seen on, if one is selected.
    groups = [*selection.groups.values(), [each for each in recorded if each in probes] or selection.targets]
    missed = [group for group in groups if not any(t in verdicts and not verdicts[t].limit for t in group)]
    missed += [[target] for target in broken]  # a broken target always counts, unlike an absent GPU
    shown = {name: cell for name, cell in matrix.items() if ":gpu:" not in name or cell.outcome != "not-run"}
    console.print(matrix_table(shown | {str(t): matrix[str(t)] for group in missed for t in group}))
    for line in _differences(saved.recorded, probes) if saved.recorded else ():
        console.print(f"differs from the recorded machine: {one_line(line)}", soft_wrap=True)
    for target in dict.fromkeys(group[0] for group in missed):
        console.print(
            f"NOT CHECKED on {target}: {one_line(matrix[str(target)].detail)}", style="yellow", soft_wrap=True
        )
    return 3 if missed else int(bool(failing))


def replay(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Case files, finding folders or run folders.")],
    target: options.Targets = None,
    python: options.Pythons = None,
    timeout: options.Timeout = None,
    replace: options.Replaces = None,
    setup: options.Setups = None,
) -> None:
    """Run saved cases again, and show what differs."""
    own, console = parse_own(replace or (), setup or ()), options.console()
    cases = [saved for path in paths for saved in load_saved(path)]
    if not cases:
        if any(load_run(path).exit_status() for path in paths):
            console.print("NOT CHECKED: the run has no findings, but it cannot be trusted", style="yellow")
            raise typer.Exit(3)
        console.print("the run has no findings to replay")
        return
    for saved in cases:
        saved.require(own)
    selection = keeping_every_target(target or (), narrowed_to_replacements(select_targets(target or ()), own))
    if not target:  # a function's finding may be of a mode that does not run by default
        recorded = {each for saved in cases for each in saved.recorded_targets()}
        selection.targets.extend(sorted(recorded.difference(selection.targets)))
    with WorkerPool(options.worker_options(python, timeout, own)) as pool:
        probes = {each: locate(pool, each) for each in selection.targets}
        require_own_code(probes)
        require_frameworks(selection, probes)
        statuses = [_replay_one(console, pool, saved, selection, probes) for saved in cases]
    console.print(f"\n{statuses.count(0)} agree, {statuses.count(1)} mismatch, {statuses.count(3)} not checked")
    raise typer.Exit(max(statuses))
