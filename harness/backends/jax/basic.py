"""JAX spellings of constants, shapes, casts and arithmetic."""

from harness.backends.idioms import LONG_NAMES, OPERATORS, infix
from harness.backends.jax.table import SPELLINGS
from harness.backends.site import Options, Site, keywords, listed, python_literal
from oracles.dtypes import COMPLEXES, INTEGERS
from oracles.ops.glue import (
    Binary,
    Broadcast,
    Cast,
    Concat,
    Constant,
    Copy,
    Flip,
    Reduce,
    Reinterpret,
    Reshape,
    Transpose,
    Unary,
)


@SPELLINGS.of(Constant, "array full")
def constant(site: Site, op: Constant) -> Options:
    array = op.array()
    if op.shape and (len(op.values) == 1 or not array.size):
        yield "full", f'jnp.full({op.shape}, {python_literal(array.item(0) if array.size else 0)}, "{op.dtype}")'
    else:
        yield "array", f'jnp.array({python_literal(array.tolist())}, "{op.dtype}")'


@SPELLINGS.of(Reshape, "reshape ravel squeeze")
def reshape(site: Site, op: Reshape) -> Options:
    (x,), shape = site.args, site.result.shape
    yield "reshape", f"{x}.reshape({listed(op.shape) or '()'})"
    if len(shape) == 1:
        yield "ravel", f"{x}.ravel()"
    may_be_symbolic = site.data.resized and site.mode.compiled  # and then JAX cannot tell which sizes are 1
    if shape == tuple(size for size in x.shape if size != 1) and not may_be_symbolic:
        yield "squeeze", f"{x}.squeeze()"


@SPELLINGS.of(Transpose, "transpose")
def transpose(site: Site, op: Transpose) -> Options:
    yield "transpose", f"{site.args[0]}.transpose({listed(op.axes)})"


SPELLINGS.always(Flip, flip="jnp.flip({0}, {op.axis})")
SPELLINGS.always(Broadcast, broadcast_to="jnp.broadcast_to({0}, {op.shape})")
SPELLINGS.always(Concat, concatenate="jnp.concatenate([{args}], {op.axis})")
SPELLINGS.always(Cast, astype='{0}.astype("{op.dtype}")')
SPELLINGS.always(Copy, copy="jnp.copy({0})")


@SPELLINGS.of(Reinterpret, "view bitcast parts")
def reinterpret(site: Site, op: Reinterpret) -> Options:
    (x,) = site.args
    if op.dtype in COMPLEXES:  # after a write through the view
        yield "parts", f"lax.complex({x}[..., 0], {x}[..., 1])"
    elif x.dtype in COMPLEXES:
        yield "parts", f"jnp.stack([{x}.real, {x}.imag], -1)"
    else:
        yield "view", f'{x}.view("{op.dtype}")'
        yield "bitcast", f'lax.bitcast_convert_type({x}, "{op.dtype}")'


@SPELLINGS.of(Unary, "function power")
def unary(site: Site, op: Unary) -> Options:
    yield "function", f"jnp.{LONG_NAMES.get(op.fn, op.fn)}({site.args[0]})"
    if op.fn == "square":
        yield "power", f"({site.args[0]} ** 2)"


@SPELLINGS.of(Binary, "operator function")
def binary(site: Site, op: Binary) -> Options:
    if op.fn in OPERATORS:
        yield "operator", infix(site, op.fn)
    name = "floor_divide" if op.fn == "floordiv" else LONG_NAMES.get(op.fn, op.fn)
    yield "function", f"jnp.{name}({listed(site.args)})"


@SPELLINGS.of(Reduce, "method")
def reduce(site: Site, op: Reduce) -> Options:
    (x,) = site.args
    dtype = f'"{x.dtype}"' if op.fn == "sum" and x.dtype in INTEGERS else None
    yield "method", f"{x}.{op.fn}({keywords(axis=op.axes, dtype=dtype, keepdims=op.keepdims or None)[2:]})"
