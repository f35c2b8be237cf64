"""Spread a drawn program over a mesh: its inputs, its outputs, and now and then a value between."""

from dataclasses import replace

from oracles.case import MESHES
from oracles.ops.base import Op
from oracles.ops.glue import Shard
from oracles.ops.transform import Backward
from oracles.tensor_type import Shape
from strategies.choices import Choices
from strategies.draft import Draft

_INPUT_PERCENT, _OUTPUT_PERCENT, _BETWEEN_PERCENT = 80, 45, 12
_SPLIT_PERCENT = 85  # otherwise that axis of the mesh holds copies


def choose_mesh(choose: Choices) -> Shape:
    return choose.pick((MESHES[0], *MESHES))


def sharded(draft: Draft, choose: Choices, mesh: Shape, uneven_percent: int = 100) -> Draft:
    """Later steps use the sharded copy. An input that was written in place is now an output.

    An axis that the mesh does not divide is split in `uneven_percent` of the draws, and otherwise left whole.
    """
    program, typing = draft.program, draft.blank.typing
    memory, steps, names = typing.memory, list[Op](), dict[str, str]()
    trained = {name for step in program.steps if isinstance(step, Backward) for name in (step.args[0], step.out)}

    def split(shape: Shape, parts: int) -> int | None:
        axes = [axis for axis, size in enumerate(shape) if size % parts == 0 or choose.chance(uneven_percent)]
        return choose.pick(axes) if axes else None

    def spread(name: str, percent: int) -> None:
        shape = typing.types[name].shape
        if shape and name not in trained and choose.chance(percent):
            axes = tuple(split(shape, parts) if choose.chance(_SPLIT_PERCENT) else None for parts in mesh)
            steps.append(Shard(out=f"s{len(steps)}", args=(names.get(name, name),), axes=axes))
            names[name] = steps[-1].out or ""

    for name in program.inputs:
        spread(name, _INPUT_PERCENT)
    for step in program.steps:
        steps.append(step.replace(args=tuple(names.get(name, name) for name in step.args)))
        # A copy would part a value from the writes to its memory.
        if step.out and step.op != "constant" and memory.written.isdisjoint(memory.roots[step.out]):
            spread(step.out, _OUTPUT_PERCENT if step.out in program.outputs else _BETWEEN_PERCENT)
    written = [name for name in program.inputs if name in memory.written and name in names]
    outputs = tuple(names.get(name, name) for name in (*program.outputs, *written))
    settings = draft.features.settings.replace(mesh=mesh, dynamic=False)
    features = replace(draft.features, settings=settings, layouts=False, later_calls="data")
    return replace(draft, program=program.replace(steps=tuple(steps), outputs=outputs), features=features)
