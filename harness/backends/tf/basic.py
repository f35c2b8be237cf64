"""TensorFlow spellings of constants, shapes, casts and arithmetic."""

from harness.backends.idioms import LONG_NAMES, OPERATORS, added_axis, infix
from harness.backends.site import Options, Site, keywords, listed, python_literal
from harness.backends.tf.table import SPELLINGS
from oracles.dtypes import COMPLEXES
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


@SPELLINGS.of(Constant, "constant fill")
def constant(site: Site, op: Constant) -> Options:
    array = op.array()
    if op.shape and (len(op.values) == 1 or not array.size):
        number = python_literal(array.item(0) if array.size else array.dtype.type(0).item())
        yield "fill", f"tf.fill({list(op.shape)}, tf.constant({number}, tf.{op.dtype}))"
    else:
        yield "constant", f"tf.constant({python_literal(array.tolist())}, tf.{op.dtype})"


@SPELLINGS.of(Reshape, "reshape expand_dims squeeze")
def reshape(site: Site, op: Reshape) -> Options:
    (x,), shape = site.args, site.result.shape
    yield "reshape", f"tf.reshape({x}, {list(op.shape)})"
    if (added := added_axis(x.shape, shape)) is not None:
        yield "expand_dims", f"tf.expand_dims({x}, {added})"
    if shape == tuple(size for size in x.shape if size != 1) != x.shape:
        yield "squeeze", f"tf.squeeze({x}, {[axis for axis, size in enumerate(x.shape) if size == 1]})"


@SPELLINGS.of(Transpose, "transpose")
def transpose(site: Site, op: Transpose) -> Options:
    yield "transpose", f"tf.transpose({site.args[0]}{keywords(perm=list(op.axes) or None)})"


SPELLINGS.always(Flip, reverse="tf.reverse({0}, [{op.axis}])")
SPELLINGS.always(Concat, concat="tf.concat([{args}], {op.axis})")
SPELLINGS.always(Cast, cast="tf.cast({0}, tf.{op.dtype})")
SPELLINGS.always(Copy, identity="tf.identity({0})")


@SPELLINGS.of(Broadcast, "broadcast_to tile")
def broadcast(site: Site, op: Broadcast) -> Options:
    (x,) = site.args
    yield "broadcast_to", f"tf.broadcast_to({x}, {list(op.shape)})"
    if x.rank == len(op.shape) > 0:
        yield "tile", f"tf.tile({x}, {[size if own == 1 else 1 for own, size in zip(x.shape, op.shape, strict=True)]})"


@SPELLINGS.of(Reinterpret, "bitcast parts")
def reinterpret(site: Site, op: Reinterpret) -> Options:
    (x,) = site.args
    if op.dtype in COMPLEXES:  # after a write through the view
        yield "parts", f"tf.complex({x}[..., 0], {x}[..., 1])"
    elif x.dtype in COMPLEXES:
        yield "parts", f"tf.stack([tf.math.real({x}), tf.math.imag({x})], -1)"
    else:
        yield "bitcast", f"tf.bitcast({x}, tf.{op.dtype})"


@SPELLINGS.of(Unary, "function")
def unary(site: Site, op: Unary) -> Options:
    yield "function", f"tf.math.{LONG_NAMES.get(op.fn, op.fn)}({site.args[0]})"


@SPELLINGS.of(Binary, "operator function")
def binary(site: Site, op: Binary) -> Options:
    if op.fn in OPERATORS:
        yield "operator", infix(site, op.fn)
    yield "function", f"tf.math.{LONG_NAMES.get(op.fn, op.fn)}({listed(site.args)})"


@SPELLINGS.of(Reduce, "reduce")
def reduce(site: Site, op: Reduce) -> Options:
    rest = keywords(axis=op.axes and list(op.axes), keepdims=op.keepdims or None)
    yield "reduce", f"tf.reduce_{op.fn}({site.args[0]}{rest})"
