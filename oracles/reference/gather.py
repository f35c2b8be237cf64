"""The meaning of reads."""

import numpy as np

from oracles.dtypes import Array
from oracles.ops.addressing import IndexTuples
from oracles.ops.gather import Read, Where
from oracles.reference.addressing import addressed_positions
from oracles.reference.arithmetic import select
from oracles.reference.estimate import Estimate, exact, join, reshape, zeros
from oracles.reference.grouped import any_one, read
from oracles.reference.rules import Args, rule


def _alternatives(op: Read, indices: Args) -> list[Args]:
    """Where ties leave the one index a choice, exact indices that between them have every candidate."""
    index = indices[0] if len(indices) == 1 and not isinstance(op, IndexTuples) else None
    if index is None or index.candidates is None or index.dtype == "bool":
        return [indices]
    listed = {place: candidates for place, candidates in np.ndenumerate(index.candidates) if candidates}
    if np.count_nonzero(index.errors()) > len(listed) or any(error for each in listed.values() for _, error in each):
        return [indices]
    arrays = [index.value.copy() for _ in range(max(map(len, listed.values()), default=1))]
    for place, candidates in listed.items():
        for array, (value, _) in zip(arrays, candidates, strict=False):
            array[place] = value
    return [[exact(index.dtype, array)] for array in arrays]


def _elements(op: Read, x: Estimate, positions: Array) -> Estimate:
    if getattr(op, "bounds", None) == "drop":  # position -1 finds the appended zero
        return read(join([x, zeros(x.dtype, (1,))]), positions % (x.value.size + 1))
    return read(x, positions)


@rule(Read)
def gathered(op: Read, args: Args) -> Estimate:
    x, *indices = args
    first, *others = (addressed_positions(op, x.shape, each) for each in _alternatives(op, indices))
    if not others:
        return _elements(op, x, first)
    choices = np.stack([first, *others]).reshape(len(others) + 1, -1)
    differs = choices != choices[0]
    differs[0] = True
    return reshape(any_one(_elements(op, x, choices[differs]), np.nonzero(differs)[1], first.size), first.shape)


@rule(Where)
def where(op: Where, args: Args) -> Estimate:
    return select(*args)
