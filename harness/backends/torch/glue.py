"""PyTorch spellings of constants, shapes, casts and arithmetic."""

from harness.backends.idioms import OPERATORS, added_axis, infix
from harness.backends.site import Code, Options, Site, keywords, listed, python_literal
from harness.backends.torch.table import SPELLINGS, allows_out, into_out, on_device
from oracles.dtypes import INTEGERS
from oracles.ops import glue
from oracles.ops.misuse import Misuse


@SPELLINGS.of(glue.Constant, "tensor full zeros")
def constant(site: Site, op: glue.Constant) -> Options:
    array, kind = op.array(), f"dtype=torch.{op.dtype}{on_device(site)}"
    if op.shape and not array.any():
        yield "zeros", site.mode.made(f"torch.zeros({op.shape}, {kind})")
    if op.shape and len(op.values) == 1 and array.size:
        yield "full", site.mode.made(f"torch.full({op.shape}, {python_literal(array.item(0))}, {kind})")
    elif array.size:
        yield "tensor", site.mode.made(f"torch.tensor({python_literal(array.tolist())}, {kind})")


@SPELLINGS.of(glue.Reshape, "reshape view flatten unsqueeze squeeze")
def reshape(site: Site, op: glue.Reshape) -> Options:
    (x,), shape = site.args, site.result.shape
    yield "reshape", f"{x}.reshape({listed(op.shape) or '()'})"
    yield "view", f"{x}{'.contiguous()' * (x.rank > 1)}.view({listed(op.shape) or '()'})"
    if len(shape) == 1:
        yield "flatten", f"{x}.flatten()"
    if (added := added_axis(x.shape, shape)) is not None:
        yield "unsqueeze", f"{x}.unsqueeze({added})"
    if shape == tuple(size for size in x.shape if size != 1):
        yield "squeeze", f"{x}.squeeze()"


@SPELLINGS.of(glue.Transpose, "permute transpose mT")
def transpose(site: Site, op: glue.Transpose) -> Options:
    (x,) = site.args
    yield "permute", f"{x}.permute({listed(op.axes) or '()'})"
    exchanged = [axis for place, axis in enumerate(op.axes) if place != axis]
    if len(exchanged) == 2:
        yield "transpose", f"{x}.transpose({exchanged[1]}, {exchanged[0] - x.rank})"
    if exchanged == [x.rank - 1, x.rank - 2]:
        yield "mT", f"{x}.mT"


@SPELLINGS.of(glue.Flip, "flip")
def flip(site: Site, op: glue.Flip) -> Options:
    yield "flip", f"{site.args[0]}.flip({op.axis})"


@SPELLINGS.of(glue.Broadcast, "expand broadcast_to")
def broadcast(site: Site, op: glue.Broadcast) -> Options:
    yield "expand", f"{site.args[0]}.expand({listed(op.shape) or '()'})"
    yield "broadcast_to", f"torch.broadcast_to({site.args[0]}, {op.shape})"


@SPELLINGS.of(glue.Concat, "cat out")
def concat(site: Site, op: glue.Concat) -> Options:
    call = f"torch.cat([{listed(site.args)}], {op.axis})"
    yield "cat", call
    if allows_out(site):
        yield "out", into_out(site, call)


@SPELLINGS.of(glue.Cast, "to")
def cast(site: Site, op: glue.Cast) -> Options:
    yield "to", f"{site.args[0]}.to(torch.{op.dtype})"


@SPELLINGS.of(glue.Copy, "clone contiguous_clone")
def copy(site: Site, op: glue.Copy) -> Options:
    yield "clone", f"{site.args[0]}.clone()"
    yield "contiguous_clone", f"{site.args[0]}.clone(memory_format=torch.contiguous_format)"


@SPELLINGS.of(glue.Shard, "shard")
def shard(site: Site, op: glue.Shard) -> Options:
    yield "shard", f"{site.args[0]}.clone()"  # on one device


@SPELLINGS.of(glue.Detach, "detach")
def detach(site: Site, op: glue.Detach) -> Options:
    yield "detach", f"{site.args[0]}.detach()"


@SPELLINGS.of(glue.Unary, "function power")
def unary(site: Site, op: glue.Unary) -> Options:
    yield "function", f"torch.{op.fn}({site.args[0]})"
    if op.fn == "square":
        yield "power", f"({site.args[0]} ** 2)"


@SPELLINGS.of(glue.Binary, "operator function clamp out")
def binary(site: Site, op: glue.Binary) -> Options:
    a, b = site.args
    if op.fn in OPERATORS:
        yield "operator", infix(site, op.fn)
    name = {"max": "maximum", "min": "minimum", "mod": "remainder", "floordiv": "floor_divide"}.get(op.fn, op.fn)
    yield "function", f"torch.{name}({a}, {b})"
    if op.fn in ("max", "min"):
        yield "clamp", f"{a}.clamp({'min' if op.fn == 'max' else 'max'}={b.scalar or b})"
    if allows_out(site):
        yield "out", into_out(site, f"torch.{name}({a}, {b})")


@SPELLINGS.of(glue.Reduce, "method with_indices")
def reduce(site: Site, op: glue.Reduce) -> Options:
    (x,) = site.args
    widens = op.fn == "sum" and x.dtype in INTEGERS and x.dtype != "int64"
    keepdim = op.keepdims or None
    rest = keywords(dim=op.axes, keepdim=keepdim, dtype=f"torch.{x.dtype}" if widens else None).removeprefix(", ")
    yield "method", f"{x}.{ {'max': 'amax', 'min': 'amin'}.get(op.fn, op.fn) }({rest})"
    if op.fn in ("max", "min") and op.axes and len(op.axes) == 1:
        yield "with_indices", f"{x}.{op.fn}({op.axes[0]}{keywords(keepdim=keepdim)}).values"


@SPELLINGS.of(Misuse, "plain index_select")
def misuse(site: Site, op: Misuse) -> Options:
    x, y = site.args
    attempts: dict[str, str | Code] = {
        "read": f"{x}[{y}]",
        "write": f"{x}.index_put(({y},), {x}[0])",
        "matmul": f"{x} @ {y}",
        "broadcast": f"{x} + {y}",
        "lanes": f"torch.vmap(torch.add)({x}, {y})",
    }
    yield "plain", attempts[op.mistake]
    if op.mistake == "read":
        yield "index_select", f"{x}.index_select(0, {y})"
