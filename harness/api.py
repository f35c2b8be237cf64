"""The public Python API. Every other module is private, and may change in any release."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from harness.backends.site import Target
from harness.backends.targets import parse_target, target_names
from harness.calls.subject import Named
from harness.campaign.one_function import Tested, check_until_wrong, explore_until_wrong, importable
from harness.check.probe import check_unprobed, locate, probe
from harness.check.selection import select_targets
from harness.explore.focus import parse_focus
from harness.given.builds import parse_interpreters
from harness.given.case_folder import load_checked_case
from harness.worker.own_code import OwnCode, replacement
from harness.worker.pool import UnavailableError, WorkerOptions, WorkerPool
from oracles import case_file
from oracles.case import Case
from oracles.errors import InputError
from oracles.listing import listing
from oracles.verdict import Kind
from strategies.programs import cases

__all__ = [
    "Case",
    "Checker",
    "InputError",
    "Result",
    "Tested",
    "UnavailableError",
    "assert_matches",
    "assert_replaces",
    "cases",
    "load_case",
    "save_case",
]


def load_case(path: str | os.PathLike[str]) -> Case:
    return load_checked_case(Path(path).expanduser())


def save_case(case: Case, path: str | os.PathLike[str]) -> None:
    case_file.save_case(case, Path(path).expanduser())


@dataclass(frozen=True)
class Result:
    target: str
    outcome: Literal["agrees", "mismatch", "unsupported"]
    kind: Kind | None = None  # of the first mismatch
    message: str = ""  # what differs, or why the target does not support the case

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.target, self.kind or self.outcome, self.message)))


def _target(name: str) -> Target:
    if name not in target_names():
        raise InputError(f"{name}: unknown target; choose from {', '.join(target_names())}")
    return parse_target(name)


class Checker:
    """Runs cases in worker processes, which start when first needed and last until it is closed."""

    def __init__(self, *, pythons: Mapping[str, str | os.PathLike[str]] | None = None) -> None:
        """`pythons` gives, by framework, the interpreter of another environment whose build is to be tested."""
        interpreters = parse_interpreters([f"{name}={path}" for name, path in (pythons or {}).items()], "pythons")
        self._pool = WorkerPool(WorkerOptions(interpreters))
        self._asserted: dict[str, Result] = {}  # by target: one with a verdict, if there has been any

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        if raised:  # which says more
            self._asserted.clear()
        self.close()

    def close(self) -> None:
        """Raises UnavailableError if a target supported none of the cases that `assert_agrees` gave it."""
        self._pool.close()
        unchecked = [str(result) for result in self._asserted.values() if result.outcome == "unsupported"]
        self._asserted.clear()
        if unchecked:
            raise UnavailableError(f"assert_agrees checked no case on {'; '.join(unchecked)}")

    def available(self, *globs: str) -> list[str]:
        """The targets whose framework imports and sees its device: those that match a glob, or all."""
        return [str(t) for t in select_targets(globs).targets if locate(self._pool, t).report.status == "ran"]

    def version(self, target: str) -> str:
        """The release of the target's framework. Raises UnavailableError, with the reason, if it cannot run."""
        report = locate(self._pool, _target(target)).report
        if report.status != "ran":
            raise UnavailableError(f"{target}: {report.reason}")
        return report.version

    def check(self, case: Case, target: str) -> Result:
        """Compare one target with the reference. Raises UnavailableError if the target cannot run."""
        self.version(target)
        verdict = check_unprobed(self._pool, case, parse_target(target))
        if verdict.limit:
            return Result(target, "unsupported", message=verdict.limit.reason)
        if not verdict.mismatches:
            return Result(target, "agrees")
        first = verdict.mismatches[0]
        return Result(target, "mismatch", first.kind, first.message)

    def assert_agrees(self, case: Case, target: str, *others: str) -> list[Result]:
        """Raise AssertionError, with the program, if a target differs. See `close` for one that lacks support."""
        __tracebackhide__ = True
        results = [self.check(case, name) for name in (target, *others)]
        for result in results:
            if result.outcome != "unsupported" or result.target not in self._asserted:
                self._asserted[result.target] = result
        if wrong := [str(result) for result in results if result.outcome == "mismatch"]:
            raise AssertionError("\n".join([*wrong, "", listing(case)]))
        return results


def assert_matches(
    function: Callable[..., object] | str,
    inputs: Callable[..., object] | str,
    *,
    reference: Callable[..., object] | str | None = None,
    target: str | None = None,
    dtypes: Sequence[str] = (),
    calls: int | None = None,
    seed: int = 0,
    setup: Callable[[], object] | str | None = None,
) -> Tested:
    """Raise AssertionError, with a reproducer, unless `function` agrees with `reference` on what `inputs` makes.

    Without a reference, its compiled forms must agree with its eager result.
    """
    __tracebackhide__ = True
    if calls is not None and calls < 1:
        raise InputError(f"calls={calls}: with none, nothing would be checked")
    compared = None if reference is None else importable(reference, "the reference")
    named = Named(importable(function, "the function"), importable(inputs, "the maker"), compared)
    workers = WorkerOptions(own=OwnCode((), (importable(setup, "setup"),) if setup else ()))
    chosen = [dtypes] if isinstance(dtypes, str) else dtypes
    return check_until_wrong(named, [target] if target else [], chosen, calls, seed, workers)


def assert_replaces(
    function: str,
    own: Callable[..., object] | str,
    *,
    target: str | None = None,
    dtypes: Sequence[str] = (),
    programs: int = 500,
    seed: int = 0,
    setup: Callable[[], object] | str | None = None,
) -> Tested:
    """Raise AssertionError, with a reduced reproducer, unless `own` can stand in for a framework's `function`."""
    __tracebackhide__ = True
    replaced = replacement(function, importable(own, "the function"))
    code = OwnCode((replaced,), (importable(setup, "setup"),) if setup else ())
    chosen = _target(target or f"{replaced.framework}:cpu:eager")
    if chosen.framework != replaced.framework:
        raise InputError(f"{function} is a function of {replaced.framework}, so it does not run on {chosen}")
    if programs < 1:
        raise InputError(f"programs={programs}: with none, nothing would be checked")
    foci = parse_focus((), [dtypes] if isinstance(dtypes, str) else dtypes, [chosen.framework], code)[chosen.framework]
    with WorkerPool(WorkerOptions(own=code)) as pool:
        report, _, bad_input = probe(pool, chosen)
        if bad_input:
            raise InputError(bad_input)
        if report.status != "ran":
            raise UnavailableError(f"{chosen}: {report.reason}")
        return explore_until_wrong(pool, chosen, foci, programs, seed)
