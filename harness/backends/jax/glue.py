"""JAX spellings of constants, shapes, casts and arithmetic."""

from harness.backends.idioms import OPERATORS, infix
from harness.backends.jax.table import SPELLINGS
from harness.backends.site import Code, Options, Site, keywords, listed, python_literal
from oracles.dtypes import INTEGERS
from oracles.ops import glue
from oracles.ops.misuse import Misuse


@SPELLINGS.of(glue.Constant, "array full")
def constant(site: Site, op: glue.Constant) -> Options:
    array = op.array()
    if op.shape and (len(op.values) == 1 or not array.size):
        yield "full", f'jnp.full({op.shape}, {python_literal(array.item(0) if array.size else 0)}, "{op.dtype}")'
    else:
        yield "array", f'jnp.array({python_literal(array.tolist())}, "{op.dtype}")'


@SPELLINGS.of(glue.Reshape, "reshape ravel squeeze")
def reshape(site: Site, op: glue.Reshape) -> Options:
    (x,), shape = site.args, site.result.shape
    yield "reshape", f"{x}.reshape({listed(op.shape) or '()'})"
    if len(shape) == 1:
        yield "ravel", f"{x}.ravel()"
    may_be_symbolic = site.data.resized and site.mode.compiled  # and then JAX cannot tell which sizes are 1
    if shape == tuple(size for size in x.shape if size != 1) and not may_be_symbolic:
        yield "squeeze", f"{x}.squeeze()"


@SPELLINGS.of(glue.Transpose, "transpose")
def transpose(site: Site, op: glue.Transpose) -> Options:
    yield "transpose", f"{site.args[0]}.transpose({listed(op.axes)})"


@SPELLINGS.of(glue.Flip, "flip")
def flip(site: Site, op: glue.Flip) -> Options:
    yield "flip", f"jnp.flip({site.args[0]}, {op.axis})"


@SPELLINGS.of(glue.Broadcast, "broadcast_to")
def broadcast(site: Site, op: glue.Broadcast) -> Options:
    yield "broadcast_to", f"jnp.broadcast_to({site.args[0]}, {op.shape})"


@SPELLINGS.of(glue.Concat, "concatenate")
def concat(site: Site, op: glue.Concat) -> Options:
    yield "concatenate", f"jnp.concatenate([{listed(site.args)}], {op.axis})"


@SPELLINGS.of(glue.Cast, "astype")
def cast(site: Site, op: glue.Cast) -> Options:
    yield "astype", f'{site.args[0]}.astype("{op.dtype}")'


@SPELLINGS.of(glue.Copy, "copy")
def copy(site: Site, op: glue.Copy) -> Options:
    yield "copy", f"jnp.copy({site.args[0]})"


@SPELLINGS.of(glue.Shard, "shard")
def shard(site: Site, op: glue.Shard) -> Options:
    yield "shard", f"jnp.copy({site.args[0]})"  # on one device


@SPELLINGS.of(glue.Detach, "stop_gradient")
def detach(site: Site, op: glue.Detach) -> Options:
    yield "stop_gradient", f"lax.stop_gradient({site.args[0]})"


@SPELLINGS.of(glue.Unary, "function power")
def unary(site: Site, op: glue.Unary) -> Options:
    yield "function", f"jnp.{'negative' if op.fn == 'neg' else op.fn}({site.args[0]})"
    if op.fn == "square":
        yield "power", f"({site.args[0]} ** 2)"


@SPELLINGS.of(glue.Binary, "operator function")
def binary(site: Site, op: glue.Binary) -> Options:
    if op.fn in OPERATORS:
        yield "operator", infix(site, op.fn)
    name = {"sub": "subtract", "mul": "multiply", "max": "maximum", "min": "minimum", "floordiv": "floor_divide"}.get(
        op.fn, op.fn
    )
    yield "function", f"jnp.{name}({listed(site.args)})"


@SPELLINGS.of(glue.Reduce, "method")
def reduce(site: Site, op: glue.Reduce) -> Options:
    (x,) = site.args
    dtype = f'"{x.dtype}"' if op.fn == "sum" and x.dtype in INTEGERS else None
    yield "method", f"{x}.{op.fn}({keywords(axis=op.axes, dtype=dtype, keepdims=op.keepdims or None)[2:]})"


@SPELLINGS.of(Misuse, "plain")
def misuse(site: Site, op: Misuse) -> Options:
    x, y = site.args
    attempts: dict[str, str | Code] = {
        "assign": Code(x.text, (f"{x}[0] = {y}[0]",)),
        "matmul": f"{x} @ {y}",
        "broadcast": f"{x} + {y}",
        "lanes": f"jax.vmap(jnp.add)({x}, {y})",
    }
    yield "plain", attempts[op.mistake]
