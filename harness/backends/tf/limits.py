"""What TensorFlow does not support, or defines differently from the reference."""

from harness.backends.backend import Limit
from harness.backends.idioms import adds_booleans, drops
from harness.backends.site import Site
from oracles.dtypes import FLOATS
from oracles.ops.gather import Take
from oracles.ops.misuse import Misuse
from oracles.ops.order import ArgReduce, Searchsorted, Sorting
from oracles.ops.transform import Vmap
from oracles.ops.update import Put, Write


def _scatters_extremum(site: Site) -> bool:
    """Without the old element, a write is spelled with segments."""
    op = site.op
    return isinstance(op, Write) and op.combine in ("min", "max") and op.include_self and site.result.dtype in FLOATS


def _drops_without_gather_nd(site: Site) -> bool:
    op = site.op
    if not drops(op):
        return False
    return isinstance(op, Take | Put) and op.axis is not None and op.axis % site.args[0].rank != op.batch_dims


LIMITS = (
    Limit(
        "sum-of-booleans",
        "a scatter-add does not take bool",
        "tf.tensor_scatter_nd_add: it has no kernel for it outside XLA",
        adds_booleans,
    ),
    Limit(
        "drop",
        "tf.gather cannot ignore a bad index; only gather_nd can, on leading axes",
        "tf.gather_nd takes bad_indices_policy, and tf.gather does not",
        _drops_without_gather_nd,
    ),
    Limit(
        "no-lanes",
        "vectorized_map needs at least one lane, and it is the only map that nests in another transform",
        "tf.vectorized_map, elems: the batch size is at least 1",
        lambda site: isinstance(site.op, Vmap) and site.around and not site.result.shape[site.op.out_axis],
    ),
    Limit(
        "scatter-nan",
        "scatter-min and scatter-max ignore a NaN update, in every mode",
        "measured in 2.22.0; scatter_nd_op_cpu_impl.h uses Eigen's cwiseMin and cwiseMax, which leave NaN open",
        lambda site: site.data.nan and _scatters_extremum(site),
    ),
    Limit(
        "order-nan",
        "sorting, searching and argmax give NaN no fixed place",
        "core/kernels/topk_op.cc and searchsorted_op.cc compare with `<`; Eigen's argmax does the same",
        lambda site: site.data.nan and isinstance(site.op, ArgReduce | Sorting | Searchsorted),
    ),
    Limit(
        "unchecked-index",
        "only CPU kernels outside XLA raise for an index out of range",
        "tf.gather: a GPU stores 0 and XLA does not check; tf.tensor_scatter_nd_update: a GPU ignores the index",
        lambda site: (
            isinstance(site.op, Misuse)
            and site.op.mistake in ("read", "write")
            and (site.mode.on_gpu or not site.mode.checks_indices)
        ),
    ),
)
