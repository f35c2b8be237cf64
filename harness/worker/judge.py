"""Run emitted source, and judge what it gave."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from harness.backends.backend import SELF_CHECK, Limit
from harness.backends.emit import Source
from harness.backends.site import Target
from harness.worker.pool import UnavailableError, WorkerPool
from oracles.reference import Expectation
from oracles.verdict import CallResult, Mismatch, mismatches
from reports.escaping import one_line


@dataclass
class Verdict:
    """Either `limit` says why the target cannot run the case, or it ran and `mismatches` is what was wrong."""

    mismatches: list[Mismatch] = field(default_factory=list)
    limit: Limit | None = None
    results: list[CallResult] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)  # the functions for which the user's own ran
    refused: list[str] = field(default_factory=list)  # why the user's function did not take a variation of it

    @property
    def hangs(self) -> bool:
        return any(found.kind == "hang" for found in self.mismatches)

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


def run_calls(pool: WorkerPool, source: Source, target: Target) -> list[CallResult]:
    results = pool.run(source, target)
    failure = results[-1].failure
    if failure and SELF_CHECK in failure.summary:
        reason = one_line(failure.summary.partition(SELF_CHECK)[2], 300)
        raise UnavailableError(f"it did not run as asked: {reason}")
    return results


def judge(source: Source, expected: Sequence[Expectation], results: list[CallResult]) -> Verdict:
    pairs = enumerate(zip(expected, results, strict=False))
    found = [mismatch for call, pair in pairs for mismatch in mismatches(*pair, call)]
    if not found or not found[-1].failure:
        return Verdict(found, None, results)
    earlier, last = found[:-1], Verdict.of_failure(source, results)
    # A limit that a later call meets does not excuse what an earlier one got wrong.
    return Verdict(earlier + last.mismatches, None if earlier else last.limit, results)


def badness(mismatch: Mismatch) -> int:
    """An error is better than a wrong result, which is better than a lost process."""
    return {"exception": 1, "crash": 3, "hang": 3}.get(mismatch.kind, 2)


def rivals_of(mismatch: Mismatch, other: Verdict) -> list[Mismatch]:
    """What `other` got wrong in the same place. A wrong value speaks for one output of one call; an error for its call
    and those that it kept from running; and a lost worker, which cannot say where it was, for all."""

    def covers(found: Mismatch) -> bool:
        if {found.kind, mismatch.kind} & {"crash", "hang"}:
            return True
        if found.failure:
            return found.call <= mismatch.call
        return found.call == mismatch.call and (not (found.name and mismatch.name) or found.name == mismatch.name)

    return list(filter(covers, other.mismatches))


def is_worse(mismatch: Mismatch, other: Verdict) -> bool:
    """What cannot run the case is no better."""
    return not other.limit and all(badness(found) < badness(mismatch) for found in rivals_of(mismatch, other))
