"""How a call lays its inputs out in memory: transposed, stepped, offset, repeated, or overlapping each other."""

import math
from random import Random

import numpy as np

from oracles.case import Call, View
from oracles.dtypes import Array
from oracles.errors import InvalidCaseError
from oracles.memory import Memory
from oracles.program import Program
from oracles.tensor_type import Shape
from oracles.validate import validate


def _dense_strides(shape: Shape, order: list[int], gap: int = 1) -> Shape:
    strides = [0] * len(shape)
    for axis in reversed(order):
        strides[axis] = gap
        gap *= max(shape[axis], 1)
    return tuple(strides)


def _strided(rng: Random, buffer: str, shape: Shape, may_repeat: bool) -> View:
    axes = list(range(len(shape)))
    form = rng.choice(("transposed", "stepped", "offset", "padded", "repeated" if may_repeat else "transposed"))
    if form == "transposed":
        rng.shuffle(axes)
    padded = tuple(size + (form == "padded") for size in shape)
    strides = _dense_strides(padded, axes, 2 if form == "stepped" else 1)
    if form == "repeated" and shape:
        flat = rng.choice(axes)
        strides = tuple(0 if axis == flat else stride for axis, stride in enumerate(strides))
    return View(buffer, shape, strides, rng.randint(1, 5) if form in ("offset", "padded") else 0)


def _overlapping(rng: Random, program: Program, free: list[str], written: set[str]) -> dict[str, View]:
    """Two inputs on one buffer, if the program allows it. Sharing matters most when one of them is written."""
    pairs = [(a, b) for a in free for b in free if a != b and program.inputs[a].dtype == program.inputs[b].dtype]
    pairs = [pair for pair in pairs if pair[0] in written] or pairs
    rng.shuffle(pairs)
    for pair in pairs[:3]:
        try:
            validate(program, dict.fromkeys(pair, "shared"))
        except InvalidCaseError:
            continue
        shapes = [program.inputs[name].shape for name in pair]
        shifts = [0, rng.choice((1, 0, math.prod(shapes[1][1:]), 2))]
        rng.shuffle(shifts)
        return {
            name: View("shared", shape, _dense_strides(shape, list(range(len(shape)))), shift)
            for name, shape, shift in zip(pair, shapes, shifts, strict=True)
        }
    return {}


def choose_views(rng: Random, program: Program, free: list[str], memory: Memory) -> dict[str, View]:
    """Views for some inputs. Only `free` inputs, which may hold any values, can repeat or overlap."""
    written = memory.written & program.inputs.keys()
    views = _overlapping(rng, program, free, written) if rng.random() < (0.7 if written else 0.3) else {}
    for name, type_ in program.inputs.items():
        if name not in views and name not in memory.needed_row_major and rng.random() < 0.4:
            views[name] = _strided(rng, f"{name}_base", type_.shape, name in free and name not in written)
    return views


def laid_out(arrays: dict[str, Array], views: dict[str, View]) -> Call:
    """A call that holds `arrays` in `views`. Where views overlap, the later one's values stay."""
    buffers: dict[str, Array] = {}
    for name, view in views.items():
        if view.buffer not in buffers:
            length = max(other.end() for other in views.values() if other.buffer == view.buffer)
            # The gaps hold a number that shows when a kernel reads or writes them.
            buffers[view.buffer] = np.full(length, 77).astype(arrays[name].dtype)
        buffers[view.buffer][view.positions()] = arrays[name]
    return Call({name: views.get(name, array) for name, array in arrays.items()}, buffers)
