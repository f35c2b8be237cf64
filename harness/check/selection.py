"""The targets and the interpreters that the user asked for."""

import os
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from harness.backends import backends
from harness.backends.site import Target
from harness.backends.targets import all_targets, mode_of
from harness.worker.own_code import OwnCode
from oracles.errors import InputError


class Selection(NamedTuple):
    targets: list[Target]
    # Each group came from one `--target`, and at least one of it must run. With no `--target` there are none.
    groups: dict[str, list[Target]]

    def of_frameworks(self, frameworks: Collection[str]) -> "Selection":
        groups = {name: [t for t in group if t.framework in frameworks] for name, group in self.groups.items()}
        targets = [target for target in self.targets if target.framework in frameworks]
        return Selection(targets, {name: group for name, group in groups.items() if group})


def _matching(pattern: str) -> list[Target]:
    """A mode that is not run by default is taken only by a pattern that fits no other."""
    targets = [target for target in all_targets() if fnmatchcase(str(target), pattern)]
    return [target for target in targets if mode_of(target).default] or targets


def select_targets(patterns: Sequence[str]) -> Selection:
    groups = {pattern: _matching(pattern) for pattern in patterns}
    for pattern, group in groups.items():
        if not group:
            modes = "; ".join(f"{name} has {', '.join(backend.modes)}" for name, backend in backends().items())
            raise InputError(f"--target {pattern}: unknown target. Write framework:device:mode, or a glob ({modes})")
    chosen = {target for pattern in patterns or ["*"] for target in _matching(pattern)}
    return Selection([target for target in all_targets() if target in chosen], groups)


def narrowed_to_replacements(selection: Selection, own: OwnCode) -> Selection:
    """A kernel is the same in every mode, so without `--target` only the quickest run."""
    frameworks = {each.framework for each in own.replacements}
    if not frameworks:
        return selection
    for each in own.replacements:
        if all(target.framework != each.framework for target in selection.targets):
            raise InputError(f"--replace {each.function}: is a function of {each.framework}, which is not selected")
    targets, groups = selection.of_frameworks(frameworks)
    quickest = [mode.target for mode in map(mode_of, targets) if mode.quick_for_kernels or not mode.builds_on]
    return Selection(targets if groups else quickest, groups)


def parse_pythons(options: Sequence[str], flag: str = "--python") -> dict[str, str]:
    """`--python FRAMEWORK=PATH` options. A path is an interpreter, an environment, or a checkout with a `.venv`."""
    names = {alias: name for name, backend in backends().items() for alias in (name, backend.module)}
    pythons = {}
    for option in options:
        framework, _, given = option.partition("=")
        if framework not in names or not given:
            raise InputError(f"{flag} {option}: write FRAMEWORK=PATH, with one of {', '.join(backends())}")
        path = Path(given).expanduser().absolute()  # not resolved: a virtual environment's python is a link
        if path.is_dir():
            path = (path / ".venv" if (path / ".venv").is_dir() else path) / "bin" / "python"
        if not os.access(path, os.X_OK):
            raise InputError(f"{flag} {option}: {path} is not an executable file")
        pythons[names[framework]] = str(path)
    return pythons


def keeping_every_target(patterns: Iterable[str], narrowed: Selection) -> Selection:
    for pattern in set(patterns).difference(narrowed.groups):
        raise InputError(f"--target {pattern}: its framework has no function that --op or --replace names")
    return narrowed


def requiring_builds(selection: Selection, frameworks: Iterable[str]) -> Selection:
    """An environment that was named and lacks its framework is a mistake, as a `--target` that cannot run is."""
    groups = {f"{name}:*": targets for name in frameworks if (targets := selection.of_frameworks([name]).targets)}
    return selection._replace(groups=groups | selection.groups)
