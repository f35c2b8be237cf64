"""Spellings of padding, repeats, diagonals, sliding windows, strides, bags, spans and shards."""

from harness.backends.idioms import grid, moved_axis, permuted
from harness.backends.site import Operand, Options, Site, keywords, listed
from harness.backends.spellers.tables import ARRAY_API, JAX, TF, TORCH, as_dtype, length_of, sliced
from harness.backends.torch.table import on_device
from harness.backends.torch.update import statement, stored_back
from oracles.dtypes import FLOATS
from oracles.ops import layout
from oracles.ops.gather import Take, Where
from oracles.ops.glue import Binary, Concat, Constant, Flip, Reduce, Shard
from oracles.ops.order import Arange
from oracles.tensor_type import with_size


@ARRAY_API.of(layout.Pad, "concat")
def _concatenated(site: Site, op: layout.Pad) -> Options:
    (x,), before, after = site.args, op.before, op.after
    if op.mode == "constant" or not (before or after):
        return
    ends = {
        "edge": (":1", "-1:"),
        "reflect": (f"1:{before + 1}", f"{-after - 1}:-1"),
        "wrap": (f"{-before}:", f":{after}"),
    }

    def margin(item: str, width: int) -> list[Operand]:
        part = sliced(site, x, op.axis, item)
        if op.mode == "edge" and width > 1:
            part = site.expression(layout.Repeat(axis=op.axis, times=width), part)
        return [site.expression(Flip(axis=op.axis), part) if op.mode == "reflect" else part] if width else []

    first, last = ends[op.mode]
    yield "concat", site.expression(Concat(axis=op.axis), *margin(first, before), x, *margin(last, after)).text


def _widths(site: Site, op: layout.Pad) -> list[list[int]]:
    rank = site.args[0].rank
    return [[op.before, op.after] if axis == op.axis % rank else [0, 0] for axis in range(rank)]


def _filling(site: Site, op: layout.Pad) -> object:
    return bool(op.value) if site.result.dtype == "bool" else op.value


@TORCH.of(layout.Pad, "pad concat")
def torch_pad(site: Site, op: layout.Pad) -> Options:
    (x,) = site.args
    widths = tuple(n for pair in _widths(site, op)[op.axis :][::-1] for n in pair)
    if op.mode == "constant" or not (op.before or op.after):
        yield "pad", f"torch.nn.functional.pad({x}, {widths}{keywords(value=_filling(site, op) or None)})"
    # The other modes pad floats, on the last axis of a matrix or of a batch of them.
    elif len(widths) == 2 and x.rank in (2, 3) and x.dtype in FLOATS and x.size and 0 not in site.lanes:
        mode = {"edge": "replicate", "wrap": "circular"}.get(op.mode, op.mode)
        yield "pad", f'torch.nn.functional.pad({x}, {widths}, "{mode}")'
    yield from _concatenated(site, op)


@TF.of(layout.Pad, "pad concat")
def tf_pad(site: Site, op: layout.Pad) -> Options:
    (x,) = site.args
    if op.mode == "constant" or not (op.before or op.after):
        value = f"tf.constant({_filling(site, op)}, tf.{x.dtype})" if op.value else None
        yield "pad", f"tf.pad({x}, {_widths(site, op)}{keywords(constant_values=value)})"
    elif op.mode == "reflect" and x.size and x.dtype != "bool":
        yield "pad", f'tf.pad({x}, {_widths(site, op)}, "REFLECT")'
    yield from _concatenated(site, op)


@JAX.of(layout.Pad, "pad lax.pad concat")
def jax_pad(site: Site, op: layout.Pad) -> Options:
    (x,), widths = site.args, _widths(site, op)
    if op.mode != "constant":
        yield "pad", f'jnp.pad({x}, {widths}, "{op.mode}")'
        yield from _concatenated(site, op)
        return
    yield "pad", f"jnp.pad({x}, {widths}{keywords(constant_values=_filling(site, op) or None)})"
    yield "lax.pad", f'lax.pad({x}, jnp.array({op.value}, "{x.dtype}"), {[(*pair, 0) for pair in widths]})'


def _counts(site: Site, op: layout.Repeat) -> list[int]:
    return list(with_size((1,) * site.args[0].rank, op.axis, op.times))


@TORCH.of(layout.Repeat, "repeat_interleave repeat tile")
def torch_repeat(site: Site, op: layout.Repeat) -> Options:
    (x,) = site.args
    if op.whole:
        yield "repeat", f"{x}.repeat({listed(_counts(site, op))})"
        yield "tile", f"torch.tile({x}, {_counts(site, op)})"
    else:
        yield "repeat_interleave", f"{x}.repeat_interleave({op.times}, {op.axis})"


@TF.of(layout.Repeat, "repeat tile")
@JAX.of(layout.Repeat, "repeat tile")
def repeat(site: Site, op: layout.Repeat) -> Options:
    (x,), module = site.args, "tf" if site.target.framework == "tf" else "jnp"
    if op.whole:
        yield "tile", f"{module}.tile({x}, {_counts(site, op)})"
    else:
        yield "repeat", f"{module}.repeat({x}, {op.times}, {op.axis})"


@TORCH.of(layout.Diagonal, "diagonal")
@JAX.of(layout.Diagonal, "diagonal")
def diagonal(site: Site, op: layout.Diagonal) -> Options:
    yield "diagonal", f"{site.args[0]}.diagonal({op.offset}, {listed(op.axes)})"


@TF.of(layout.Diagonal, "diag_part")
def tf_diagonal(site: Site, op: layout.Diagonal) -> Options:
    (x,) = site.args
    pair = [axis % x.rank for axis in op.axes]
    last = permuted(site, x, [*(axis for axis in range(x.rank) if axis not in pair), *pair])
    yield "diag_part", f"tf.linalg.diag_part({last}{keywords(k=op.offset or None)})"


def _positions(site: Site, shape: tuple[int, ...], strides: tuple[int, ...], offset: int = 0) -> Operand:
    terms = [str(offset)] if offset else []
    for axis, (size, stride) in enumerate(zip(shape, strides, strict=True)):
        steps = grid(site.expression(Arange(count=size)).text, len(shape) - 1 - axis)
        terms.append(steps if stride == 1 else f"{steps} * {stride}")
    return Operand(f"({' + '.join(terms)})", "int64", shape)


@JAX.of(layout.Unfold, "take")
@ARRAY_API.of(layout.Unfold, "take")
def unfold_by_index(site: Site, op: layout.Unfold) -> Options:
    (x,), axis = site.args, op.axis % site.args[0].rank
    windows = site.expression(Take(axis=axis), x, _positions(site, (site.result.shape[axis], op.size), (op.step, 1)))
    yield "take", moved_axis(site, windows, axis + 1, -1).text


@TORCH.of(layout.Unfold, "unfold take")
def torch_unfold(site: Site, op: layout.Unfold) -> Options:
    yield "unfold", f"{site.args[0]}.unfold({op.axis}, {op.size}, {op.step})"
    if not op.view:
        yield from unfold_by_index(site, op)


@TF.of(layout.Unfold, "frame take")
def tf_unfold(site: Site, op: layout.Unfold) -> Options:
    (x,), axis = site.args, op.axis % site.args[0].rank
    shape = (*site.result.shape[: axis + 1], op.size, *x.shape[axis + 1 :])
    frames = x.derived(f"tf.signal.frame({x}, {op.size}, {op.step}, axis={op.axis})", shape)
    yield "frame", moved_axis(site, frames, axis + 1, -1).text
    yield from unfold_by_index(site, op)


@TF.of(layout.Strided, "take")
@JAX.of(layout.Strided, "take")
@ARRAY_API.of(layout.Strided, "take")
def strided_by_index(site: Site, op: layout.Strided) -> Options:
    yield "take", site.expression(Take(axis=None), site.args[0], _positions(site, op.shape, op.strides, op.offset)).text


@TORCH.of(layout.Strided, "as_strided through_view take")
def torch_strided(site: Site, op: layout.Strided) -> Options:
    """`as_strided` reads the storage, from where its argument starts, whatever that argument shows of it."""
    (x,), call = site.args, f"as_strided({op.shape}, {op.strides})"
    if not site.batching and not site.forward_mode:  # vmap wants the lanes first in memory, and a tangent has its own
        start = f".view(-1)[{op.offset}:]" if op.offset else ""
        yield "as_strided", f"{x}{'' if op.view else '.contiguous()'}{start}.{call}"
        if op.view:
            return
        if x.rank and not op.offset and not site.around:  # a derivative sees only what the view shows
            yield "through_view", f"{x}.contiguous()[..., ::2].{call}"
    yield from strided_by_index(site, op)


@TF.of(layout.EmbeddingBag, "take")
@JAX.of(layout.EmbeddingBag, "take")
@ARRAY_API.of(layout.EmbeddingBag, "take")
def bag_by_index(site: Site, op: layout.EmbeddingBag) -> Options:
    table, index, *weights = site.args
    rows = site.expression(Take(), table, index)
    for weight in weights:
        rows = rows.derived(f"({rows} * {weight}[..., None])")
    if op.padding is None:
        yield "take", site.expression(Reduce(fn=op.fn, axes=(1,)), rows).text
        return
    kept = index.derived(f"({index} != {op.padding})[..., None]", (*index.shape, 1), "bool")
    zero, one = (site.expression(Constant(dtype=table.dtype, values=(number,))) for number in (0, 1))
    total, count = (
        site.expression(Reduce(fn="sum", axes=(1,)), site.expression(Where(), kept, terms, zero))
        for terms in (rows, one)
    )
    yield "take", f"({total} / {site.expression(Binary(fn='max'), count, one)})" if op.fn == "mean" else total.text


@TORCH.of(layout.EmbeddingBag, "embedding_bag offsets take")
def torch_bag(site: Site, op: layout.EmbeddingBag) -> Options:
    table, index, *weights = site.args
    if not site.forward_mode and site.order < 2 and 0 not in site.lanes:  # it has only a first, reverse derivative
        options = keywords(mode=f'"{op.fn}"', padding_idx=op.padding)
        each = keywords(per_sample_weights=next(iter(weights), None))
        yield "embedding_bag", f"torch.nn.functional.embedding_bag({index}, {table}{options}{each})"
        offsets = f"torch.arange(0, {index}.numel(), {index}.shape[1], dtype={index}.dtype{on_device(site)})"
        each += ".flatten()" if weights else ""
        yield "offsets", f"torch.nn.functional.embedding_bag({index}.flatten(), {table}, {offsets}{options}{each})"
    yield from bag_by_index(site, op)


def _span_mask(site: Site, axes: tuple[int, ...]) -> Operand:
    x, conditions, shape = site.args[0], [], [1] * site.args[0].rank
    for axis in axes:
        places = grid(site.expression(Arange(axis=axis), x).text, x.rank - 1 - axis % x.rank)
        for comparison, given in zip((">=", "<"), site.args[1:3], strict=True):
            bound = as_dtype(site, given, "int64")
            negative = bound.derived(f"({bound} < 0)", dtype="bool")
            wrapped = site.expression(
                Where(), negative, bound.derived(f"({bound} + {length_of(site, x, axis)})"), bound
            )
            conditions.append(f"({places} {comparison} {wrapped})")
        shape[axis] = x.shape[axis]
    return Operand(f"({' & '.join(conditions)})", "bool", tuple(shape[min(axis % x.rank for axis in axes) :]))


def _span_key(site: Site, axes: tuple[int, ...]) -> str | None:
    """The slice itself, where the framework can read a bound from a tensor."""
    x, start, stop = site.args[:3]
    if site.around or site.target.framework not in ("torch", "tf"):
        return None
    own = [axis % x.rank for axis in axes]
    return listed(f"{start}:{stop}" if axis in own else ":" for axis in range(max(own) + 1))


@TORCH.of(layout.SpanSum, "mask slice")
@TF.of(layout.SpanSum, "mask slice")
@JAX.of(layout.SpanSum, "mask")
@ARRAY_API.of(layout.SpanSum, "mask")
def span_sum(site: Site, op: layout.SpanSum) -> Options:
    x, add_up = site.args[0], Reduce(fn="sum", axes=(op.axis,))
    zero = site.expression(Constant(dtype=x.dtype, values=(0,)))
    yield "mask", site.expression(add_up, site.expression(Where(), _span_mask(site, (op.axis,)), x, zero)).text
    if (key := _span_key(site, (op.axis,))) and site.args[1].dtype == site.args[2].dtype:
        yield "slice", site.expression(add_up, x.derived(f"{x}[{key}]")).text


def _filled(site: Site, op: layout.SpanFill) -> str:
    return site.expression(Where(), _span_mask(site, op.axes), site.args[3], site.args[0]).text


@TORCH.of(layout.SpanFill, "mask slice")
def torch_span_fill(site: Site, op: layout.SpanFill) -> Options:
    yield "mask", stored_back(site, _filled(site, op))
    if key := _span_key(site, op.axes):
        yield "slice", statement(site, f"[{key}] = {site.args[3].scalar or site.args[3]}")


@TF.of(layout.SpanFill, "mask")
@JAX.of(layout.SpanFill, "mask")
@ARRAY_API.of(layout.SpanFill, "mask")
def span_fill(site: Site, op: layout.SpanFill) -> Options:
    yield "mask", _filled(site, op)


# On one device, a shard is a copy. A sharded mode has a speller of its own.
TORCH.always(Shard, shard="{0}.clone()")
TF.always(Shard, shard="tf.identity({0})")
JAX.always(Shard, shard="jnp.copy({0})")
