"""Traits: the words that say what is special about a step or a case. Signatures and known issues are made of them."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from oracles.case import Case
from oracles.dtypes import COMPLEXES, HALVES, INEXACT, INTEGERS
from oracles.ops import OPERATIONS, glue
from oracles.ops.addressing import Addressed, IndexTuples, Keyed
from oracles.ops.attention import Attention
from oracles.ops.base import Op
from oracles.ops.keys import Part, parse_slice, place_key
from oracles.ops.layout import Pad
from oracles.ops.matmul import Addmm, Einsum, Matmul
from oracles.ops.order import Arange, ArgReduce, Cumulative, Searchsorted, Sorting
from oracles.ops.transform import Derivative, Transform, Vmap
from oracles.ops.update import Segment, Write
from oracles.program import derivatives_in, walk
from oracles.reference import Estimate, expectation
from oracles.reference.addressing import addressed_positions
from oracles.tensor_type import Shape, TensorType

STEP_TRAITS = {
    "gather-family": "a read",
    "update-family": "a write",
    "matmul-family": "a contraction",
    "order-family": "a sort, a search, a running sum or product, or `arange`",
    "layout-family": "padding, a repeat, a diagonal, windows, strides, a bag or a span",
    "attention-family": "softmax or attention",
    "loop-family": "a loop, a scan or a branch",
    "training-family": "a backward pass that runs after the program",
    "derivative": "grad, vjp, jvp, jacobian or backward",
    "forward": "a forward-mode derivative",
    "reverse": "a reverse-mode derivative",
    "in-vmap": "inside a vmap",
    "in-forward": "inside a forward-mode derivative",
    "in-reverse": "inside a reverse-mode derivative",
    "uneven": "a `shard` whose parts differ in size",
    "second-order": "a derivative inside another",
    "in-loop": "inside a loop, a scan or a branch",
    "in-place": "writes in place",
    "view": "a reshape, a window, strides or `detach` that must be a view",
    "disjoint": "a write in place whose values view the same memory, uncopied",
    "wide": "a sum in half precision that must not stall",
    "stepped": "a loop or sliding windows with a step above 1",
    "top-k": "a sort that keeps only its first elements",
    "descending": "a sort from the largest, or a scan or running sum from the end",
    "converts": "a running sum or product with a `dtype`",
    "masked": "attention with a mask, or causal",
    "over-queries": "attention whose softmax runs along the queries",
    "of-bool": "an ordering or a running sum of booleans",
    "self-source": "the values are computed from the tensor that they are written to",
    "no-self": "`include_self` is false",
    "hinted": "`unique` or `sorted` is set",
    "negative-axis": "an axis counts from the end",
    "batch-dims": "`batch_dims` is above 0",
    "depth-0": "index tuples of length 0",
    "indexed": "it reads or writes through an index array",
    "moves-axes": "the key's arrays, masks, integers and booleans stand apart, or after an axis that is kept",
    "mask": "a mask in the key",
    "array": "an index array in the key",
    "flag": "a boolean in the key",
    "int": "an integer in the key",
    "backwards": "a slice with a negative step",
    "transposed": "a matmul with a transpose flag",
    "conjugated": "a matmul that conjugates what it transposes",
    "vectors": "a contraction of two vectors",
    "diagonal": "an einsum that repeats a label in one term, or the operation of this name",
    "unscaled": "`alpha` or `beta` is 0",
    "out-axis": "a vmap whose `out_axis` is not 0",
    "ignores-lanes": "a vmap whose result does not depend on the lane",
    "of-broadcast": "an argument is a broadcast",
    "of-selection": "an argument is computed from a selection by mask",
    "scalar": "a write to a tensor of rank 0",
    "no-lanes": "a vmap over no lanes",
    "empty": "an argument or the result has no elements",
    "long": "an axis of 7 or more",
    "longer": "an axis of 128 or more",
    "huge": "an axis of 4096 or more",
    "duplicates": "the data names an element twice",
    "negative-index": "the data has a negative index",
    "non-finite": "the data has NaN or infinity",
    "nan": "the data has NaN",
    "infinite": "the data has infinity, and no NaN",
}
CASE_TRAITS = {
    "threads": "more than one thread",
    "dynamic": "compiled for unknown sizes",
    "grid": "a mesh of two axes",
    "strided": "an input is a view of a buffer",
    "shared": "two inputs share a buffer",
    "later-call": "more than one call",
    "resized": "the calls differ in size",
}
# A reducer cannot always tell whether these are needed.
INCIDENTAL = frozenset(("duplicates", "negative-index", "moves-axes", "vectors", "scalar", "uneven"))
_VALUED = re.compile(r"(fn|combine|bounds|padding|mistake|spelling|calls|dtype|index)=[\w.]+")
_DTYPE_CLASSES = {
    dtype: name for name, group in (("integer", INTEGERS), ("half", HALVES), ("complex", COMPLEXES)) for dtype in group
}
_LENGTHS = {"long": 7, "longer": 128, "huge": 4096}


def is_step_trait(word: str) -> bool:
    return word in STEP_TRAITS or word in OPERATIONS or bool(_VALUED.fullmatch(word))


def _direction(op: Transform) -> str:
    if isinstance(op, Vmap):
        return "vmap"
    if not isinstance(op, Derivative):
        return "loop"
    return "forward" if op.is_forward else "reverse"


def _index_places(step: Op) -> slice:
    if isinstance(step, Addressed | Segment):
        return slice(1, -1 if isinstance(step, Write) else None)
    return slice(0, 0)


def attribute_traits(step: Op) -> Iterator[str]:
    fields = vars(step)
    for name, usual in (("fn", None), ("combine", None), ("mistake", None), ("bounds", "inside")):
        if fields.get(name, usual) != usual:
            # Data that shows a bug in one seldom shows it in the other, so a reducer cannot tell them apart.
            yield f"{name}={'minmax' if fields[name] in ('min', 'max') else fields[name]}"
    axes = [fields.get("axis"), fields.get("out_axis")]
    axes += [axis for name in ("axes", "axes_a", "axes_b", "in_axes") for axis in fields.get(name) or ()]
    flags = {
        "negative-axis": any(axis is not None and axis < 0 for axis in axes),
        "in-place": step.out is None,
        **{flag: fields.get(flag) for flag in ("view", "disjoint", "wide")},
        "no-self": not fields.get("include_self", True),
        "hinted": fields.get("unique") or fields.get("sorted"),
        "batch-dims": fields.get("batch_dims"),
        "out-axis": fields.get("out_axis"),
        "transposed": isinstance(step, Matmul) and (step.transpose_a or step.transpose_b),
        "conjugated": fields.get("conjugate"),
        "unscaled": isinstance(step, Addmm) and 0 in (step.alpha, step.beta),
        "diagonal": isinstance(step, Einsum) and re.search(r"([a-z])[a-z.]*\1", step.equation),
        "stepped": fields.get("step", 1) > 1,
        "top-k": isinstance(step, Sorting) and step.count is not None,
        "descending": fields.get("descending") or fields.get("reverse"),
        "converts": isinstance(step, Cumulative) and step.dtype,
        "masked": isinstance(step, Attention) and (step.causal or len(step.args) > 4),
        "over-queries": fields.get("over_queries"),
    }
    if isinstance(step, Pad) and step.mode != "constant":
        yield f"padding={step.mode}"
    yield from (name for name, present in flags.items() if present)
    if step.family and not isinstance(step, Vmap):
        yield f"{step.family}-family"
    if isinstance(step, Derivative):
        yield from ("derivative", _direction(step))


def _advanced_parts_lead(parts: Sequence[Part]) -> bool:
    advanced = [part.kind in ("mask", "array", "flag", "int") for part in parts]
    return advanced == sorted(advanced, reverse=True)


def _type_traits(step: Op, args: Sequence[TensorType], result: TensorType) -> Iterator[str]:
    indices = args[_index_places(step)]
    # What gives indices is known by the dtype that it compares.
    dtype = args[0].dtype if isinstance(step, ArgReduce | Sorting | Searchsorted) else result.dtype
    if not isinstance(step, Vmap | Arange) and dtype != "float32":
        yield f"dtype={_DTYPE_CLASSES.get(dtype, dtype)}"
    for index in indices:
        if index.dtype not in ("int64", "bool"):
            yield "index=int32" if index.dtype == "int32" else "index=narrow"
    sizes = {size for type_ in (*args, result) for size in type_.shape}
    if 0 in sizes:
        yield "depth-0" if isinstance(step, IndexTuples) and not indices[0].shape[-1] else "empty"
    yield from (name for name, least in _LENGTHS.items() if max(sizes, default=0) >= least)
    flags = {
        "indexed": any(index.dtype != "bool" for index in indices),
        "vectors": step.family == "matmul" and all(arg.rank == 1 for arg in args[-2:]),
        "scalar": step.family == "update" and not args[0].rank,
        "of-bool": step.family == "order" and any(arg.dtype == "bool" for arg in args),
        "no-lanes": isinstance(step, Vmap) and not step.lanes(args),
    }
    yield from (name for name, present in flags.items() if present)
    if isinstance(step, Keyed):
        parts = place_key(step.key, args[0].rank, indices)
        if (indices or any(part.kind == "flag" for part in parts)) and not _advanced_parts_lead(parts):
            yield "moves-axes"
        for part in parts:
            if part.kind in ("mask", "array", "flag", "int"):
                yield part.kind
            elif part.kind == "slice" and (parse_slice(str(part.item)).step or 1) < 0:
                yield "backwards"


def _is_uneven(step: glue.Shard, x: TensorType, mesh: Shape) -> bool:
    placements = step.placements(mesh)
    return any(size % math.prod(n for own, n in placements if own == axis) for axis, size in enumerate(x.shape))


def _ancestry(steps: Sequence[Op]) -> dict[str, set[str]]:
    """For each value, the values that it is computed from, itself included."""
    sources: dict[str, set[str]] = defaultdict(set)

    def visit(block: Sequence[Op]) -> None:
        for step in block:
            if isinstance(step, Transform):
                for param, arg in zip(step.body.params, step.args, strict=False):
                    sources[param] = {param, arg} | sources[arg]
                visit(step.body.steps)
            if step.out:
                sources[step.out] = {step.out, *step.args}.union(*(sources[arg] for arg in step.args))

    visit(steps)
    return sources


def _wiring_traits(step: Op, sources: Mapping[str, set[str]], broadcasts: set[str], selections: set[str]) -> set[str]:
    def lineage(name: str) -> set[str]:
        return sources.get(name, set()) | {name}

    flags = {
        "of-broadcast": not broadcasts.isdisjoint(step.args),
        "of-selection": any(not selections.isdisjoint(lineage(arg)) for arg in step.args),
        "self-source": isinstance(step, Write) and step.args[0] in lineage(step.args[-1]),
    }
    if isinstance(step, Vmap):
        mapped = {param for param, axis in zip(step.body.params, step.in_axes, strict=True) if axis is not None}
        flags["ignores-lanes"] = mapped.isdisjoint(lineage(step.body.result))
    return {name for name, present in flags.items() if present}


def _data_traits(case: Case) -> dict[int, set[str]]:
    found: dict[int, set[str]] = defaultdict(set)

    def observe(step: Op, args: Sequence[Estimate], result: Estimate) -> None:
        traits, indices = found[id(step)], args[_index_places(step)]
        if any(x.dtype in INEXACT and not np.isfinite(x.value).all() for x in args):
            nan = any(x.dtype in INEXACT and np.isnan(x.value).any() for x in args)
            traits.update(("non-finite", "nan" if nan else "infinite"))
        if any(index.dtype != "bool" and (index.value < 0).any() for index in indices):
            traits.add("negative-index")
        if indices and isinstance(step, Write | Segment):
            named = addressed_positions(step, args[0].shape, indices) if isinstance(step, Write) else indices[0].value
            if np.unique(named).size < named.size:
                traits.add("duplicates")

    expectation(case, case.calls[-1], observe)
    return found


def step_traits(case: Case, with_data: bool = True) -> list[tuple[Op, set[str]]]:
    """Each step but the constants, with its traits. Those of the data are taken from the last call."""
    steps, types = case.program.steps, case.typing.types
    placed = list(walk(steps))
    sources, data = _ancestry(steps), _data_traits(case) if with_data else {}
    broadcasts = {step.out or "" for step, _ in placed if isinstance(step, glue.Broadcast)}
    selections = {
        s.out or "" for s, _ in placed if s.op == "index" and any(types[i].dtype == "bool" for i in s.args[1:])
    }
    described = []
    for step, around in placed:
        if not isinstance(step, glue.Constant):
            traits = {step.op, *attribute_traits(step), *(f"in-{_direction(outer)}" for outer in around)}
            if isinstance(step, Derivative) and derivatives_in(around):
                traits.add("second-order")
            if isinstance(step, glue.Shard) and _is_uneven(step, types[step.args[0]], case.settings.mesh):
                traits.add("uneven")
            traits.update(_type_traits(step, [types[name] for name in step.args], types[step.out or step.args[0]]))
            traits |= _wiring_traits(step, sources, broadcasts, selections) | data.get(id(step), set())
            described.append((step, traits))
    return described


def trait_of_setting(flag: str) -> str:
    """A case has it if it sets that flag of a back end."""
    return flag.replace("_", "-")


def case_traits(case: Case) -> set[str]:
    settings = case.settings
    buffers = [[view.buffer for view in call.views().values()] for call in case.calls]
    flags = {
        "threads": settings.threads > 1,
        "dynamic": settings.dynamic,
        "grid": len(settings.mesh) > 1,
        "strided": any(buffers),
        "shared": any(len(set(names)) < len(names) for names in buffers),
        "later-call": len(case.calls) > 1,
        "resized": any(case.program_for(call) is not case.program for call in case.calls),
    }
    return {name for name, present in flags.items() if present} | set(map(trait_of_setting, settings.flags))
