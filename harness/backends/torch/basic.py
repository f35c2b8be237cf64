"""PyTorch spellings of constants, shapes, casts and arithmetic."""

from harness.backends.idioms import OPERATORS, added_axis, infix
from harness.backends.site import Options, Site, keywords, listed, python_literal
from harness.backends.torch.table import SPELLINGS, allows_out, into_out, on_device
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


@SPELLINGS.of(Constant, "tensor full zeros")
def constant(site: Site, op: Constant) -> Options:
    array, kind = op.array(), f"dtype=torch.{op.dtype}{on_device(site)}"
    if op.shape and not array.any():
        yield "zeros", site.mode.made(f"torch.zeros({op.shape}, {kind})")
    if op.shape and len(op.values) == 1 and array.size:
        yield "full", site.mode.made(f"torch.full({op.shape}, {python_literal(array.item(0))}, {kind})")
    elif array.size:
        yield "tensor", site.mode.made(f"torch.tensor({python_literal(array.tolist())}, {kind})")


@SPELLINGS.of(Reshape, "reshape view flatten unflatten unsqueeze squeeze")
def reshape(site: Site, op: Reshape) -> Options:
    (x,), shape = site.args, site.result.shape
    yield "reshape", f"{x}.reshape({listed(op.shape) or '()'})"
    # `view` refuses strides that do not allow it. With the attribute, the language has made sure that they do.
    yield "view", f"{x}{'.contiguous()' * (x.rank > 1 and not op.view)}.view({listed(op.shape) or '()'})"
    if len(shape) == 1:
        yield "flatten", f"{x}.flatten()"
    if x.rank and len(shape) > x.rank and shape[: x.rank - 1] == x.shape[:-1] and x.size:
        yield "unflatten", f"{x}.unflatten(-1, {shape[x.rank - 1 :]})"
    if (added := added_axis(x.shape, shape)) is not None:
        yield "unsqueeze", f"{x}.unsqueeze({added})"
    if shape == tuple(size for size in x.shape if size != 1):
        yield "squeeze", f"{x}.squeeze()"


@SPELLINGS.of(Transpose, "permute transpose mT movedim")
def transpose(site: Site, op: Transpose) -> Options:
    (x,) = site.args
    yield "permute", f"{x}.permute({listed(op.axes) or '()'})"
    exchanged = [axis for place, axis in enumerate(op.axes) if place != axis]
    if len(exchanged) == 2:
        yield "transpose", f"{x}.transpose({exchanged[1]}, {exchanged[0] - x.rank})"
    if exchanged == [x.rank - 1, x.rank - 2]:
        yield "mT", f"{x}.mT"
    if x.rank > 2 and list(op.axes[:-1]) == sorted(op.axes[:-1]):
        yield "movedim", f"{x}.movedim({op.axes[-1]}, -1)"


SPELLINGS.always(Flip, flip="{0}.flip({op.axis})")


@SPELLINGS.of(Cast, "to contiguous")
def cast(site: Site, op: Cast) -> Options:
    (x,) = site.args
    yield "to", f"{x}.to(torch.{op.dtype})"
    if x.dtype == op.dtype:  # a copy, or its own argument
        yield "contiguous", f"{x}.contiguous()"


@SPELLINGS.of(Copy, "clone contiguous_clone to_copy empty_like cat")
def copy(site: Site, op: Copy) -> Options:
    (x,) = site.args
    yield "clone", f"{x}.clone()"
    yield "contiguous_clone", f"{x}.clone(memory_format=torch.contiguous_format)"
    if not site.around:
        yield "to_copy", f"{x}.to(torch.{x.dtype}, copy=True)"
        yield "empty_like", f"torch.empty_like({x}).copy_({x})"
        if x.rank:
            yield "cat", f"torch.cat([{x}])"


@SPELLINGS.of(Reinterpret, "view view_as_real")
def reinterpret(site: Site, op: Reinterpret) -> Options:
    (x,) = site.args
    if x.dtype in COMPLEXES:
        yield "view_as_real", f"torch.view_as_real({x})"
    else:
        yield "view", f"{x}.view(torch.{op.dtype})"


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
