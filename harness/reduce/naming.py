"""Names that a person would choose, for a reduced case."""

import itertools
from collections.abc import Iterator

from oracles.case import Case
from oracles.ops.transform import Transform
from oracles.program import index_inputs, walk
from oracles.rewrite import renamed


def _series(letters: str, stem: str) -> Iterator[str]:
    return itertools.chain(letters, (f"{stem}{number}" for number in itertools.count(1)))


def with_tidy_names(case: Case) -> Case:
    data, indices, masks = _series("xyzw", "x"), _series("ijk", "i"), _series("m", "m")
    params, values, buffers = _series("abcde", "a"), _series("", "v"), _series("", "buffer")
    index_names = index_inputs(case.program)
    names = {
        name: next(indices if name in index_names else masks if type_.dtype == "bool" else data)
        for name, type_ in case.program.inputs.items()
    }
    for step, _ in walk(case.program.steps):
        if isinstance(step, Transform):
            names |= dict(zip(step.body.params, params, strict=False))
        if step.out:
            names[step.out] = next(values)
    names |= dict(zip(dict.fromkeys(name for call in case.calls for name in call.buffers), buffers, strict=False))
    return renamed(case, names.__getitem__)
