"""`tensorparity bisect`."""

import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from packaging.version import InvalidVersion, Version
from rich.console import Console

from harness.backends.site import Target
from harness.bisect.environments import default_cache, package_of
from harness.bisect.index import Index
from harness.bisect.search import Boundary, find_boundary
from harness.bisect.trial import Failing, NoVerdictError, Trials
from harness.calls.workers import eager_target
from harness.check.selection import select_targets
from harness.commands import options
from harness.commands.saved import Saved, load_one
from harness.given.builds import package_name
from harness.worker.own_code import parse_own
from harness.worker.pool import UnavailableError
from oracles.errors import InputError
from reports.escaping import one_line

_FLAKY_ATTEMPTS = 20


def _release(text: str, option: str) -> Version:
    try:
        return Version(Version(text).public)
    except InvalidVersion:
        raise InputError(f"{option} {text}: write a release, such as 2.5.1") from None


def _candidates(
    saved: Saved, patterns: Sequence[str], package: str | None, index: Index, ends: Sequence[Version]
) -> list[Target]:
    """Targets of one framework and device. A bare case names no framework, so the two releases must tell."""
    recorded = saved.recorded_targets()
    asked = select_targets(patterns or list(map(str, recorded)))
    # For a finding on jax:cpu:jit, `--target 'jax:*'` means that target alone.
    narrowed = ([each for each in recorded if each in group] or group for group in asked.groups.values())
    selected = list(dict.fromkeys(target for group in narrowed for target in group)) or asked.targets
    groups: dict[str, list[Target]] = {}
    for target in selected:
        if target.device == selected[0].device:
            groups.setdefault(target.framework, []).append(target)
    packages = {framework: package or package_of(targets[0]) for framework, targets in groups.items()}
    lacking = {name: [end for end in ends if not index.newest(name, f"=={end}")] for name in packages.values()}
    fitting = [framework for framework, name in packages.items() if not lacking[name]]
    if not fitting:
        missing = "; ".join(f"{name} {' or '.join(map(str, absent))}" for name, absent in lacking.items())
        raise InputError(f"the package index, for Python {platform.python_version()}, has no {missing}")
    if len(fitting) > 1:
        raise InputError(f"these could be releases of {' or '.join(fitting)}; choose with --target")
    chosen = groups[fitting[0]]
    for pattern in patterns:
        if set(chosen).isdisjoint(asked.groups[pattern]):
            raise InputError(f"--target {pattern}: a bisection has one framework and device, here those of {chosen[0]}")
    return chosen


def _try_end(trials: Trials, release: Version, targets: Sequence[Target]) -> Failing | None:
    try:
        return trials.first_failing(release, targets)
    except NoVerdictError as error:
        raise UnavailableError(f"cannot start from {trials.package} {release}: {error}") from None


def _check_ends(trials: Trials, good: Version, bad: Version, targets: Sequence[Target]) -> Failing:
    if not (failing := _try_end(trials, bad, targets)):
        raise InputError(f"--bad {bad}: the case shows no mismatch there on {', '.join(map(str, targets))}")
    if also := _try_end(trials, good, [failing.target]):
        raise InputError(f"--good {good}: the case fails there too, on {also.target}: {also}")
    return failing


def _is_bad(console: Console, trials: Trials, release: Version, wanted: Failing) -> bool | None:
    try:
        failing = trials.first_failing(release, [wanted.target])
        if failing and not failing.resembles(wanted):
            raise NoVerdictError(f"it fails differently: {failing}")
    except NoVerdictError as error:
        console.print(f"{release}: skipped, {one_line(str(error))}", style="yellow", soft_wrap=True)
        return None
    console.print(f"{release}: {'bad' if failing else 'good'}")
    return failing is not None


def _answer(package: str, boundary: Boundary, fixed: bool) -> str:
    first, last = ("fixed", "bad") if fixed else ("bad", "good")
    suspects = ", ".join(map(str, (*boundary.skipped, boundary.after)))
    named = f"one of {package} {suspects}" if boundary.skipped else f"{package} {suspects}"
    return f"first {first} release: {named} (last {last}: {boundary.before})"


def bisect(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A case file or a finding folder.")],
    good: Annotated[str, typer.Option(metavar="VERSION", help="A release on which the case passes.")],
    bad: Annotated[str, typer.Option(metavar="VERSION", help="An earlier or later one on which it fails.")],
    target: options.Targets = None,
    package: Annotated[str | None, typer.Option(metavar="NAME", help="What to install, such as jax[cuda13].")] = None,
    cache: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: ~/.cache/tensorparity/releases.")] = None,
    timeout: options.Timeout = None,
    replace: options.Replaces = None,
    setup: options.Setups = None,
    function: options.Function = None,
    inputs: options.Inputs = None,
    reference: options.Reference = None,
) -> None:
    """Find the first release of a framework on which a case fails, or the first on which it is fixed."""
    saved, passes, fails = load_one(path), _release(good, "--good"), _release(bad, "--bad")
    if passes == fails:
        raise InputError(f"--good and --bad are both {passes}")
    if package is not None and not package_name(package):
        raise InputError(f"--package {package}: write a name with no release, such as jax[cuda13]")
    own, named = parse_own(replace or (), setup or ()), options.parse_named(function, inputs, reference)
    saved.require(own, named)
    workers, index, console = options.worker_options(None, timeout, own), Index(), options.console()
    ends, fixed = sorted((passes, fails)), passes > fails
    targets = _candidates(saved, target or (), package, index, ends)
    package, cache = package or package_of(targets[0]), cache or default_cache()
    evidence = saved.recorded.finding.by_target.values() if saved.recorded else ()
    flaky = any(seen.flaky for seen in evidence)
    # An upgrade may change the eager result too, so the good release's is then expected of every other.
    is_relative = saved.is_judged_by_the_old_build or any(each == eager_target(each.framework) for each in targets)
    referee = passes if named and not named.reference and is_relative else None
    trials = Trials(saved.case, package, index, cache, workers, _FLAKY_ATTEMPTS if flaky else 1, named, referee)
    releases = index.releases(package, *ends)
    console.print(f"{len(releases)} releases of {package}; their environments go in {cache}", soft_wrap=True)
    wanted = _check_ends(trials, passes, fails, targets)
    console.print(f"{fails}: bad on {wanted.target}, {one_line(str(wanted))}\n{passes}: good", soft_wrap=True)

    def has_changed(release: Version) -> bool | None:
        is_bad = _is_bad(console, trials, release, wanted)
        return None if is_bad is None else is_bad != fixed

    console.print(_answer(package, find_boundary(releases, has_changed), fixed), style="bold", soft_wrap=True)
