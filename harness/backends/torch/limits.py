"""What PyTorch does not support, or defines differently from the reference."""

from harness.backends.backend import Limit
from harness.backends.idioms import drops
from harness.backends.site import Site
from oracles.dtypes import INTEGERS
from oracles.ops.addressing import Keyed
from oracles.ops.keys import advanced_parts_adjacent, place_key
from oracles.ops.misuse import Misuse
from oracles.ops.update import Segment, Write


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
        "only ATen's CPU kernels are relied on to raise for an index out of range; others may assert and abort",
        "CUDA's index kernel checks with CUDA_KERNEL_ASSERT; measured for inductor in 2.13.0",
        lambda site: _mistake(site) in ("read", "write") and (site.mode.on_gpu or not site.mode.checks_indices),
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
