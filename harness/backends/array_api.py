"""A back end for any library that follows the array API standard, 2024.12. A subclass writes only where it differs.

The standard has no scatter, einsum or derivative. Without a spelling of its own, such a program is unsupported.
"""

import math
import re
from collections.abc import Mapping
from typing import Any

from harness.backends import idioms
from harness.backends.backend import Backend
from harness.backends.mode import Mode
from harness.backends.site import Code, Operand, Options, Site, Speller, Spellings, keywords, listed, python_literal
from oracles.case import Settings
from oracles.dtypes import DTYPES, HALVES
from oracles.ops import attention, gather, layout, matmul, order, transform, update
from oracles.ops.addressing import Indexed
from oracles.ops.base import Op
from oracles.ops.glue import Binary, Broadcast, Cast, Concat, Constant, Copy, Flip, Reduce, Reshape, Transpose, Unary
from oracles.ops.keys import Key, is_basic, place_key, sole_part
from oracles.tensor_type import Shape

ARRAY_API = Spellings()

_PRELUDE = """\
import {module} as xp


def to_tensor(array, dtype):
    return xp.asarray(array, dtype=getattr(xp, dtype), copy=True)


def to_numpy(tensor):
    dtype = xp.float32 if dtype_of(tensor) == "bfloat16" else tensor.dtype
    return np.from_dlpack(xp.asarray(tensor, dtype=dtype, copy=True))


def dtype_of(tensor):
    return next((name for name in {dtypes} if tensor.dtype == getattr(xp, name)), str(tensor.dtype))
"""
_FUNCTIONS = idioms.LONG_NAMES | {"mod": "remainder", "floordiv": "floor_divide"}
_MOST_LANES = 32  # of a vmap, which is a loop


class ArrayApiBackend(Backend):
    modes: Mapping[str, type[Mode]] = {"eager": Mode}
    dtypes = tuple(dtype for dtype in DTYPES if dtype not in HALVES)
    spellings = ARRAY_API

    def __init__(self) -> None:
        self.imports = {"xp": self.module, **self.imports}
        super().__init__()

    def prelude(self, device: str, settings: Settings) -> str:
        return _PRELUDE.format(module=self.imports["xp"], dtypes=self.dtypes)


def array_api_as(alias: str) -> Spellings:
    """The standard's spellings, calling the module by the name that its users give it. The back end reserves `xp`."""

    def renamed(text: str) -> str:
        return re.sub(r"\bxp\.", f"{alias}.", text)

    def calling(speller: Speller[Any]) -> Speller[Any]:
        def spell(site: Site, op: Op) -> Options:
            for name, code in speller(site, op):
                if isinstance(code, str):
                    yield name, renamed(code)
                else:
                    yield name, Code(code.expression and renamed(code.expression), tuple(map(renamed, code.before)))

        return spell

    table = Spellings(ARRAY_API)
    table.spellers = {op: calling(speller) for op, speller in table.spellers.items()}
    return table


@ARRAY_API.of(Constant, "asarray")
def constant(site: Site, op: Constant) -> Options:
    made = f"xp.asarray({python_literal(op.array().tolist())}, dtype=xp.{op.dtype})"
    yield "asarray", made if site.result.size else f"xp.zeros({op.shape}, dtype=xp.{op.dtype})"


ARRAY_API.always(Reshape, reshape="xp.reshape({0}, {op.shape})")
ARRAY_API.always(Transpose, permute_dims="xp.permute_dims({0}, {op.axes})")
ARRAY_API.always(Flip, flip="xp.flip({0}, axis={op.axis})")
ARRAY_API.always(Broadcast, broadcast_to="xp.broadcast_to({0}, {op.shape})")
ARRAY_API.always(Concat, concat="xp.concat([{args}], axis={op.axis})")
ARRAY_API.always(Cast, astype="xp.astype({0}, xp.{op.dtype})")
ARRAY_API.always(Copy, asarray="xp.asarray({0}, copy=True)")
ARRAY_API.always(gather.Where, where="xp.where({args})")
ARRAY_API.always(update.MaskedFill, where="xp.where({1}, {2}, {0})")
ARRAY_API.always(matmul.Tensordot, tensordot="xp.tensordot({args}, axes=({op.axes_a}, {op.axes_b}))")
ARRAY_API.of(matmul.Addmm, "composed")(idioms.composed_addmm)


@ARRAY_API.of(Unary, "function")
def unary(site: Site, op: Unary) -> Options:
    yield "function", f"xp.{_FUNCTIONS.get(op.fn, op.fn)}({site.args[0]})"


@ARRAY_API.of(Binary, "function operator")
def binary(site: Site, op: Binary) -> Options:
    yield "function", f"xp.{_FUNCTIONS.get(op.fn, op.fn)}({listed(site.args)})"
    if op.fn in idioms.OPERATORS:
        yield "operator", idioms.infix(site, op.fn)


@ARRAY_API.of(Reduce, "function")
def reduce(site: Site, op: Reduce) -> Options:
    (x,) = site.args
    dtype = f"xp.{x.dtype}" if op.fn == "sum" else None  # or integers would be widened
    yield "function", f"xp.{op.fn}({x}{keywords(axis=op.axes, dtype=dtype, keepdims=op.keepdims or None)})"


def _positions(site: Site, op: Indexed, index: Operand, length: int) -> Operand:
    """A negative index counts from the end, and the standard leaves open what one out of range does."""
    wide = index if index.dtype == "int64" else site.expression(Cast(dtype="int64"), index)
    return wide.derived(f"(xp.clip({wide}, {-length}, {length - 1}) % {length})") if op.bounds == "clip" else wide


@ARRAY_API.of(gather.Take, "take")
def take(site: Site, op: gather.Take) -> Options:
    x, index = site.args
    if not op.batch_dims and not idioms.drops(op):
        x, axis = (idioms.reshaped(site, x, (x.size,)), 0) if op.axis is None else (x, op.axis)
        flat = _positions(site, op, idioms.reshaped(site, index, (index.size,)), x.shape[axis])
        taken = f"xp.take({x}, {flat}, axis={axis})"
        yield "take", taken if index.rank == 1 else f"xp.reshape({taken}, {site.result.shape})"


@ARRAY_API.of(gather.Gather, "take_along_axis")
def along_axis(site: Site, op: gather.Gather) -> Options:
    x, index = site.args
    if not idioms.drops(op):
        if not idioms.fills_other_axes(site, op):
            key = (":" if axis == op.axis % x.rank else f":{size}" for axis, size in enumerate(index.shape))
            x = x.derived(f"{x}[{listed(key)}]")
        positions = _positions(site, op, index, x.shape[op.axis])
        yield "take_along_axis", f"xp.take_along_axis({x}, {positions}, axis={op.axis})"


@ARRAY_API.of(gather.GatherNd, "take")
def gather_nd(site: Site, op: gather.GatherNd) -> Options:
    x, index = site.args
    sizes = x.shape[: index.shape[-1]]
    if sizes and all(sizes) and not op.batch_dims and not idioms.drops(op):
        terms = []
        for axis, size in enumerate(sizes):
            column = _positions(site, op, index.derived(f"{index}[..., {axis}]", index.shape[:-1]), size)
            terms.append(f"{column} % {size} * {math.prod(sizes[axis + 1 :])}")
        rows = idioms.reshaped(site, x, (math.prod(sizes), *x.shape[len(sizes) :]))
        flat = Operand(f"({' + '.join(terms)})", "int64", index.shape[:-1])
        yield "take", site.expression(gather.Take(), rows, flat).text


def _basic_key(key: Key, shape: Shape) -> str:
    """The standard wants every axis named, and no bound of a slice beyond its axis."""
    items = []
    for part in place_key(key, len(shape), []):
        if part.kind == "slice" and part.item != ":":
            taken = part.positions(shape)
            stop = "" if not 0 <= taken.stop <= shape[part.axis] else taken.stop
            items.append(f"{taken.start}:{stop}:{taken.step}" if taken else "0:0")
        else:
            items.append(str(part.item))
    return listed(items if "..." in items else [*items, "..."])


@ARRAY_API.of(gather.Index, "subscript take")
def index(site: Site, op: gather.Index) -> Options:
    x, *indices = site.args
    part = sole_part(op.key, x.rank, [index.type for index in indices])
    if is_basic(op.key):
        yield "subscript", f"{x}[{_basic_key(op.key, x.shape)}]"
    elif part and part.kind == "mask" and not part.axis:
        yield "subscript", f"{x}[{indices[0]}]"
    elif part and part.kind == "array":
        yield "take", site.expression(gather.Take(axis=part.axis, bounds=op.bounds), x, *indices).text


@ARRAY_API.of(update.Assign, "setitem")
def assign(site: Site, op: update.Assign) -> Options:
    if is_basic(op.key) and None not in op.key and op.combine == "set":
        x, values = site.args
        written = x.text if site.in_place else site.temporary("copy")
        copying = () if site.in_place else (f"{written} = {site.expression(Copy(), x)}",)
        statement = f"{written}[{_basic_key(op.key, x.shape)}] = {values}"
        yield "setitem", Code(None if site.in_place else written, (*copying, statement))


@ARRAY_API.of(matmul.Matmul, "operator matmul")
def product(site: Site, op: matmul.Matmul) -> Options:
    a, b = idioms.matmul_operands(site, op)
    yield "operator", f"({a} @ {b})"
    yield "matmul", f"xp.matmul({a}, {b})"


@ARRAY_API.of(order.Arange, "arange")
def arange(site: Site, op: order.Arange) -> Options:
    yield "arange", f"xp.arange({site.result.size}, dtype=xp.int64)"


def _is_ordered(site: Site) -> bool:
    """The standard gives NaN no place in an order, and orders no booleans."""
    return not site.data.nan and all(arg.dtype != "bool" for arg in site.args)


@ARRAY_API.of(order.ArgReduce, "function")
def arg_reduce(site: Site, op: order.ArgReduce) -> Options:
    if _is_ordered(site):
        yield "function", f"xp.arg{op.fn}({site.args[0]}, axis={op.axis})"


@ARRAY_API.of(order.Sorting, "function")
def sort(site: Site, op: order.Sorting) -> Options:
    (x,) = site.args
    if _is_ordered(site):
        whole = f"xp.{op.op}({x}, axis={op.axis}, stable=True{keywords(descending=op.descending or None)})"
        first = "" if op.count is None else f"[{idioms.subscript(op.axis % x.rank, f':{op.count}')}, ...]"
        yield "function", whole + first


@ARRAY_API.of(order.Searchsorted, "searchsorted")
def searchsorted(site: Site, op: order.Searchsorted) -> Options:
    if _is_ordered(site) and site.args[0].rank == 1:
        yield "searchsorted", f'xp.searchsorted({listed(site.args)}, side="{"right" if op.right else "left"}")'


@ARRAY_API.of(order.Cumulative, "function")
def cumulative(site: Site, op: order.Cumulative) -> Options:
    def turned(x: Operand) -> Operand:
        return site.expression(Flip(axis=op.axis), x) if op.reverse else x

    (x,), dtype = site.args, site.result.dtype
    x = x if x.dtype == dtype else site.expression(Cast(dtype=dtype), x)
    yield "function", turned(x.derived(f"xp.cumulative_{op.fn}({turned(x)}, axis={op.axis}, dtype=xp.{dtype})")).text


@ARRAY_API.of(layout.Repeat, "repeat tile")
def repeat(site: Site, op: layout.Repeat) -> Options:
    (x,) = site.args
    if op.whole:
        yield "tile", f"xp.tile({x}, {tuple(op.times if axis == op.axis % x.rank else 1 for axis in range(x.rank))})"
    else:
        yield "repeat", f"xp.repeat({x}, {op.times}, axis={op.axis})"


@ARRAY_API.of(attention.Softmax, "composed")
def softmax(site: Site, op: attention.Softmax) -> Options:
    (x,), along = site.args, f"axis={op.axis}, keepdims=True"
    weights = f"xp.exp({x} - xp.max({x}, {along}))"
    yield "composed", f"({weights} / xp.sum({weights}, {along}))"


@ARRAY_API.of(transform.Vmap, "stack")
def vmap(site: Site, op: transform.Vmap) -> Options:
    if 0 < (lanes := site.result.shape[op.out_axis]) <= _MOST_LANES:
        slices = (
            x if axis is None else f"{x}[{idioms.subscript(axis % x.rank, 'lane')}, ...]"
            for x, axis in zip(site.args, op.in_axes, strict=True)
        )
        yield "stack", f"xp.stack([{site.body}({listed(slices)}) for lane in range({lanes})], axis={op.out_axis})"
