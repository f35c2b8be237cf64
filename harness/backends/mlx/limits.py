"""What MLX does not support, or defines differently from the reference."""

from harness.backends.backend import Limit
from harness.backends.idioms import drops
from harness.backends.site import Site
from oracles.dtypes import INTEGERS
from oracles.ops.addressing import Keyed
from oracles.ops.misuse import Misuse
from oracles.ops.order import Cumulative, Searchsorted
from oracles.ops.update import Segment, Write


def _mistake(site: Site) -> str | None:
    return site.op.mistake if isinstance(site.op, Misuse) else None


def _combine(site: Site) -> str | None:
    return site.op.combine if isinstance(site.op, Write | Segment) else None


def _scatters_in_forward_mode(site: Site) -> bool:
    """The reverse derivative of a read is a scatter too."""
    return site.forward_mode and (site.reverse_mode or _combine(site) is not None)


_INDEXING = "MLX documentation, Indexing Arrays"

LIMITS = (
    Limit(
        "drop",
        "no indexing function drops an index that is out of range",
        f"{_INDEXING}: indexing out of bounds is undefined behavior",
        lambda site: drops(site.op),
    ),
    Limit(
        "unchecked-index",
        "an index out of range never raises",
        f"{_INDEXING}: indexing does not perform bounds checking",
        lambda site: _mistake(site) in ("read", "write"),
    ),
    Limit(
        "mutable",
        "arrays accept item assignment",
        f"{_INDEXING}: in place updates",
        lambda site: _mistake(site) == "assign",
    ),
    Limit(
        "promotes",
        "two dtypes are promoted, and never refused",
        "mlx.core.result_type gives the dtype for any two",
        lambda site: _mistake(site) == "dtypes",
    ),
    Limit(
        "boolean-scalar",
        "a key cannot have True or False among its items",
        f"{_INDEXING}: a boolean index is supported only as the mask of an assignment",
        lambda site: isinstance(site.op, Keyed) and any(isinstance(item, bool) for item in site.op.key),
    ),
    Limit(
        "integer-matmul",
        "matmul takes no integers, nor do the functions that are built on it",
        "mlx.core.matmul says so in its error; mlx.core.einsum: contractions have the requirements of matmul",
        lambda site: site.op.family == "matmul" and site.result.dtype in INTEGERS,
        raised_as=("builtins.ValueError",),
        saying=r"\[matmul\] Only (inexact|real floating point) types are supported",
    ),
    Limit(
        "scatter-forward",
        "a write through index arrays has no forward derivative, nor has a product, min or max through a slice",
        "mlx/primitives.cpp: Scatter::jvp and SliceUpdate::jvp say that they are not implemented",
        _scatters_in_forward_mode,
        raised_as=("builtins.RuntimeError",),
        saying=r"\[scatter\] JVP not yet implemented|\[SliceUpdate\] JVP for product, minimum and maximum not",
    ),
    Limit(
        "product-derivative",
        "a scatter-multiply has no reverse derivative",
        "mlx/primitives.cpp: Scatter::vjp says that it is not implemented",
        lambda site: site.reverse_mode and _combine(site) == "mul",
        raised_as=("builtins.RuntimeError",),
        saying=r"\[scatter\] VJP not implemented for scatter_prod",
    ),
    Limit(
        "running-product-forward",
        "a running product has no forward derivative",
        "mlx/primitives.cpp: Scan::jvp says that it is not implemented",
        lambda site: site.forward_mode and isinstance(site.op, Cumulative) and site.op.fn == "prod",
        raised_as=("builtins.RuntimeError",),
        saying=r"JVP is not implemented for cumulative prod",
    ),
    Limit(
        "mapped-edges",
        "vmap cannot map over the edges of a search",
        "mlx.core.searchsorted says in its error that only the values can be mapped",
        lambda site: isinstance(site.op, Searchsorted) and site.args[0].mapped,
        raised_as=("builtins.ValueError", "builtins.RuntimeError"),
        saying=r"\[searchsorted\] Cannot vmap over the sorted sequence",
    ),
)
