"""A selection of targets must keep all that the user asked for by name."""

from collections.abc import Iterable

from harness.targets import Selection
from oracles.errors import InputError


def keeping_every_target(patterns: Iterable[str], narrowed: Selection) -> Selection:
    for pattern in set(patterns).difference(narrowed.groups):
        raise InputError(f"--target {pattern}: its framework has no function that --op or --replace names")
    return narrowed


def requiring_builds(selection: Selection, frameworks: Iterable[str]) -> Selection:
    """An environment that was named and lacks its framework is a mistake, as a `--target` that cannot run is."""
    groups = {f"{name}:*": targets for name in frameworks if (targets := selection.of_frameworks([name]).targets)}
    return selection._replace(groups=groups | selection.groups)
