"""What TensorFlow does not support, or defines differently from the reference."""

from harness.backends.backend import Limit
from harness.backends.idioms import adds_booleans, drops
from harness.backends.site import Site
from oracles.dtypes import FLOATS
from oracles.ops.addressing import Addressed, Keyed
from oracles.ops.gather import Take
from oracles.ops.keys import has_step
from oracles.ops.layout import Unfold
from oracles.ops.misuse import Misuse
from oracles.ops.order import ArgReduce, Searchsorted, Sorting
from oracles.ops.transform import Backward, Jacobian, Vmap
from oracles.ops.update import Put, Segment, Write


def _scatters_extremum(site: Site) -> bool:
    """Without the old element, a write is spelled with segments."""
    op = site.op
    return isinstance(op, Write) and op.combine in ("min", "max") and op.include_self and site.result.dtype in FLOATS


def _drops_without_gather_nd(site: Site) -> bool:
    op = site.op
    if not drops(op):
        return False
    return isinstance(op, Take | Put) and op.axis is not None and op.axis % site.args[0].rank != op.batch_dims


def _strides_over_a_selection(site: Site) -> bool:
    stepped = isinstance(site.op, Keyed) and has_step(site.op.key)
    return site.target.mode == "xla" and stepped and site.args[0].selected


def _differentiates_indexing_of_a_selection(site: Site) -> bool:
    indexes = isinstance(site.op, Addressed | Segment) and any(arg.selected for arg in site.args)
    return site.target.mode == "xla" and site.differentiating and indexes


def _loops_inside_a_loop(site: Site) -> bool:
    """Whether vectorized_map may fall back to a loop for this step, inside another vectorized_map."""
    depth = len(site.lanes) + sum(isinstance(outer, Jacobian) for outer in site.around)
    scatters = isinstance(site.op, Write | Segment) or (isinstance(site.op, Addressed) and site.differentiating)
    return site.target.mode == "xla" and depth > 1 and scatters


LIMITS = (
    Limit(
        "sum-of-booleans",
        "a scatter-add does not take bool",
        "tf.tensor_scatter_nd_add: it has no kernel for it outside XLA",
        adds_booleans,
    ),
    Limit(
        "xla-nested-fallback",
        "a scatter under nested vectorized_map can become a list of lists, for which XLA has no kernel",
        "tf2xla/kernels/tensor_list_ops.cc: TensorListReserve takes no nested list; measured in 2.22.0",
        _loops_inside_a_loop,
    ),
    Limit(
        "xla-list-at-boundary",
        "the states that a loop keeps for a derivative cannot leave a compiled function",
        "TensorFlow's XLA guide, Known issues: TensorArray TF/XLA interconversion is not supported",
        lambda site: site.target.mode == "xla" and isinstance(site.op, Backward),
        raised_as=("tensorflow.python.framework.errors_impl.UnimplementedError",),
        saying=r"TensorList crossing the XLA/TF boundary",
    ),
    Limit(
        "xla-dynamic-stride",
        "XLA has no slice with a step on a size that depends on a mask",
        "tf2xla/kernels/strided_slice_op.cc: a dynamic axis needs a stride of 1; measured in 2.22.0",
        _strides_over_a_selection,
    ),
    Limit(
        "xla-dynamic-gradient",
        "the gradient of an indexing operation may need its operand's shape, which XLA wants as a constant",
        "tf2xla/kernels/scatter_nd_op.cc: the shape must be a constant; measured in 2.22.0 for gather_nd",
        _differentiates_indexing_of_a_selection,
    ),
    Limit(
        "xla-dynamic-refusal",
        "XLA declines some operations on a size that depends on a mask, such as reshaping an inner axis of at most 1",
        "xla/service/dynamic_dimension_inference.cc: it returns Unimplemented for a case that it leaves out",
        lambda site: site.target.mode == "xla" and any(arg.selected for arg in site.args),
        raised_as=("tensorflow.python.framework.errors_impl.UnimplementedError",),
        saying=r"^UnimplementedError: Dynamic ",
    ),
    Limit(
        "xla-dynamic-frames",
        "tf.signal.frame counts its frames with a range, which XLA wants constant, so no mask may decide it",
        "its error says that arguments which give a shape must be known at compile time; measured in 2.22.0",
        lambda site: site.target.mode == "xla" and isinstance(site.op, Unfold) and site.args[0].selected,
        raised_as=("tensorflow.python.framework.errors_impl.InvalidArgumentError",),
        saying=r"with op Range must be a compile-time constant",
    ),
    Limit(
        "xla-dynamic-int64",
        "where a mask decides a size, XLA takes a computed subscript only as int32",
        "its error says that a slice's start has to be int32 when it is dynamic; measured in 2.22.0",
        lambda site: (
            site.target.mode == "xla" and any(x.selected for x in site.args) and "int64" in (x.dtype for x in site.args)
        ),
        raised_as=("tensorflow.python.framework.errors_impl.InvalidArgumentError",),
        saying=r"begin shape has to be int32",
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
        "xla-narrow-integers",
        "XLA has no kernel for some sorts, searches and running sums of integers below 32 bits",
        "tf2xla/g3doc/cpu_supported_ops.md lists the types of each operation",
        lambda site: (
            site.target.mode == "xla"
            and site.op.family == "order"
            and not {site.result.dtype, *(x.dtype for x in site.args)}.isdisjoint(("int8", "int16", "uint8"))
        ),
        raised_as=("tensorflow.python.framework.errors_impl.InvalidArgumentError",),
        saying=r"Detected unsupported operations.*\bDT_(INT8|INT16|UINT8)\b",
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
            and (site.target.mode == "xla" or site.target.device == "gpu")
        ),
    ),
    Limit(
        "gpu-dtype",
        "outside XLA, int32 tensors stay on the host, so no GPU kernel would be tested",
        "TensorFlow's XLA guide, Known issues: int32 variables are always placed on the host",
        lambda site: site.op.family and site.result.dtype == "int32" and site.target.mode != "xla",
        devices=("gpu",),
    ),
    Limit(
        "gpu-kernel",
        "there is no GPU kernel for an operation at a dtype other than float32",
        "common_runtime/eager/context.cc: SelectDevice raises this when soft placement is off",
        lambda site: site.target.mode != "xla" and {site.result.dtype, *(x.dtype for x in site.args)} != {"float32"},
        raised_as=("tensorflow.python.framework.errors_impl.InvalidArgumentError",),
        saying=r"Could not satisfy (explicit )?device specification",
        devices=("gpu",),
    ),
)
