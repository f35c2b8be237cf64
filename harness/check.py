"""Run one case on one target, and judge it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from packaging.specifiers import SpecifierSet

from harness.backends import backends
from harness.backends.backend import SELF_CHECK, Limit, Switch, UnsupportedError
from harness.backends.emit import Source, emit, switched
from harness.backends.site import Target
from harness.worker.pool import UnavailableError, WorkerPool
from oracles.case import Case
from oracles.reference import Expectation, expectations
from oracles.verdict import CallResult, Mismatch, mismatches


@dataclass
class Verdict:
    """Either `limit` says why the target cannot run the case, or it ran and `mismatches` is what was wrong."""

    mismatches: list[Mismatch] = field(default_factory=list)
    limit: Limit | None = None
    results: list[CallResult] = field(default_factory=list)

    @classmethod
    def of_failure(cls, source: Source, results: list[CallResult]) -> Self:
        """For the last call, which raised, crashed or hung."""
        failure = results[-1].failure
        assert failure
        limit = source.limit_stated_by(failure)
        # A lost worker cannot say which call it was in, so all of them are kept.
        call = len(results if failure.kind == "exception" else source.case.calls) - 1
        found = [] if limit else [Mismatch(failure.kind, call, failure.summary, failure=failure)]
        return cls(found, limit, results)


def missing_from_release(pool: WorkerPool, source: Source, target: Target) -> Limit | None:
    """Whether the source uses something that the installed release does not have."""
    for fragment, releases in backends()[target.framework].releases_with.items():
        if fragment in source.program and pool.release(target) not in SpecifierSet(releases):
            return Limit("other-release", f"{fragment} is only in releases {releases}", "")
    return None


def run_calls(pool: WorkerPool, source: Source, target: Target) -> list[CallResult]:
    results = pool.run(source, target)
    failure = results[-1].failure
    if failure and SELF_CHECK in failure.summary:
        raise UnavailableError(f"it did not run as asked: {failure.summary.partition(SELF_CHECK)[2].strip()[:80]}")
    return results


def judge(source: Source, expected: Sequence[Expectation], results: list[CallResult]) -> Verdict:
    pairs = enumerate(zip(expected, results, strict=False))
    found = [mismatch for call, pair in pairs for mismatch in mismatches(*pair, call)]
    if not found or not found[-1].failure:
        return Verdict(found, None, results)
    earlier, last = found[:-1], Verdict.of_failure(source, results)
    # A limit that a later call meets does not excuse what an earlier one got wrong.
    return Verdict(earlier + last.mismatches, None if earlier else last.limit, results)


def check_source(pool: WorkerPool, source: Source, target: Target, expected: Sequence[Expectation]) -> Verdict:
    if pool.other:  # a program that one build refuses and the other runs has changed, whatever the refusal says
        source = replace(source, limits=())
    return judge(source, expected, run_calls(pool, source, target))


def check_case(pool: WorkerPool, case: Case, target: Target, switch: Switch | None = None) -> Verdict:
    try:
        source = emit(case, backends()[target.framework], target)
    except UnsupportedError as refusal:
        return Verdict(limit=refusal.limit)
    if limit := missing_from_release(pool, source, target):
        return Verdict(limit=limit)
    return check_source(pool, switched(source, switch) if switch else source, target, expectations(case))
