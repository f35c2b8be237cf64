"""What PyTorch does not support, or defines differently from the reference."""

from harness.backends.backend import Limit
from harness.backends.idioms import drops
from harness.backends.site import Site
from harness.backends.torch.dtensor import GLOO_LACKS
from oracles.dtypes import INTEGERS
from oracles.ops.addressing import Addressed, Keyed
from oracles.ops.glue import Binary, Cast, Constant, Copy, Detach, Shard, Transpose, Unary
from oracles.ops.keys import advanced_parts_adjacent, place_key
from oracles.ops.layout import SpanFill, SpanSum
from oracles.ops.matmul import Matmul
from oracles.ops.misuse import Misuse
from oracles.ops.transform import Transform
from oracles.ops.update import Segment, Write

_DATA_DEPENDENT = "torch.fx.experimental.symbolic_shapes.GuardOnDataDependentSymNode"


def _split_only_by_empty_ellipsis(site: Site) -> bool:
    if not isinstance(site.op, Keyed) or "..." not in site.op.key:
        return False
    indices = site.args[1:-1] if isinstance(site.op, Write) else site.args[1:]
    parts = place_key(site.op.key, site.args[0].rank, [index.type for index in indices])
    visible = [part for part in parts if part.kind != "ellipsis" or part.width]
    return advanced_parts_adjacent(visible) and not advanced_parts_adjacent(parts) and len(indices) > 0


def _may_break_the_graph(site: Site) -> bool:
    indices = site.args[1:] if isinstance(site.op, Addressed | SpanFill | SpanSum) else []
    reads_data = any(index.dtype == "bool" or (index.dtype in INTEGERS and not index.rank) for index in indices)
    return site.target.compiled and (reads_data or isinstance(site.op, Transform | Misuse))


def _is_elementwise(site: Site) -> bool:
    return isinstance(site.op, Constant | Shard | Copy | Detach | Cast | Transpose | Unary | Binary)


def _multiplies_matrices(site: Site) -> bool:
    return isinstance(site.op, Matmul) and all(x.rank == 2 for x in site.args)


def _reads_a_split_value(site: Site) -> bool:
    return site.target.sharded and any(x.split for x in site.args)


def _may_write_in_place(site: Site) -> bool:
    """Some layouts are spelled as a write into zeros, as the derivative of a read is; and a body may hold either."""
    return site.op.family in ("update", "layout") or isinstance(site.op, Transform)


def _mistake(site: Site) -> str | None:
    return site.op.mistake if isinstance(site.op, Misuse) else None


LIMITS = (
    Limit(
        "drop",
        "no indexing function drops an index that is out of range",
        "torch.gather and Tensor.index_put_ have no such mode",
        lambda site: drops(site.op),
    ),
    Limit(
        "empty-ellipsis",
        "an ellipsis that covers no axis does not separate index arrays, as it does in NumPy",
        "ATen/TensorIndexing.h: such an ellipsis leaves no gap between the indices; measured in 2.13.0",
        _split_only_by_empty_ellipsis,
    ),
    Limit(
        "mutable",
        "tensors accept item assignment",
        "torch.Tensor: indexing and slicing can modify the contents",
        lambda site: _mistake(site) == "assign",
    ),
    Limit(
        "unchecked-index",
        "only ATen's CPU kernels are relied on to raise for an index out of range; others may assert and abort",
        "CUDA's index kernel checks with CUDA_KERNEL_ASSERT; measured for inductor in 2.13.0",
        lambda site: _mistake(site) in ("read", "write") and site.target[1:] not in (("cpu", "eager"), ("cpu", "aot")),
    ),
    Limit(
        "product-second-derivative",
        "a scattered product has no second derivative where two of its factors are 0",
        "the errors of scatter_reduce and index_reduce say that this is unsupported; measured in 2.13.0",
        lambda site: isinstance(site.op, Write | Segment) and site.op.combine == "mul" and site.differentiating,
        raised_as=("builtins.RuntimeError",),
        saying=r"Double backward is unsupported for (src|source) when >1 zeros",
    ),
    Limit(
        "graph-break",
        "Dynamo cannot capture every transform, mask or index of rank 0, so part of the program would run eagerly",
        "torch.compile: with fullgraph=True, a graph break raises an error",
        _may_break_the_graph,
        raised_as=("torch._dynamo.exc.Unsupported", "torch._dynamo.exc.UserError", _DATA_DEPENDENT),
        # The root cause. Dynamo also wraps an operator's own error in Unsupported, and that is a finding.
        saying=r"^(Unsupported|UserError|GuardOnDataDependentSymNode|Dynamic\w+|DataDependent\w+): (?!Observed)",
        unless=r"likely to be a Dynamo bug|INTERNAL ASSERT FAILED",
    ),
    Limit(
        "interpreter-bfloat16",
        "Triton's interpreter has no bfloat16",
        "Triton's programming guide, Debugging Triton: limitations of the interpreter",
        lambda site: site.target.mode == "triton" and "bfloat16" in (site.result.dtype, *(x.dtype for x in site.args)),
    ),
    Limit(
        "dtensor-strategy",
        "DTensor has no strategy for some operators, though it has for arithmetic, copies and products of matrices",
        "torch/distributed/tensor/_sharding_prop.py and _decompositions.py: they raise these on purpose",
        lambda site: site.target.sharded and not _is_elementwise(site) and not _multiplies_matrices(site),
        raised_as=("builtins.RuntimeError",),
        saying=r"^NotImplementedError: Operator \S+ does not have a sharding strategy registered|"
        r"^RuntimeError: Decomposition requires redistribution for ",
    ),
    Limit(
        "dtensor-view",
        "DTensor does not move data for a view, so it refuses to reshape or unbind some axes that are split",
        "torch/distributed/tensor/_ops/_view_ops.py and _tensor_ops.py: they ask for a redistribution first",
        lambda site: _reads_a_split_value(site) and not _is_elementwise(site),
        raised_as=("builtins.RuntimeError",),
        saying=r"^RuntimeError: .*(Please (explicitly )?redistribute the (input|tensor) |"
        r"It cannot be performed without redistribution)|^NotImplementedError: Redistribute from .*_StridedShard",
    ),
    Limit(
        "dtensor-in-place",
        "DTensor refuses a write in place that would change how its tensor is split",
        "torch/distributed/tensor/_ops/utils.py: it asks for the operator that is out of place",
        lambda site: _reads_a_split_value(site) and _may_write_in_place(site),
        raised_as=("builtins.RuntimeError",),
        saying=r"^RuntimeError: \S+ in-place operations that require placement changes are not supported",
    ),
    Limit(
        "gloo-dtype",
        "gloo's collectives take neither complex numbers nor int16",
        "c10d/ProcessGroupGlooDetail.hpp: GENERATE_ALL_TYPES lists what they take; measured in 2.13.0",
        lambda site: site.target.sharded and any(x.dtype in GLOO_LACKS for x in site.args),
    ),
    Limit(
        "dtensor-mask",
        "DTensor has no sizes that depend on data",
        "torch/distributed/tensor/_sharding_prop.py: it finds a result's shape with fake tensors",
        lambda site: (
            site.target.sharded and isinstance(site.op, Addressed) and any(x.dtype == "bool" for x in site.args[1:])
        ),
        raised_as=("builtins.RuntimeError",),
        saying=r"^DynamicOutputShapeException: aten\.",
    ),
    Limit(
        "cuda-integer-matmul",
        "CUDA has no integer matmul",
        "ATen/native/cuda/Blas.cpp: addmm_cuda dispatches floating and complex types only",
        lambda site: site.op.family == "matmul" and site.result.dtype in INTEGERS,
        devices=("gpu",),
    ),
    Limit(
        "cuda-kernel",
        "CUDA has no kernel for an operation at a dtype other than float32 or float64",
        "torch/headeronly/core/Dispatch.h for a missing dtype; OperatorEntry::reportError for a missing kernel",
        lambda site: any(
            type_.dtype not in ("float32", "float64") for type_ in (site.result, *(x.type for x in site.args[:1]))
        ),
        raised_as=("builtins.RuntimeError",),
        saying=r"^\w+: (\"\S+\" not implemented for '(?!Float'|Double')|"
        r"Could not run \S+ with arguments from the 'CUDA')",
        devices=("gpu",),
    ),
)
