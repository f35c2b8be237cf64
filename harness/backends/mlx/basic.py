"""MLX spellings of constants, shapes, casts and arithmetic."""

from harness.backends.idioms import added_axis, subscript
from harness.backends.mlx.table import SPELLINGS, dtype_text, narrowed, standard
from harness.backends.site import Options, Site, keywords, listed, python_literal
from oracles.dtypes import COMPLEXES
from oracles.ops.glue import Cast, Concat, Constant, Copy, Flip, Reduce, Reinterpret, Reshape, Shard, Transpose


@SPELLINGS.of(Constant, "array full")
def constant(site: Site, op: Constant) -> Options:
    array, dtype = op.array(), dtype_text(op.dtype)
    if op.shape and (len(op.values) == 1 or not array.size):
        yield "full", f"mx.full({op.shape}, {python_literal(array.item(0) if array.size else 0)}, {dtype})"
    else:
        yield "array", f"mx.array({python_literal(array.tolist())}, {dtype})"


@SPELLINGS.of(Reshape, "method reshape flatten squeeze expand_dims")
def reshape(site: Site, op: Reshape) -> Options:
    (x,), shape = site.args, site.result.shape
    yield "method", f"{x}.reshape({listed(op.shape) or '()'})"
    yield from standard(site)
    if len(shape) == 1:
        yield "flatten", f"{x}.flatten()"
    if shape == tuple(size for size in x.shape if size != 1):
        yield "squeeze", f"{x}.squeeze()"
    if (axis := added_axis(x.shape, shape)) is not None:
        yield "expand_dims", f"mx.expand_dims({x}, {axis})"


@SPELLINGS.of(Transpose, "transpose permute_dims")
def transpose(site: Site, op: Transpose) -> Options:
    yield "transpose", f"{site.args[0]}.transpose({listed(op.axes)})"
    yield from standard(site)


@SPELLINGS.of(Flip, "slice flip")
def flip(site: Site, op: Flip) -> Options:
    (x,) = site.args
    yield "slice", f"{x}[{subscript(op.axis % x.rank, '::-1')}]"
    yield from standard(site)


@SPELLINGS.of(Cast, "astype")
def cast(site: Site, op: Cast) -> Options:
    yield "astype", f"{site.args[0]}.astype({dtype_text(op.dtype)})"


SPELLINGS.always(Concat, concatenate="mx.concatenate([{args}], {op.axis})")
SPELLINGS.always(Copy, array="mx.array({0})", contiguous="mx.contiguous({0})")
SPELLINGS.always(Shard, shard="mx.array({0})")


@SPELLINGS.of(Reduce, "method")
def reduce(site: Site, op: Reduce) -> Options:
    call = f"{site.args[0]}.{op.fn}({keywords(axis=op.axes, keepdims=op.keepdims or None)[2:]})"
    yield "method", narrowed(site, call) if op.fn == "sum" else call


@SPELLINGS.of(Reinterpret, "view")
def reinterpret(site: Site, op: Reinterpret) -> Options:
    (x,) = site.args
    if op.dtype in COMPLEXES:  # after a write through the view
        yield "view", f"{x}.view(mx.complex64)[..., 0]"
    elif x.dtype in COMPLEXES:
        yield "view", f"{x}[..., None].view(mx.float32)"
    else:
        yield "view", f"{x}.view({dtype_text(op.dtype)})"
