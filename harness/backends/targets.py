"""The targets that exist, and how their modes build on one another."""

from harness.backends import backends
from harness.backends.mode import Mode
from harness.backends.site import Target
from oracles.case import Case
from oracles.ops.glue import Shard
from oracles.program import walk


def all_targets() -> list[Target]:
    return [
        Target(framework, device, name)
        for device in ("cpu", "gpu")
        for framework, backend in backends().items()
        for name, mode in backend.modes.items()
        if device in backend.devices and device in mode.devices
    ]


def mode_of(target: Target) -> Mode:
    return backends()[target.framework].mode(target)


def target_names() -> list[str]:
    return list(map(str, all_targets()))


def parse_target(name: str) -> Target:
    return Target(*name.split(":"))


def simpler_modes(target: Target) -> list[Target]:
    """Those that it builds on, the simplest first."""
    below = target._replace(mode=mode_of(target).builds_on)
    return [*simpler_modes(below), below] if below.mode else []


def has_work_for(case: Case, target: Target) -> bool:
    return not mode_of(target).sharded or any(isinstance(step, Shard) for step, _ in walk(case.program.steps))


def known_flags() -> dict[str, str]:
    """The settings that a case may have beside the common ones, each with its meaning."""
    tables = (table for mode in map(mode_of, all_targets()) for table in (mode.backend.settings, mode.settings))
    return {name: meaning for table in tables for name, meaning in table.items()}


def compiler_of(target: Target) -> str:
    """Equal for the modes of two frameworks that share one. A mode that names none counts as its framework."""
    return mode_of(target).compiler or target.framework
