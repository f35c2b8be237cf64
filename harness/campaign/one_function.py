"""A short campaign on one function, in the caller's process: what `assert_replaces` and `assert_matches` do."""

import inspect
import itertools
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.backends.site import Target
from harness.calls.subject import Named
from harness.campaign.availability import too_little
from harness.campaign.checking import CheckPlan, run_check
from harness.experiments.reduce import Reduce
from harness.experiments.sample import Sample, sample_of
from harness.explore.counts import Counts
from harness.explore.coverage import reachable_keys
from harness.explore.explorer import Explorer
from harness.explore.focus import Focus
from harness.explore.turn import Turn
from harness.own.mismatch import OwnMismatch
from harness.script.writer import Circumstances, script
from harness.worker.own_code import Imported, parse_callable
from harness.worker.pool import UnavailableError, WorkerOptions, WorkerPool
from oracles.errors import InputError
from reports.coverage import is_dtype_or_layout
from reports.folder import finding_folder
from reports.reading import workarounds
from strategies.features import FAMILIES

_CALLS, _COMPILED_CALLS = 300, 8
_EMPTY_BATCHES = 200  # in a row, before it is clear that nothing reaches the function


class Tested(NamedTuple):
    """What a function that passed was tested on."""

    programs: int
    declined: dict[str, int]  # programs without a verdict, by reason
    unreached: list[str]  # the dtypes and layouts on which it gave no result


def importable(function: Callable[..., object] | str, role: str) -> Imported:
    """A worker finds it by name, so it must stand at the top level of a module that is not the running script."""
    if isinstance(function, str):
        return parse_callable(function, f"{role} {function}")
    # An instance, such as a model, or a wrapped function may stand in any module.
    modules = [sys.modules.get(getattr(function, "__module__", "")), *sys.modules.values()]
    owner, attribute = getattr(function, "__self__", None), getattr(function, "__name__", "")
    places = (
        (module, name if member is function else f"{name}.{attribute}")
        for module in modules
        if inspect.ismodule(module) and vars(module).get("__file__") and module.__name__ != "__main__"
        for name, member in list(vars(module).items())
        if member is function or (member is owner and owner is not None and not inspect.ismodule(owner))
    )
    module, name = next(places, (None, ""))
    if not module:
        raise InputError(f"{role} {function!r}: define it at the top level of a module, or pass 'MODULE:NAME'")
    file, parts = Path(inspect.getfile(module)), module.__name__.split(".")
    return Imported(module.__name__, name, str(file.parents[len(parts) - (file.stem != "__init__")]))


def _report(pool: WorkerPool, met: Sample) -> str:
    assert met.mismatch
    start = sample_of("isolated", met.case, met.target, met.mismatch)
    reduced = next(Reduce(start).run(pool))
    assert isinstance(reduced.mismatch, OwnMismatch)
    assert reduced.observation.seen
    run = Circumstances(pool.options.timeout(reduced.target), own=pool.options.own)
    names = ", ".join(reduced.mismatch.functions)
    headline = f"{names} on {reduced.target}: {reduced.observation.seen.title}"
    return f"{headline}\n{reduced.mismatch.message}\n\n{script(reduced.case, reduced.target, reduced.mismatch, run)}"


def explore_until_wrong(pool: WorkerPool, target: Target, foci: Sequence[Focus], programs: int, seed: int) -> Tested:
    """Raises AssertionError at the first mismatch."""
    __tracebackhide__ = True
    explorer, checked, declined, empty = Explorer(pool, target), 0, Counter[str](), 0
    results, unreached = 0, list(filter(is_dtype_or_layout, reachable_keys(target, foci)))
    for number in itertools.count():
        counts, met = Counts(), list[Sample]()
        explorer.explore(
            Turn(target, seed, FAMILIES, (number,), (), 60.0, programs - checked, tuple(foci)), counts, met
        )
        if met:
            raise AssertionError(_report(pool, met[0]))
        checked, empty = checked + len(counts.programs), 0 if counts.programs else empty + 1
        declined, results = declined + counts.limits, results + counts.replaced.total()
        unreached = [key for key in unreached if not counts.coverage[key]]
        if checked >= programs or empty > _EMPTY_BATCHES:
            break
    if reason := too_little("the function", results, declined.total()):
        commonest = max(declined, key=declined.__getitem__, default="no program calls it")
        raise UnavailableError(f"{target}: {reason} ({commonest})")
    return Tested(checked, dict(declined), [key.partition(":")[2] for key in unreached])


def check_until_wrong(
    named: Named, patterns: Sequence[str], dtypes: Sequence[str], calls: int | None, seed: int, workers: WorkerOptions
) -> Tested:
    """Raises AssertionError at the first finding."""
    __tracebackhide__ = True
    calls = calls or (_CALLS if named.reference else _COMPILED_CALLS)
    with tempfile.TemporaryDirectory(prefix="tensorparity-") as folder:
        out = Path(folder, "run")
        plan = CheckPlan(named, out, seed, patterns, dtypes, calls=calls, workers=workers, stops_at_a_finding=True)
        run = run_check(plan, None, lambda *_: None, lambda _: None, catches_signals=False)
        for finding in run.findings:
            lines = [f"{finding.targets[0]}: {finding.title}", finding.message]
            lines += [f"workaround: {each}" for each in workarounds(finding)]
            raise AssertionError("\n".join([*lines, "", (finding_folder(out, finding.id) / "repro.py").read_text()]))
    if run.problems:
        raise UnavailableError("\n".join(run.problems))
    declined = sum((Counter(target.limits) for target in run.targets.values()), Counter[str]())
    return Tested(sum(target.programs for target in run.targets.values()), dict(declined), run.notes)
