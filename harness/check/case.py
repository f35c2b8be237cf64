"""Check one case on one target."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.specifiers import SpecifierSet

from harness.backends import backends
from harness.backends.backend import Limit, Switch, UnsupportedError
from harness.backends.emit import Source, emit, switched
from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.check.slowness import TOO_SLOW, is_only_slow
from harness.own.verdict import check_replaced
from harness.worker.judge import Verdict, judge, run_calls
from harness.worker.pool import WorkerPool
from oracles.case import Case
from oracles.reference import Expectation, expectations


def missing_from_release(pool: WorkerPool, source: Source, target: Target) -> Limit | None:
    """Whether the source uses something that the installed release does not have."""
    mode = mode_of(target)
    for fragment, releases in (*mode.backend.releases_with.items(), *mode.releases_with.items()):
        if fragment in source.program and pool.release(target) not in SpecifierSet(releases):
            return Limit("other-release", f"{fragment} is only in releases {releases}", "")
    return None


def built_quickly(source: Source, target: Target) -> Source:
    quick_build = mode_of(target).quick_build()
    return switched(source, quick_build) if quick_build else source


def _judged(
    pool: WorkerPool, source: Source, target: Target, expected: Sequence[Expectation], exploring: bool = False
) -> Verdict:
    for limit in filter(None, (mode_of(target).limit_met_by(source.case, call) for call in source.case.calls)):
        return Verdict(limit=limit)
    if pool.other:  # a program that one build refuses and the other runs has changed, whatever the refusal says
        source = replace(source, limits=())
    if pool.options.own.replacements_in(target.framework):
        return check_replaced(pool, source, target, expected, exploring)
    return judge(source, expected, run_calls(pool, source, target))


def check_once(pool: WorkerPool, case: Case, target: Target) -> Verdict:
    """One run, in which any lateness is a hang. `check_case` goes on to ask whether the case is only slow."""
    try:
        return _judged(pool, emit(case, backends()[target.framework], target), target, expectations(case))
    except UnsupportedError as refusal:
        return Verdict(limit=refusal.limit)


def _is_too_slow(pool: WorkerPool, source: Source, target: Target, expected: Sequence[Expectation]) -> bool:
    with pool.within(pool.patience(target)):
        if pool.other and not _judged(pool.other, source, target, expected).hangs:  # its size is then no excuse
            return False
        return is_only_slow(source.case, lambda case: not check_once(pool, case, target).hangs, pool.patience(target))


def check_source(
    pool: WorkerPool, source: Source, target: Target, expected: Sequence[Expectation], exploring: bool = False
) -> Verdict:
    """While `exploring`, a user's function gets only some of its guards."""
    verdict = _judged(pool, source, target, expected, exploring)
    if backends()[target.framework].forks_anew_when_wrong and any(not found.failure for found in verdict.mismatches):
        pool.renew(target)
    if verdict.hangs and _is_too_slow(pool, source, target, expected):
        return Verdict(limit=TOO_SLOW, results=verdict.results)
    return verdict


def check_case(
    pool: WorkerPool,
    case: Case,
    target: Target,
    switch: Switch | None = None,
    *,
    quickly: bool = False,
) -> Verdict:
    try:
        source = emit(case, backends()[target.framework], target)
    except UnsupportedError as refusal:
        return Verdict(limit=refusal.limit)
    if limit := missing_from_release(pool, source, target):
        return Verdict(limit=limit)
    source = built_quickly(source, target) if quickly else source
    return check_source(pool, switched(source, switch) if switch else source, target, expectations(case))
