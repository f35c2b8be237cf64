"""When two programs count as one."""

import hashlib
from collections.abc import Sequence

from harness.backends.emit import Source
from oracles.ops.base import Op
from oracles.ops.transform import Transform
from oracles.program import Program, walk


def _digest(content: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(content).encode(), digest_size=8).digest())


def structure_digest(program: Program) -> int:
    """Equal for programs that differ only in names and data, the values of constants included."""
    numbers = {name: number for number, name in enumerate(program.inputs)}
    parts: list[object] = [tuple(program.inputs.values())]
    for step, _ in walk(program.steps):
        attributes = [value for name, value in vars(step).items() if name not in ("out", "args", "body", "values")]
        parts.append((attributes, [numbers[arg] for arg in step.args], step.out is None))
        for name in (*(step.body.params if isinstance(step, Transform) else ()), step.out):
            numbers[name or ""] = len(parts) * 100 + len(numbers)
    return _digest((parts, [numbers[name] for name in program.outputs]))


def spelled_digest(structure: int, source: Source) -> int:
    return _digest((structure, list(source.spelling_of.values())))


def sequence_digest(operations: Sequence[Op]) -> int:
    return _digest([step.op for step in operations])
