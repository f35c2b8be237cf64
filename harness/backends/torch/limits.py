"""What PyTorch does not support, or defines differently from the reference."""

from harness.backends.backend import Limit
from harness.backends.idioms import drops
from harness.backends.site import Site
from oracles.dtypes import INTEGERS
from oracles.ops.addressing import Keyed
from oracles.ops.keys import advanced_parts_adjacent, place_key
from oracles.ops.misuse import Misuse
from oracles.ops.update import Write


def _split_only_by_empty_ellipsis(site: Site) -> bool:
    if not isinstance(site.op, Keyed) or "..." not in site.op.key:
        return False
    indices = site.args[1:-1] if isinstance(site.op, Write) else site.args[1:]
    parts = place_key(site.op.key, site.args[0].rank, [index.type for index in indices])
    visible = [part for part in parts if part.kind != "ellipsis" or part.width]
    return advanced_parts_adjacent(visible) and not advanced_parts_adjacent(parts) and len(indices) > 0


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
        "only eager CPU kernels are relied on to raise for an index out of range; others may assert and abort",
        "CUDA's index kernel checks with CUDA_KERNEL_ASSERT; measured for inductor in 2.13.0",
        lambda site: _mistake(site) in ("read", "write") and site.target[1:] != ("cpu", "eager"),
    ),
    Limit(
        "graph-break",
        "Dynamo cannot capture the program as one graph, so part of it would run eagerly",
        "torch.compile: with fullgraph=True, a graph break raises an error",
        raised_as=(
            "torch._dynamo.exc.Unsupported",
            "torch._dynamo.exc.UserError",
            "torch.fx.experimental.symbolic_shapes.GuardOnDataDependentSymNode",
        ),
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
        "CUDA has no kernel for this operation or dtype",
        "torch/headeronly/core/Dispatch.h for a missing dtype; OperatorEntry::reportError for a missing kernel",
        raised_as=("builtins.RuntimeError",),
        saying=r"\" not implemented for '|with arguments from the 'CUDA' backend",
        devices=("gpu",),
    ),
)
