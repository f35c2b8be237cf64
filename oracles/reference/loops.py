"""The meaning of loops and branches.

A step that is skipped still runs, and its result is dropped: under vmap a framework does the same.
"""

import numpy as np

from oracles.ops.loops import Loop, Scan
from oracles.ops.transform import Transform
from oracles.reference.arithmetic import less, select
from oracles.reference.estimate import Estimate, exact, join, reshape
from oracles.reference.grouped import rearrange
from oracles.reference.rules import Args, Function


def _loop(op: Loop, args: Args, body: Function) -> Estimate:
    state, *fixed, until = args
    for number in op.indices:
        index = exact(until.dtype, number)
        following, goes_on = body([state, *fixed, index]), less(index, until)
        state = following if goes_on.value and goes_on.error is None else select(goes_on, following, state)
    return state


def _scan(op: Scan, args: Args, body: Function) -> Estimate:
    state, *fixed, rows = args
    direction, states = -1 if op.reverse else 1, []
    for number in range(rows.shape[0])[::direction]:
        row = rearrange(rows, lambda array, number=number: np.asarray(array[number, ...]))  # type: ignore[misc]
        state = body([state, *fixed, row])
        states.append(state)
    return reshape(join(states[::direction]), (len(states), *state.shape))


def carried(op: Transform, args: Args, body: Function) -> Estimate:
    if isinstance(op, Loop):
        return _loop(op, args, body)
    return _scan(op, args, body) if isinstance(op, Scan) else select(args[-1], body(args[:-1]), args[0])
