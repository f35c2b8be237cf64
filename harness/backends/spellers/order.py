"""Spellings of sorting, searching and running sums."""

from harness.backends.idioms import moved_axis
from harness.backends.site import Options, Site, keywords, listed
from harness.backends.spellers.tables import JAX, TF, TORCH, as_dtype, length_of, sliced
from harness.backends.torch.table import on_device
from oracles.dtypes import INTEGERS
from oracles.ops.order import Arange, ArgReduce, Argsort, Cumulative, Searchsorted, Sorting


def _count(site: Site, op: Arange) -> str:
    return length_of(site, site.args[0], op.axis) if op.count is None else str(op.count)


@TORCH.of(Arange, "arange")
def torch_arange(site: Site, op: Arange) -> Options:
    yield "arange", site.mode.made(f"torch.arange({_count(site, op)}{on_device(site)})")


@TF.of(Arange, "range")
def tf_arange(site: Site, op: Arange) -> Options:
    yield "range", f"tf.range({_count(site, op)}, dtype=tf.int64)"


@JAX.of(Arange, "arange iota")
def jax_arange(site: Site, op: Arange) -> Options:
    yield "arange", f"jnp.arange({_count(site, op)})"
    yield "iota", f'lax.iota("int64", {_count(site, op)})'


@TORCH.of(ArgReduce, "function with_indices")
def torch_arg_reduce(site: Site, op: ArgReduce) -> Options:
    (x,) = site.args
    if x.dtype != "bool":
        yield "function", f"{x}.arg{op.fn}({op.axis})"
    yield "with_indices", f"{x}.{op.fn}({op.axis}).indices"


TF.always(ArgReduce, function="tf.arg{op.fn}({0}, {op.axis})")
JAX.always(ArgReduce, function="jnp.arg{op.fn}({0}, {op.axis})")


def _first(site: Site, op: Sorting, text: str) -> str:
    whole = site.args[0].derived(text, dtype=site.result.dtype)
    return text if op.count is None else sliced(site, whole, op.axis, f":{op.count}").text


def _is_stable(op: Sorting) -> bool:
    return isinstance(op, Argsort) and op.stable


@TORCH.of(Sorting, "sort topk")
def torch_sort(site: Site, op: Sorting) -> Options:
    (x,), part = site.args, "indices" if isinstance(op, Argsort) else "values"
    options = keywords(descending=op.descending or None, stable=_is_stable(op) or None)
    call = f"{x}.argsort(dim={op.axis}{options})" if part == "indices" else f"{x}.sort({op.axis}{options}).values"
    yield "sort", _first(site, op, call)
    if op.count is not None and not _is_stable(op):
        yield "topk", f"{x}.topk({op.count}, {op.axis}{keywords(largest=op.descending and None)}).{part}"


def _top_k(site: Site, op: Sorting, function: str) -> str:
    """It takes the largest on the last axis, and gives int32 indices."""
    last = moved_axis(site, site.args[0], op.axis, -1)
    call, shape = f"{function}({last}, {op.count})", (*last.shape[:-1], op.count or 0)
    part = last.derived(f"{call}[1]", shape, "int32") if isinstance(op, Argsort) else last.derived(f"{call}[0]", shape)
    return moved_axis(site, as_dtype(site, part, site.result.dtype), -1, op.axis).text


@TF.of(Sorting, "sort top_k")
def tf_sort(site: Site, op: Sorting) -> Options:
    options = keywords(direction='"DESCENDING"' if op.descending else None, stable=_is_stable(op) or None)
    call = f"tf.{op.op}({site.args[0]}, {op.axis}{options})"
    yield "sort", _first(site, op, f"tf.cast({call}, tf.int64)" if isinstance(op, Argsort) else call)
    if op.count and op.descending:
        yield "top_k", _top_k(site, op, "tf.math.top_k")


@JAX.of(Sorting, "sort top_k")
def jax_sort(site: Site, op: Sorting) -> Options:
    options = keywords(descending=op.descending or None, stable=op.stable and None if isinstance(op, Argsort) else None)
    call = f"jnp.{op.op}({site.args[0]}, {op.axis}{options})"
    yield "sort", _first(site, op, f'{call}.astype("int64")' if isinstance(op, Argsort) else call)
    # top_k goes by the sign bit too: a NaN may be the smallest, and -0.0 is below 0.0.
    if op.count and op.descending and not site.data.nan and (not _is_stable(op) or site.args[0].dtype in INTEGERS):
        yield "top_k", _top_k(site, op, "lax.top_k")


@TORCH.of(Searchsorted, "searchsorted bucketize")
def torch_searchsorted(site: Site, op: Searchsorted) -> Options:
    (edges, values), side = site.args, keywords(right=op.right or None)
    yield "searchsorted", f"torch.searchsorted({edges}, {values}{side})"
    yield "bucketize", f"torch.bucketize({values}, {edges}{side})"


def _side(op: Searchsorted) -> str:
    return keywords(side='"right"' if op.right else None)


@TF.of(Searchsorted, "searchsorted")
def tf_searchsorted(site: Site, op: Searchsorted) -> Options:
    edges, values = site.args
    flat = values if values.rank == 1 else f"tf.reshape({values}, [-1])"
    call = f"tf.searchsorted({edges}, {flat}{_side(op)}, out_type=tf.int64)"
    yield "searchsorted", call if values.rank == 1 else f"tf.reshape({call}, tf.shape({values}))"


@JAX.of(Searchsorted, "searchsorted sort compare_all scan_unrolled")
def jax_searchsorted(site: Site, op: Searchsorted) -> Options:
    for method in (None, "sort", "compare_all", "scan_unrolled"):
        options = _side(op) + keywords(method=method and f'"{method}"')
        yield method or "searchsorted", f'jnp.searchsorted({listed(site.args)}{options}).astype("int64")'


@TORCH.of(Cumulative, "function")
def torch_cumulative(site: Site, op: Cumulative) -> Options:
    dtype, mirror = site.result.dtype, f".flip({op.axis})" if op.reverse else ""
    stated = op.dtype or dtype in INTEGERS[1:]  # narrow integers would be widened
    options = keywords(dtype=f"torch.{dtype}" if stated else None)
    yield "function", f"{site.args[0]}{mirror}.cum{op.fn}({op.axis}{options}){mirror}"


@TF.of(Cumulative, "function")
def tf_cumulative(site: Site, op: Cumulative) -> Options:
    x = as_dtype(site, site.args[0], site.result.dtype)
    yield "function", f"tf.math.cum{op.fn}({x}, {op.axis}{keywords(reverse=op.reverse or None)})"


@JAX.of(Cumulative, "function lax associative_scan")
def jax_cumulative(site: Site, op: Cumulative) -> Options:
    (x,), dtype = site.args, site.result.dtype
    if not op.reverse:
        stated = f'"{dtype}"' if op.dtype or dtype in INTEGERS else None
        yield "function", f"jnp.cum{op.fn}({x}, {op.axis}{keywords(dtype=stated)})"
    x, options = as_dtype(site, x, dtype), keywords(axis=op.axis % x.rank, reverse=op.reverse or None)
    yield "lax", f"lax.cum{op.fn}({x}{options})"
    if not site.data.resized:  # it recurses on the length
        yield "associative_scan", f"lax.associative_scan(jnp.{'add' if op.fn == 'sum' else 'multiply'}, {x}{options})"
