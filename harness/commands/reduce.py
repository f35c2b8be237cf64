"""`tensorparity reduce`."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from harness.backends.site import Target
from harness.backends.targets import simpler_modes
from harness.campaign.availability import require_frameworks, require_own_code
from harness.check.case import check_case
from harness.check.probe import Probe, probe
from harness.check.selection import keeping_every_target, narrowed_to_replacements, select_targets
from harness.commands import options
from harness.commands.reduce_call import reduce_call
from harness.commands.saved import load_one, with_old_build
from harness.experiments.narrow import Narrow
from harness.experiments.reduce import Reduction, reduce_case
from harness.experiments.rerun import TrySwitches
from harness.experiments.sample import Sample, sample_of
from harness.experiments.verify import shortest_reproducer
from harness.triage.describe import describe
from harness.triage.sameness import fails_alike_in
from harness.triage.titles import full_title
from harness.triage.trails import Observations, switch_names, workarounds
from harness.worker.own_code import parse_own
from harness.worker.pool import UnavailableError, WorkerPool
from oracles.case import Case
from oracles.case_file import save_case
from oracles.errors import InputError
from oracles.stored_file import write_text
from reports.escaping import one_line
from reports.reading import cures_text


def _stop_without_a_mismatch(
    asked: Mapping[str, list[Target]], probes: Mapping[Target, Probe], checked: list[Target]
) -> NoReturn:
    """Exit 0, or 3 if the case might fail where it did not run: on a `--target`, or on a target that is broken."""
    console = options.console()
    missed = [group[0] for group in (*asked.values(), list(probes)) if set(group).isdisjoint(checked)]
    missed += [target for target in probes if probes[target].report.status == "failed"]
    if checked:
        console.print(f"nothing to reduce: the case was run on {', '.join(map(str, checked))} and shows no mismatch")
    for target in dict.fromkeys(missed):
        reason = probes[target].report.reason or "it does not support the case"
        console.print(f"NOT CHECKED on {target}: {one_line(reason)}", soft_wrap=True)
    raise typer.Exit(3 if missed else 0)


def _in_the_simplest_mode(pool: WorkerPool, reduced: Sample) -> Sample:
    assert reduced.mismatch
    for target in simpler_modes(reduced.target):
        with contextlib.suppress(UnavailableError):
            for found in check_case(pool, reduced.case, target).mismatches:
                if fails_alike_in(found, reduced.mismatch):
                    return sample_of("reduced", reduced.case, target, found)
    return reduced


def _cure_lines(pool: WorkerPool, reduced: Sample) -> Iterator[str]:
    """As in a campaign, the cause is sought in the simplest mode that fails."""
    simplest = _in_the_simplest_mode(pool, reduced)
    if simplest is not reduced:
        yield f"It fails on {simplest.target} too."
    if not (names := switch_names(target := str(simplest.target))):
        return
    runs = Observations(each.observation for each in TrySwitches(simplest, names).run(pool))
    cured = [name for name, cures in runs.switched(simplest.observation).items() if cures]
    cures = workarounds(target, reduced.case.settings, cured)
    narrowed = Narrow(simplest, simplest.target, tuple(cures)).run(pool)
    finer = {each.observation.switch: each.observation.detail for each in narrowed}
    yield cures_text(cures, finer) if cures or finer else "No switch cures it."
    for place, workaround in enumerate(filter(None, (*finer.values(), *cures.values()))):
        yield f"{'or' if place else 'Workaround:'} {workaround}"


def reduce(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A case file or a finding folder.")],
    target: options.Targets = None,
    python: options.Pythons = None,
    time: Annotated[str, typer.Option(metavar="90s|10m|2h", help="The most time to spend.")] = "10m",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: NAME.reduced.json, beside the case.")
    ] = None,
    timeout: options.Timeout = None,
    replace: options.Replaces = None,
    setup: options.Setups = None,
    function: options.Function = None,
    inputs: options.Inputs = None,
    reference: options.Reference = None,
    old: options.OldReference = None,
) -> None:
    """Make a failing case smaller, write it with its reproducer, and name its cures. The original stays."""
    saved, seconds, console = load_one(path), options.parse_duration(time, "--time"), options.console()
    out = out or (saved.path / "case.json" if saved.path.is_dir() else saved.path).with_suffix(".reduced.json")
    reproducer = out.with_suffix(".py")
    for taken in filter(Path.exists, (out, reproducer)):
        raise InputError(f"{taken}: is there already; remove it or name another with --out")
    if out == reproducer or not out.parent.is_dir():
        raise InputError(f"--out {out}: name a .json file in a folder that exists")
    own, named = parse_own(replace or (), setup or ()), options.parse_named(function, inputs, reference)
    saved.require(own, named)
    workers = with_old_build(options.worker_options(python, timeout, own), old, named, [saved])
    if named:
        reduce_call(saved, named, target or (), workers, seconds, out)
        return
    assert isinstance(saved.case, Case)
    selection = narrowed_to_replacements(select_targets(target or list(map(str, saved.recorded_targets()))), own)
    keeping_every_target(target or (), selection)
    with WorkerPool(workers) as pool:
        probes = {each: probe(pool, each) for each in selection.targets}
        require_own_code(probes)
        require_frameworks(selection, probes)
        usable = [each for each in probes if probes[each].report.status == "ran"]
        checked: list[Target] = []
        reduction = None
        for each in usable:
            verdict = check_case(pool, saved.case, each)
            checked += [] if verdict.limit else [each]
            if verdict.mismatches:
                reduction = reduce_case(pool, Reduction(saved.case, each, verdict.mismatches[0], False), seconds)
                break
        if not reduction:
            _stop_without_a_mismatch(selection.groups if target else {}, probes, checked)
        case, on, mismatch, complete, *_ = reduction
        seen = describe(case, on, mismatch)
        text, confirmed = shortest_reproducer(pool, case, on, mismatch)
        save_case(case, out)
        write_text(reproducer, text)
        counts = f"{len(saved.case.program.operations())} operations reduced to {seen.operations}"
        for line in (
            f"{full_title(seen, [on])}\n\n{seen.listing}\n\n{counts}{'' if complete else '; time ran out'}",
            f"wrote {out} and {reproducer}, which {'fails' if confirmed else 'PASSED'} in a fresh process",
        ):
            console.print(line, soft_wrap=True)
        # A case that does not always fail would pass with any switch now and then.
        if confirmed and mismatch.kind != "hang":
            for line in _cure_lines(pool, sample_of("reduced", case, on, mismatch)):
                console.print(line, soft_wrap=True)
