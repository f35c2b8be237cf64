"""MLX spellings of sorting, searching and running sums. Its indices are uint32."""

from harness.backends.mlx.indexing import untracked
from harness.backends.mlx.table import SPELLINGS
from harness.backends.site import Code, Operand, Options, Site, keywords, listed
from harness.backends.spellers.tables import as_dtype, sliced
from oracles.dtypes import FLOATS
from oracles.ops.glue import Flip
from oracles.ops.order import ArgReduce, Argsort, Cumulative, Searchsorted, Sort, Sorting

SPELLINGS.always(ArgReduce, function="mx.arg{op.fn}({0}, {op.axis}).astype(mx.int64)")


def _first(site: Site, op: Sorting, x: Operand) -> Operand:
    return x if op.count is None else sliced(site, x, op.axis, f":{op.count}")


def _turned(site: Site, op: Sorting, x: Operand) -> Operand:
    """MLX only sorts upwards."""
    return site.expression(Flip(axis=op.axis), x) if op.descending else x


@SPELLINGS.of(Sort, "sort topk partition")
def sort(site: Site, op: Sort) -> Options:
    def in_order(values: Operand) -> Operand:
        return _turned(site, op, values.derived(f"mx.sort({values}, {op.axis})"))

    (x,) = site.args
    yield "sort", _first(site, op, in_order(x)).text
    if not op.count or site.data.nan:  # only `sort` and `argsort` say where NaN goes
        return
    if op.descending:
        yield "topk", in_order(x.derived(f"mx.topk({x}, {op.count}, {op.axis})", site.result.shape)).text
    else:
        yield "partition", in_order(_first(site, op, x.derived(f"mx.partition({x}, {op.count - 1}, {op.axis})"))).text


@SPELLINGS.of(Argsort, "argsort negated argpartition")
def argsort(site: Site, op: Argsort) -> Options:
    def places(call: str) -> Operand:
        return x.derived(f"{call}.astype(mx.int64)", dtype="int64")

    (x,) = site.args
    if op.descending and op.stable:  # turned twice, equal elements keep their order
        mirrored = _turned(site, op, places(f"mx.argsort({_turned(site, op, x)}, {op.axis})"))
        yield "argsort", f"({x.shape[op.axis] - 1} - {_first(site, op, mirrored)})"
    else:
        yield "argsort", _first(site, op, _turned(site, op, places(f"mx.argsort({x}, {op.axis})"))).text
    if site.data.nan or (op.descending and x.dtype not in FLOATS):
        return
    keys = f"-{untracked(x)}" if op.descending else untracked(x)
    if op.descending:
        yield "negated", _first(site, op, places(f"mx.argsort({keys}, {op.axis})")).text
    if op.count and not op.stable:
        chosen = site.temporary("chosen")
        first = _first(site, op, places(f"mx.argpartition({keys}, {op.count - 1}, {op.axis})"))
        ranks = f"mx.argsort(mx.take_along_axis({keys}, {chosen}, {op.axis}), {op.axis})"
        yield "argpartition", Code(f"mx.take_along_axis({chosen}, {ranks}, {op.axis})", (f"{chosen} = {first}",))


@SPELLINGS.of(Searchsorted, "searchsorted")
def searchsorted(site: Site, op: Searchsorted) -> Options:
    side = keywords(side='"right"' if op.right else None)
    yield "searchsorted", f"mx.searchsorted({listed(site.args)}{side}).astype(mx.int64)"


@SPELLINGS.of(Cumulative, "function")
def cumulative(site: Site, op: Cumulative) -> Options:
    x = as_dtype(site, site.args[0], site.result.dtype)
    yield "function", f"mx.cum{op.fn}({x}, {op.axis}{keywords(reverse=op.reverse or None)})"
