"""The builds that a command is given: an environment, or a release for which one is made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from harness.backends import backends
from harness.backends.site import Target
from harness.bisect.environments import default_cache, package_of, python_with
from harness.bisect.index import Index, UnsatisfiableError
from harness.campaign.plan import Plan
from harness.check.selection import parse_pythons
from oracles.errors import InputError
from reports.run import Builds


class Build(NamedTuple):
    """As the user named it: with its interpreter, with the release to install, or with neither for the newest."""

    name: str
    python: str = ""
    package: str = ""
    release: Version | None = None


def package_name(text: str) -> str:
    """Of a package with nothing but extras, such as jax[cuda13]. For any other text, nothing."""
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return ""
    return "" if requirement.specifier or requirement.url or requirement.marker else requirement.name.lower()


def _release(text: str, option: str) -> tuple[str, Build]:
    package, pinned, version = (part.strip() for part in text.partition("=="))
    try:
        name, release = package_name(package), Version(version) if pinned else None
    except InvalidVersion:
        name = ""
    if not name:
        raise InputError(f"{option} {text}: write one release, such as jax==0.6.2")
    for framework, backend in backends().items():
        if name in (framework, backend.package):
            return framework, Build(text, package=package if "[" in package else "", release=release)
        if name.replace("_", "-").startswith((f"{framework}-", f"{backend.package}-")):  # such as tf-nightly
            return framework, Build(text, package=package, release=release)
    raise InputError(f"{option} {text}: {name} is not one of {', '.join(each.package for each in backends().values())}")


def parse_builds(texts: Sequence[str], option: str, *, or_newest: bool = False) -> dict[str, Build]:
    builds: dict[str, Build] = {}
    for text in texts:
        if "==" in text or (or_newest and "=" not in text):
            framework, build = _release(text, option)
        elif "=" in text:
            ((framework, python),) = parse_pythons([text], option).items()
            build = Build(text, python)
        else:
            raise InputError(f"{option} {text}: write FRAMEWORK=PATH or PACKAGE==VERSION")
        if builds.setdefault(framework, build) != build:
            raise InputError(f"{option} {text}: {framework} already has the build {builds[framework].name}")
    return builds


def with_release(build: Build, target: Target) -> Build:
    """The newest for any Python. An older one that happens to install here would hide that it is out of date."""
    if build.python or build.release:
        return build
    package = build.package or package_of(target)
    if not (release := Index().newest(package, "")):
        raise InputError(f"the package index has no release of {package}")
    return build._replace(name=f"{package}=={release}", release=release)


def parse_interpreters(texts: Sequence[str], option: str = "--python") -> dict[str, str]:
    """By framework, of which each can have only one."""
    pythons: dict[str, str] = {}
    for text in texts:
        ((framework, python),) = parse_pythons([text], option).items()
        if pythons.setdefault(framework, python) != python:
            raise InputError(f"{option} {text}: {framework} already has the build {pythons[framework]}")
    return pythons


def python_of(build: Build, target: Target, say: Callable[[str], None]) -> str:
    """`target` decides between a package's CPU and GPU forms."""
    if build.python or build.release is None:
        return build.python
    package = build.package or package_of(target)
    say(f"preparing {package} {build.release} in {default_cache()}")
    try:
        return str(python_with(Index(), package, build.release, default_cache()))
    except UnsatisfiableError as error:
        raise InputError(f"{build.name}: cannot be installed: {error}") from None


def compared(plan: Plan, olds: Mapping[str, Build], news: Mapping[str, Build], say: Callable[[str], None]) -> Plan:
    """`plan` as a comparison, with the environments of both sides made."""
    # Of a framework's targets, the CPU's come first.
    targets = {target.framework: target for target in reversed(plan.selection.targets)}
    old_pythons, new_pythons = (
        {framework: python_of(builds[framework], target, say) for framework, target in targets.items()}
        for builds in (olds, news)
    )
    named = {name: Builds(old=olds[name].name, new=news[name].name) for name in sorted(targets)}
    workers = replace(plan.workers, pythons=new_pythons, old_pythons=old_pythons)
    return replace(plan, workers=workers, builds=named, fail_on="new")
