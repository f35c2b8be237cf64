"""`torch.index_add` as a Triton kernel. Triton's interpreter runs it without a GPU:

TRITON_INTERPRET=1 tensorparity fuzz --replace torch.index_add=triton_kernels:index_add --time 1m
"""

import math

import torch
import triton
import triton.language as tl

BLOCK = 128
_MOST_PROGRAMS = 200  # the interpreter runs them one by one, in Python


@triton.jit
def _add_rows(
    out: tl.tensor,
    source: tl.tensor,
    index: tl.tensor,
    total: int,
    count: int,
    length: int,
    inner: int,
    block: tl.constexpr,
) -> None:
    """`source` is (outer, count, inner) and `out` is (outer, length, inner), both contiguous."""
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    inside = offsets < total
    row = tl.load(index + offsets // inner % count, mask=inside, other=0)
    place = (offsets // (inner * count) * length + row) * inner + offsets % inner
    tl.atomic_add(out + place, tl.load(source + offsets, mask=inside, other=0), mask=inside)


def index_add(x: torch.Tensor, dim: int, index: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
    if x.dtype not in (torch.float32, torch.float64, torch.int32, torch.int64):
        raise NotImplementedError(f"no atomic add for {x.dtype}")
    if source.numel() > _MOST_PROGRAMS * BLOCK:
        raise NotImplementedError("too large for the interpreter")
    # Autograd cannot see the kernel. Without `detach`, `x` would get its gradient and `source` silently none.
    out = x.detach().clone(memory_format=torch.contiguous_format)
    if total := source.numel():
        dim %= x.ndim
        sizes = total, index.numel(), x.shape[dim], math.prod(x.shape[dim + 1 :])
        _add_rows[(triton.cdiv(total, BLOCK),)](out, source.contiguous(), index.contiguous(), *sizes, BLOCK)
    return out
