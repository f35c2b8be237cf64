"""The tables, and phrases that differ between the frameworks only in a name."""

from harness.backends.array_api import ARRAY_API
from harness.backends.jax.table import SPELLINGS as JAX
from harness.backends.site import Operand, Site
from harness.backends.tf.table import SPELLINGS as TF
from harness.backends.torch.table import SPELLINGS as TORCH
from oracles.dtypes import DType
from oracles.ops.gather import Index
from oracles.ops.glue import Cast

__all__ = ["ARRAY_API", "JAX", "TF", "TORCH", "as_dtype", "length_of", "sliced"]


def length_of(site: Site, x: Operand, axis: int) -> str:
    """A number, unless later calls change sizes."""
    if not site.data.resized:
        return str(x.shape[axis])
    return f"tf.shape({x}, tf.int64)[{axis}]" if site.target.framework == "tf" else f"{x}.shape[{axis}]"


def as_dtype(site: Site, x: Operand, dtype: DType) -> Operand:
    return x if x.dtype == dtype else site.expression(Cast(dtype=dtype), x)


def sliced(site: Site, x: Operand, axis: int, item: str | None) -> Operand:
    """`x[..., item]` on one axis. None adds an axis there."""
    return site.expression(Index(key=(*[":"] * (axis if axis >= 0 else axis + x.rank), item)), x)
