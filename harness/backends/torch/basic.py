"""PyTorch spellings of constants, shapes, casts and arithmetic."""

from harness.backends.idioms import OPERATORS, added_axis, infix
from harness.backends.site import Code, Options, Site, keywords, listed, python_literal
from harness.backends.torch.table import SPELLINGS, allows_out, into_out, on_device
from oracles.dtypes import INTEGERS
from oracles.ops.glue import Binary, Broadcast, Cast, Concat, Constant, Copy, Flip, Reduce, Reshape, Transpose, Unary
from oracles.ops.misuse import Misuse


@SPELLINGS.of(Constant, "tensor full zeros")
def constant(site: Site, op: Constant) -> Options:
    array, kind = op.array(), f"dtype=torch.{op.dtype}{on_device(site)}"
    if op.shape and not array.any():
        yield "zeros", site.mode.made(f"torch.zeros({op.shape}, {kind})")
    if op.shape and len(op.values) == 1 and array.size:
        yield "full", site.mode.made(f"torch.full({op.shape}, {python_literal(array.item(0))}, {kind})")
    elif array.size:
        yield "tensor", site.mode.made(f"torch.tensor({python_literal(array.tolist())}, {kind})")


@SPELLINGS.of(Reshape, "reshape view flatten unsqueeze squeeze")
def reshape(site: Site, op: Reshape) -> Options:
    (x,), shape = site.args, site.result.shape
    yield "reshape", f"{x}.reshape({listed(op.shape) or '()'})"
    yield "view", f"{x}{'.contiguous()' * (x.rank > 1)}.view({listed(op.shape) or '()'})"
    if len(shape) == 1:
        yield "flatten", f"{x}.flatten()"
    if (added := added_axis(x.shape, shape)) is not None:
        yield "unsqueeze", f"{x}.unsqueeze({added})"
    if shape == tuple(size for size in x.shape if size != 1):
        yield "squeeze", f"{x}.squeeze()"


@SPELLINGS.of(Transpose, "permute transpose mT")
def transpose(site: Site, op: Transpose) -> Options:
    (x,) = site.args
    yield "permute", f"{x}.permute({listed(op.axes) or '()'})"
    exchanged = [axis for place, axis in enumerate(op.axes) if place != axis]
    if len(exchanged) == 2:
        yield "transpose", f"{x}.transpose({exchanged[1]}, {exchanged[0] - x.rank})"
    if exchanged == [x.rank - 1, x.rank - 2]:
        yield "mT", f"{x}.mT"


SPELLINGS.always(Flip, flip="{0}.flip({op.axis})")
SPELLINGS.always(Cast, to="{0}.to(torch.{op.dtype})")
SPELLINGS.always(Copy, clone="{0}.clone()", contiguous_clone="{0}.clone(memory_format=torch.contiguous_format)")


@SPELLINGS.of(Broadcast, "expand broadcast_to")
def broadcast(site: Site, op: Broadcast) -> Options:
    yield "expand", f"{site.args[0]}.expand({listed(op.shape) or '()'})"
    yield "broadcast_to", f"torch.broadcast_to({site.args[0]}, {op.shape})"


@SPELLINGS.of(Concat, "cat out")
def concat(site: Site, op: Concat) -> Options:
    call = f"torch.cat([{listed(site.args)}], {op.axis})"
    yield "cat", call
    if allows_out(site):
        yield "out", into_out(site, call)


@SPELLINGS.of(Unary, "function power")
def unary(site: Site, op: Unary) -> Options:
    yield "function", f"torch.{op.fn}({site.args[0]})"
    if op.fn == "square":
        yield "power", f"({site.args[0]} ** 2)"


@SPELLINGS.of(Binary, "operator function clamp out")
def binary(site: Site, op: Binary) -> Options:
    a, b = site.args
    if op.fn in OPERATORS:
        yield "operator", infix(site, op.fn)
    name = {"max": "maximum", "min": "minimum", "mod": "remainder", "floordiv": "floor_divide"}.get(op.fn, op.fn)
    yield "function", f"torch.{name}({a}, {b})"
    if op.fn in ("max", "min"):
        yield "clamp", f"{a}.clamp({'min' if op.fn == 'max' else 'max'}={b.scalar or b})"
    if allows_out(site):
        yield "out", into_out(site, f"torch.{name}({a}, {b})")


@SPELLINGS.of(Reduce, "method with_indices")
def reduce(site: Site, op: Reduce) -> Options:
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
