"""The targets that exist, and how their modes build on one another."""

from harness.backends import backends
from harness.backends.backend import Pace
from harness.backends.site import Target
from oracles.case import Case
from oracles.ops.glue import Shard
from oracles.program import walk


def all_targets() -> list[Target]:
    return [
        Target(name, device, mode)
        for device in ("cpu", "gpu")
        for name, backend in backends().items()
        for mode, pace in backend.paces.items()
        if device == "cpu" or not pace.beside
    ]


def pace_of(target: Target) -> Pace:
    return backends()[target.framework].paces[target.mode]


def target_names() -> list[str]:
    return list(map(str, all_targets()))


def parse_target(name: str) -> Target:
    return Target(*name.split(":"))


def simpler_modes(target: Target) -> list[Target]:
    """The simplest first."""
    modes = backends()[target.framework].modes
    beside = pace_of(target).beside
    count = modes.index(beside) + 1 if beside else modes.index(target.mode)
    return [target._replace(mode=mode) for mode in modes[:count]]


def has_work_for(case: Case, target: Target) -> bool:
    return not target.sharded or any(isinstance(step, Shard) for step, _ in walk(case.program.steps))
