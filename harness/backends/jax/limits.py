"""What JAX does not support, or defines differently from the reference."""

from harness.backends.backend import Limit
from harness.backends.idioms import adds_booleans
from harness.backends.site import Site
from oracles.ops.misuse import Misuse
from oracles.ops.update import PutWindow, Segment, Write

# Sums and multiples of one symbol that agree for two of its values agree for all. So sizes that were equal in every
# call can differ only if they round or clamp a symbol, or have two. Any other difference is a shape rule's bug.
_ROUNDED_SYMBOL = r"\b(floordiv|mod|min|max)\([^)]*\bn\d+\b"
_TWO_SYMBOLS = r"\b(?P<first>n\d+)\b.*\b(?!(?P=first)\b)n\d+\b"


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
        "symbolic-size",
        "a function that is traced for symbolic sizes cannot branch on one, or use one as a Python number",
        "JAX documentation, Shape polymorphism: errors in presence of shape polymorphism",
        lambda site: site.data.resized and site.target.compiled,
        raised_as=(
            "jax.errors.InconclusiveDimensionOperation",
            "jax._src.core.InconclusiveDimensionOperation",
        ),
    ),
    Limit(
        "symbolic-shape",
        "shapes that agree in every call are refused unless they agree for every value of a symbolic size",
        "JAX documentation, Shape polymorphism: errors in presence of shape polymorphism",
        lambda site: site.data.resized and site.target.compiled,
        raised_as=("builtins.TypeError", "builtins.ValueError"),
        saying=rf"(?i)^(?=.*(shape|dimension|size)).*({_ROUNDED_SYMBOL}|{_TWO_SYMBOLS})",
    ),
    Limit(
        "symbolic-broadcast",
        "a symbolic size is not broadcast, even in a call where it is 1",
        "JAX documentation, Shape polymorphism: errors in presence of shape polymorphism",
        lambda site: site.data.resized_from_one and site.target.compiled,
        raised_as=("builtins.TypeError", "builtins.ValueError"),
        saying=r"(?i)incompatible shapes for broadcasting.*\bn\d+\b",
    ),
    Limit(
        "unchecked-index",
        "an index out of range never raises",
        "jax.numpy.ndarray.at: by default such a read is clipped and such a write is dropped",
        lambda site: isinstance(site.op, Misuse) and site.op.mistake in ("read", "write"),
    ),
)
