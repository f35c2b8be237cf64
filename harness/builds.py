"""The builds that `compare` is given: an environment, or a release for which one is made."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from harness.backends import backends
from harness.backends.site import Target
from harness.bisect.environments import default_cache, package_of, python_with
from harness.bisect.index import Index, UnsatisfiableError
from harness.targets import parse_pythons
from oracles.errors import InputError


class Build(NamedTuple):
    """As the user named it: with its interpreter, or with the release to install."""

    name: str
    python: str = ""
    package: str = ""
    release: Version | None = None


def _release(text: str, option: str) -> tuple[str, Build]:
    package, _, version = (part.strip() for part in text.partition("=="))
    try:
        name, release = Requirement(package).name.lower(), Version(version)
    except (InvalidRequirement, InvalidVersion):
        raise InputError(f"{option} {text}: write one release, such as jax==0.6.2") from None
    for framework, backend in backends().items():
        if name in (framework, backend.module):
            return framework, Build(text, package=package if "[" in package else "", release=release)
        if name.replace("_", "-").startswith((f"{framework}-", f"{backend.module}-")):  # such as tf-nightly
            return framework, Build(text, package=package, release=release)
    raise InputError(f"{option} {text}: {name} is not one of {', '.join(each.module for each in backends().values())}")


def parse_builds(texts: Sequence[str], option: str) -> dict[str, Build]:
    builds: dict[str, Build] = {}
    for text in texts:
        if "==" in text:
            framework, build = _release(text, option)
        elif "=" in text:
            ((framework, python),) = parse_pythons([text], option).items()
            build = Build(text, python)
        else:
            raise InputError(f"{option} {text}: write FRAMEWORK=PATH or PACKAGE==VERSION")
        if builds.setdefault(framework, build) != build:
            raise InputError(f"{option} {text}: {framework} already has the build {builds[framework].name}")
    return builds


def python_of(build: Build, target: Target, say: Callable[[str], None]) -> str:
    """`target` decides between a package's CPU and GPU forms."""
    if build.release is None:
        return build.python
    package = build.package or package_of(target)
    say(f"preparing {package} {build.release} in {default_cache()}")
    try:
        return str(python_with(Index(), package, build.release, default_cache()))
    except UnsatisfiableError as error:
        raise InputError(f"{build.name}: cannot be installed: {error}") from None
