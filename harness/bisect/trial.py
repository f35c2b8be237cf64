"""Run one case on one release."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from textwrap import shorten
from typing import NamedTuple

from packaging.version import Version

from harness.backends.site import Target
from harness.bisect.environments import python_with
from harness.bisect.index import Index, UnsatisfiableError
from harness.check.probe import check_unprobed
from harness.triage.sameness import fails_alike_anywhere
from harness.worker.pool import UnavailableError, WorkerOptions, WorkerPool
from oracles.case import Case
from oracles.verdict import Mismatch


class NoVerdictError(UnavailableError):
    """The release does not install, does not import, or cannot run the case."""


class Failing(NamedTuple):
    target: Target
    mismatch: Mismatch

    def resembles(self, other: "Failing") -> bool:
        return fails_alike_anywhere(self.mismatch, other.mismatch)

    def __str__(self) -> str:
        return f"{self.mismatch.kind}: {shorten(self.mismatch.message, 300)}"


@dataclass(frozen=True)
class Trials:
    case: Case
    package: str
    index: Index
    cache: Path
    workers: WorkerOptions
    attempts: int  # a flaky case passes only if it passes this often

    def first_failing(self, release: Version, targets: Sequence[Target]) -> Failing | None:
        """The first of `targets`, all of one framework, on which the case fails. None if it passes."""
        try:
            python = python_with(self.index, self.package, release, self.cache)
        except UnsatisfiableError as error:
            raise NoVerdictError(f"it does not install: {error}") from None
        with WorkerPool(replace(self.workers, pythons={targets[0].framework: str(python)})) as pool:
            try:
                imported = pool.facts(targets[0])["version"]
            except UnavailableError as error:
                raise NoVerdictError(f"it does not import: {error}") from None
            if Version(imported).release != release.release:
                raise NoVerdictError(f"its environment imports release {imported}; is that on PYTHONPATH?")
            return self._run(pool, targets)

    def _run(self, pool: WorkerPool, targets: Sequence[Target]) -> Failing | None:
        refusals = {}
        for target in [target for target in targets for _ in range(self.attempts)]:
            try:
                verdict = check_unprobed(pool, self.case, target)
            except UnavailableError as error:
                raise NoVerdictError(str(error)) from None
            if verdict.mismatches:
                return Failing(target, verdict.mismatches[0])
            if verdict.limit:
                refusals[target] = verdict.limit.reason
        if len(refusals) == len(targets):
            raise NoVerdictError(f"it does not support the case: {refusals[targets[0]]}")
        return None
