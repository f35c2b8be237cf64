"""`tf:*:xla`: `tf.function` with `jit_compile=True`."""

from collections.abc import Hashable, Mapping

from harness.backends import xla
from harness.backends.backend import Limit, Switch
from harness.backends.mode import Effort, InputTypes
from harness.backends.site import Option, Site, Spellings
from harness.backends.tf.modes.graph import Graph, tf_function
from oracles.case import Case, Settings
from oracles.ops.addressing import Addressed, Keyed
from oracles.ops.keys import has_step
from oracles.ops.layout import Unfold
from oracles.ops.transform import Backward, Jacobian
from oracles.ops.update import Segment, Write

_JIT = "tf.function({}, autograph=False, jit_compile=True)"
_CONSTANT_MASKS = """\
def run(*inputs):
    masks = {place: x.numpy() for place, x in enumerate(inputs) if x.dtype == tf.bool}

    def with_masks(*given):
        return program(*(tf.constant(masks[place]) if place in masks else x for place, x in enumerate(given)))

    return tf.function(with_masks, autograph=False, jit_compile=True)(*inputs)
"""


def _strides_over_a_selection(site: Site) -> bool:
    stepped = isinstance(site.op, Keyed) and has_step(site.op.key)
    return stepped and site.args[0].selected


def _differentiates_indexing_of_a_selection(site: Site) -> bool:
    indexes = isinstance(site.op, Addressed | Segment) and any(arg.selected for arg in site.args)
    return site.differentiating and indexes


def _loops_inside_a_loop(site: Site) -> bool:
    """Whether vectorized_map may fall back to a loop for this step, inside another vectorized_map."""
    depth = len(site.lanes) + sum(isinstance(outer, Jacobian) for outer in site.around)
    scatters = isinstance(site.op, Write | Segment) or (isinstance(site.op, Addressed) and site.differentiating)
    return depth > 1 and scatters


_LIMITS = (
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
        lambda site: isinstance(site.op, Backward),
        raised_as=("tensorflow.python.framework.errors_impl.UnimplementedError",),
        saying=r"TensorList crossing the XLA/TF boundary",
        evident=True,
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
        lambda site: any(arg.selected for arg in site.args),
        raised_as=("tensorflow.python.framework.errors_impl.UnimplementedError",),
        saying=r"^UnimplementedError: Dynamic ",
        evident=True,
    ),
    Limit(
        "xla-dynamic-frames",
        "tf.signal.frame counts its frames with a range, which XLA wants constant, so no mask may decide it",
        "its error says that arguments which give a shape must be known at compile time; measured in 2.22.0",
        lambda site: isinstance(site.op, Unfold) and site.args[0].selected,
        raised_as=("tensorflow.python.framework.errors_impl.InvalidArgumentError",),
        saying=r"with op Range must be a compile-time constant",
        evident=True,
    ),
    Limit(
        "xla-dynamic-int64",
        "where a mask decides a size, XLA takes a computed subscript only as int32",
        "its error says that a slice's start has to be int32 when it is dynamic; measured in 2.22.0",
        lambda site: any(x.selected for x in site.args) and "int64" in (x.dtype for x in site.args),
        raised_as=("tensorflow.python.framework.errors_impl.InvalidArgumentError",),
        saying=r"begin shape has to be int32",
        evident=True,
    ),
    Limit(
        "xla-narrow-integers",
        "XLA has no kernel for some sorts, searches and running sums of integers below 32 bits",
        "tf2xla/g3doc/cpu_supported_ops.md lists the types of each operation",
        lambda site: (
            site.op.family == "order"
            and not {site.result.dtype, *(x.dtype for x in site.args)}.isdisjoint(("int8", "int16", "uint8"))
        ),
        raised_as=("tensorflow.python.framework.errors_impl.InvalidArgumentError",),
        saying=r"Detected unsupported operations.*\bDT_(INT8|INT16|UINT8)\b",
        evident=True,
    ),
)


class Xla(Graph):
    builds_on = "graph"
    compiler = "xla"
    checks_indices = False
    effort = Effort(
        share=2.5, keep=0.25, pack=8, quick=0.8, specialises=True, reduce_seconds=90.0, operations=9, favours=("mask",)
    )
    limits = _LIMITS
    spellings = Spellings()

    def wrap(self, function: str, settings: Settings, inputs: InputTypes) -> str:
        return self.placed(tf_function(function, settings, inputs, ", jit_compile=True"))

    def switches(self, settings: Settings) -> Mapping[str, Switch]:
        masks = Switch("make each mask a constant, so that no size depends on data", _CONSTANT_MASKS)
        return {"dynamic_sizes": masks} | xla.switches_by_flags(self.target, _JIT)

    def lacks(self, site: Site, option: Option) -> bool:
        match option[0]:
            case "scatter_nd":  # it wants the shape as a constant
                return site.args[0].selected
            case "variable":  # it has no assignment to a slice with a step
                return isinstance(site.op, Keyed) and has_step(site.op.key)
            case "sorted":  # it needs the number of segments, which these functions take from the data
                return isinstance(site.op, Segment)
        return False

    def pack_key(self, case: Case) -> Hashable | None:
        # Many XLA kernels take the bound of a size that depends on a mask for the size itself.
        has_mask = any(type_.trues is not None for type_ in case.program.inputs.values())
        return None if has_mask else super().pack_key(case)
