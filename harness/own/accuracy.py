"""Half-precision products and sums. Any order and width of summation is right by the reference, but the frameworks'
own kernels add in float32 and round once, so a stand-in that adds in half precision is not their equal."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from oracles.case import Call, Case
from oracles.dtypes import HALVES, PRECISION
from oracles.ops.gather import Index
from oracles.ops.glue import Broadcast, Reduce, Reshape, Transpose
from oracles.ops.matmul import Matmul, Tensordot
from oracles.reference import Estimate, Expectation, expectations


def _lone_sum(case: Case, hosts: Collection[str]) -> str | None:
    """The output of the program's only arithmetic, if that is the replaced function in half precision."""
    *before, last = case.program.steps
    if "reduce" in hosts:  # a product that is spelled with `sum` has rounded its terms first
        sums = isinstance(last, Reduce) and last.fn in ("sum", "mean")
    else:
        sums = isinstance(last, Matmul | Tensordot)
    if not (sums and last.out in case.program.outputs and case.typing.types[last.out].dtype in HALVES):
        return None
    return last.out if all(isinstance(step, Index | Transpose | Reshape | Broadcast) for step in before) else None


def _in_float32(case: Case) -> Case:
    halves = [name for name, type_ in case.program.inputs.items() if type_.dtype in HALVES]
    inputs = case.program.inputs | {name: case.program.inputs[name]._replace(dtype="float32") for name in halves}
    calls = [
        Call(call.contiguous().inputs | {name: call.array(name).astype(np.float32) for name in halves})
        for call in case.calls
    ]
    return Case(case.program.replace(inputs=inputs), tuple(calls))


def _tightened(loose: Estimate, wide: Estimate) -> Estimate:
    if loose.error is None:
        return loose
    precision = PRECISION[loose.dtype]
    with np.errstate(invalid="ignore"):
        tight = wide.errors() + precision.rounding * (np.abs(wide.value) + wide.errors()) + precision.underflow
    return Estimate(loose.dtype, loose.value, np.where(np.isinf(loose.error), np.inf, np.fmin(loose.error, tight)))


def with_wide_sums(case: Case, hosts: Collection[str], expected: Sequence[Expectation]) -> Sequence[Expectation]:
    if not (name := _lone_sum(case, hosts)):
        return expected
    return [
        replace(loose, outputs=loose.outputs | {name: _tightened(loose.outputs[name], wide.outputs[name])})
        for loose, wide in zip(expected, expectations(_in_float32(case)), strict=True)
    ]
