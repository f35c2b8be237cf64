"""What JAX does not support, or defines differently from the reference."""

from harness.backends.backend import Limit
from harness.backends.idioms import adds_booleans
from harness.backends.site import Site
from oracles.dtypes import WIDEST
from oracles.ops.misuse import Misuse
from oracles.ops.update import PutWindow, Segment, Write


def _differentiates_product_with_duplicates(site: Site) -> bool:
    op = site.op
    if not (site.differentiating and isinstance(op, Write | Segment) and op.combine == "mul"):
        return False
    if isinstance(op, Segment):
        return True
    distinct = op.unique or isinstance(op, PutWindow) or [i.dtype for i in site.args[1:-1]] in ([], ["bool"])
    return not distinct


LIMITS = (
    Limit(
        "x32",
        "with `x32`, a value of 64 bits would silently get 32",
        "JAX documentation, Default dtypes and the X64 flag",
        lambda site: site.settings.get("x32") and {site.result.dtype, *(x.dtype for x in site.args)} & {*WIDEST},
    ),
    Limit(
        "sum-of-booleans",
        "a scatter-add does not take bool",
        "jax.numpy.ndarray.at: add raises TypeError for it",
        adds_booleans,
    ),
    Limit(
        "product-derivative",
        "a scatter-multiply has a derivative for its updates only with unique_indices=True",
        "jax/_src/lax/slicing.py: otherwise the rules for scatter_mul's updates raise NotImplementedError",
        _differentiates_product_with_duplicates,
        raised_as=("builtins.NotImplementedError",),
        saying=r"scatter_mul gradients are only implemented",
    ),
    Limit(
        "extremum-without-self",
        "a scatter-min or scatter-max that leaves the old element out has no differentiable spelling",
        "jax.numpy.ndarray.at: min and max always include the old element",
        lambda site: (
            site.differentiating
            and isinstance(site.op, Write)
            and site.op.combine in ("min", "max")
            and not site.op.include_self
        ),
    ),
    Limit(
        "unchecked-index",
        "an index out of range never raises",
        "jax.numpy.ndarray.at: by default such a read is clipped and such a write is dropped",
        lambda site: isinstance(site.op, Misuse) and site.op.mistake in ("read", "write"),
    ),
)
