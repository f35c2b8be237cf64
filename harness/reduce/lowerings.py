"""Edits that put a plainer operation in another's place. Many operations reach one faulty function of a framework,
and only in this form do their cases look alike."""

from collections.abc import Iterator, Sequence

import numpy as np

from harness.reduce.cuts import Candidates, with_step
from harness.reduce.refit import fresh_names
from oracles.case import Case
from oracles.ops import glue
from oracles.ops.base import Op
from oracles.ops.gather import Gather, Read, Take
from oracles.ops.update import Put, Scatter, Segment, Write
from oracles.program import walk
from oracles.reference import Estimate, expectation
from oracles.reference.addressing import addressed_positions

_MOST_POSITIONS = 256


def writes_as_reads(case: Case) -> Candidates:
    """Some spellings of a write first read their region, and that read may be what is wrong."""
    for step, _ in walk(case.program.steps):
        if isinstance(step, Write) and step.out:
            yield with_step(case, step, step.as_read())


def _flat_forms(case: Case, step: Read | Write | Segment, seen: Sequence[Estimate]) -> Iterator[list[Op]]:
    names, result = fresh_names(case.program), case.typing.types[step.out or ""]
    flat, index, spread, values, done = (next(names) for _ in range(5))
    if isinstance(step, Segment):
        positions = addressed_positions(Take(), result.shape, seen[1:])
        start: Op = glue.Constant(
            out=flat, dtype=result.dtype, shape=(result.size,), values=(int(step.combine == "mul"),)
        )
    else:
        positions = addressed_positions(step, seen[0].shape, seen[1 : -1 if isinstance(step, Write) else None])
        start = glue.Reshape(out=flat, args=step.args[:1], shape=(seen[0].value.size,))
    if not 0 < positions.size <= _MOST_POSITIONS or np.min(positions) < 0:
        return
    before = [
        start,
        glue.Constant(out=index, dtype="int64", shape=(positions.size,), values=positions.ravel().tolist()),
    ]
    after = glue.Reshape(out=step.out, args=(done,), shape=result.shape)
    if isinstance(step, Read):
        yield [*before, Gather(out=done, args=(flat, index)), after]
        return
    source = step.args[0 if isinstance(step, Segment) else -1]
    before.append(glue.Broadcast(out=spread, args=(source,), shape=positions.shape))
    before.append(glue.Reshape(out=values, args=(spread,), shape=(positions.size,)))
    include_self = isinstance(step, Write) and step.include_self
    for kind in (Scatter,) if isinstance(step, Put) else (Scatter, Put):
        yield [
            *before,
            kind(out=done, args=(flat, index, values), combine=step.combine, include_self=include_self),
            after,
        ]


def flat_addressing(case: Case) -> Candidates:
    """Any read or write as a gather or scatter on one axis, at the positions that its first lane names."""
    first_args: dict[int, Sequence[Estimate]] = {}

    def observe(step: Op, args: Sequence[Estimate], result: Estimate) -> None:
        first_args.setdefault(id(step), args)

    expectation(case, case.calls[-1], observe)
    for step, _ in walk(case.program.steps):
        if isinstance(step, Read | Write | Segment) and step.out and id(step) in first_args:
            plain = isinstance(step, Gather | Scatter) or (isinstance(step, Read) and len(step.args) == 1)
            for steps in () if plain else _flat_forms(case, step, first_args[id(step)]):
                yield with_step(case, step, *steps)
