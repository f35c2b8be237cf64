"""Run one case on one release."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from textwrap import shorten
from typing import NamedTuple

from packaging.version import Version

from harness.backends.site import Target
from harness.bisect.environments import python_with
from harness.bisect.index import Index, UnsatisfiableError
from harness.calls import trials as calls
from harness.calls.again import trials_of
from harness.calls.subject import Named
from harness.calls.workers import UsersCodeError, environment_of
from harness.check.probe import check_unprobed
from harness.triage.sameness import fails_alike_anywhere
from harness.worker.pool import UnavailableError, WorkerOptions, WorkerPool
from oracles.case import Case
from oracles.function_case import FunctionCase, StoredCase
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


def _require_release(
    pool: WorkerPool, target: Target, release: Version, environment: dict[str, str] | None = None
) -> None:
    try:
        imported = pool.facts(target, environment)["version"]
    except UnavailableError as error:
        raise NoVerdictError(f"it does not import: {error}") from None
    if Version(imported).release != release.release:
        raise NoVerdictError(f"its environment imports release {imported}; is that on PYTHONPATH?")


def _of_a_program(pool: WorkerPool, case: Case, target: Target) -> Mismatch | str:
    """What is wrong, or why there is no verdict. Nothing, if it passes."""
    verdict = check_unprobed(pool, case, target)
    return verdict.mismatches[0] if verdict.mismatches else verdict.limit.reason if verdict.limit else ""


def _of_a_call(trials: calls.Trials, case: FunctionCase, target: Target) -> Mismatch | str:
    judged = trials.run(case, target)
    wrong = judged.wrong
    return Mismatch(wrong.kind, 0, wrong.message, failure=wrong.failure) if wrong else judged.refusal


@dataclass(frozen=True)
class Trials:
    case: StoredCase
    package: str
    index: Index
    cache: Path
    workers: WorkerOptions
    attempts: int  # a flaky case passes only if it passes this often
    named: Named | None = None  # for a case of `check`
    referee: Version | None = None  # the release whose eager result is expected, if not each one's own

    def _pythons(self, release: Version | None, framework: str) -> dict[str, str]:
        try:
            return {framework: str(python_with(self.index, self.package, release, self.cache))} if release else {}
        except UnsatisfiableError as error:
            raise NoVerdictError(f"it does not install: {error}") from None

    def first_failing(self, release: Version, targets: Sequence[Target]) -> Failing | None:
        """The first of `targets`, all of one framework, on which the case fails. None if it passes."""
        first, case = targets[0], self.case
        pythons, old = (self._pythons(each, first.framework) for each in (release, self.referee))
        options = replace(self.workers, pythons=pythons, old_pythons={} if old == pythons else old)
        if isinstance(case, Case):
            with WorkerPool(options) as pool:
                _require_release(pool, first, release)
                return self._run(partial(_of_a_program, pool, case), targets)
        assert self.named
        try:
            with trials_of(self.named, options, [first.framework]) as trials:
                _require_release(trials.workers.pool, first, release, environment_of(first))
                return self._run(partial(_of_a_call, trials, case), targets)
        except UsersCodeError as error:
            heading, *trace = str(error).splitlines()
            raise NoVerdictError(" ".join([heading, *trace[-1:]])) from None

    def _run(self, run: Callable[[Target], Mismatch | str], targets: Sequence[Target]) -> Failing | None:
        refusals = {}
        for target in [target for target in targets for _ in range(self.attempts)]:
            try:
                outcome = run(target)
            except UnavailableError as error:
                raise NoVerdictError(str(error)) from None
            if isinstance(outcome, Mismatch):
                return Failing(target, outcome)
            if outcome:
                refusals[target] = outcome
        if len(refusals) == len(targets):
            raise NoVerdictError(f"it does not support the case: {refusals[targets[0]]}")
        return None
