"""One framework's gate on one night: find its last good build, compare, and store what follows."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from packaging.version import InvalidVersion, Version

from harness.backends.site import Target
from harness.bisect.environments import package_of
from harness.campaign.plan import Plan
from harness.given.builds import Build, compared, python_of
from harness.nightly import rules
from harness.nightly.identity import identified
from harness.nightly.state import Gate, StateFolder
from harness.worker.pool import UnavailableError
from oracles.errors import InputError
from reports.reading import framework_of
from reports.run import Run

Runner = Callable[[Plan, Path], Run]  # with this history


def _is_release(version: str, release: Version) -> bool:
    try:
        return Version(version).release == release.release
    except InvalidVersion:
        return False


def _require_the_releases(run: Run, old: Build, new: Build) -> None:
    """With the framework on PYTHONPATH, both environments import one build, which always agrees with itself."""
    for name in run.versions():
        for build, imported in ((old, run.targets[name].old_version), (new, run.targets[name].version)):
            if build.release and not _is_release(imported, build.release):
                raise UnavailableError(f"{build.name} imports {framework_of(name)} {imported}; is that on PYTHONPATH?")


@dataclass(frozen=True)
class GateRun:
    state: StateFolder
    plan: Plan  # of one framework
    new: Build
    old: Build | None  # where the user says that the last good build is
    say: Callable[[str], None]

    @property
    def target(self) -> Target:
        return self.plan.selection.targets[0]

    def _loaded(self) -> Gate:
        framework = self.target.framework
        if not (gate := self.state.load(framework)):
            raise UnavailableError(
                f"no last good build, since {self.state.file(framework)} is not there. If it was lost, restore it; "
                f"on the first night, name the build that you trust, as in --start {self.new.name}"
            )
        if not (history := self.state.history(framework)).exists():
            raise UnavailableError(
                f"{history} is lost, and with it the cases of earlier nights. Restore it, "
                f"or go on without them with --start {gate.last_good.name}"
            )
        return gate

    def _last_good(self, gate: Gate) -> Build:
        """No file may name code to run, so the state alone leads only to a release of the framework's own package."""
        good = gate.last_good
        if self.old:
            if identified(self.old, self.target).identity != good.identity:
                raise UnavailableError(
                    f"{self.old.name} does not hold what the last good build ({good.name}) held. Keep that build as "
                    "it is until another is green, or name another to trust with --start"
                )
            return self.old
        package, _, version = good.identity.partition("==")
        if package not in (package_of(self.target), self.new.package) or not version:
            raise UnavailableError(f"the last good build is {good.name}; say where that is now, with --old")
        try:
            return Build(good.name, package=package, release=Version(version))
        except InvalidVersion:
            raise InputError(f"{self.state.file(self.target.framework)}: last_good.identity: no release") from None

    def _installed(self, old: Build) -> Build:
        try:
            return old._replace(python=python_of(old, self.target, self.say))
        except InputError as error:
            raise UnavailableError(f"the last good build {error}. Name another to trust with --start") from None

    def run(self, runner: Runner) -> rules.Part:
        framework, name = self.target.framework, self.plan.out.name
        gate, new = self._loaded(), identified(self.new, self.target)
        unchanged = new.identity == gate.last_good.identity
        if unchanged and not gate.regressions:
            return rules.Part(name, rules.GREEN, f"{new.name} is the last good build, so there is nothing to compare.")
        old = self.new if unchanged else self._installed(self._last_good(gate))
        plan = compared(self.plan, {framework: old}, {framework: self.new}, self.say)
        run = runner(plan, self.state.history(framework))
        _require_the_releases(run, old, self.new)
        gate, part = rules.after_comparison(name, gate, new, run)
        self.state.save(framework, gate)
        part.folder = plan.out
        return part
