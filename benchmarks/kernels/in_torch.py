"""PyTorch kernels. They work on tiles and on raw storage, as compiled ones do."""

import itertools
import math
from typing import Any

import torch
from torch import Tensor

from benchmarks.kernels.planting import Plantable

_TILE = 32
_ROW_BLOCK = 1024


def _storage(x: Tensor) -> Tensor:
    """Out of autograd's sight, as a pointer is. Through `as_strided`, an expanded `x` would get a wrong gradient."""
    return x.detach().as_strided((x.untyped_storage().nbytes() // x.element_size(),), (1,), 0)


def _floats_only(x: Tensor) -> None:
    if not x.dtype.is_floating_point:
        raise NotImplementedError("floats only")


def _tiled(bug: str, a: Tensor, b: Tensor) -> Tensor:
    (rows, inner), columns = a.shape, b.shape[1]
    out = a.new_empty(rows, columns)
    if not inner and bug == "leaves_empty_sum":
        return out
    wide = a.dtype if bug == "adds_in_half" else torch.promote_types(a.dtype, torch.float32)
    steps = max(inner // _TILE, 1) if bug == "drops_last_tile" else math.ceil(inner / _TILE)
    across = max((columns + _TILE - 2) // _TILE, 1) if bug == "grid_short_by_one" else math.ceil(columns / _TILE)
    for down, over in itertools.product(range(math.ceil(rows / _TILE)), range(across)):
        i, j = slice(down * _TILE, (down + 1) * _TILE), slice(over * _TILE, (over + 1) * _TILE)
        total = torch.zeros_like(out[i, j], dtype=wide)
        for k in (slice(step * _TILE, (step + 1) * _TILE) for step in range(steps)):
            total = total + a[i, k].to(wide) @ b[k, j].to(wide)
        out[i, j] = total
    return out


@Plantable
def matmul(bug: str, a: Tensor, b: Tensor) -> Tensor:
    _floats_only(a)
    if a.ndim != 2 or b.ndim != 2:
        raise NotImplementedError("matrices only")
    if bug == "assumes_row_major":
        b = b.as_strided(b.shape, (b.stride(0), 1))
    return _tiled(bug, a, b)


@Plantable
def bmm(bug: str, a: Tensor, b: Tensor) -> Tensor:
    _floats_only(a)
    if len(a) > 40:
        raise NotImplementedError("too many batches")
    if bug == "assumes_dense_batches":
        b = b.as_strided(b.shape, (b.shape[1] * b.shape[2], *b.stride()[1:]))
    products = [_tiled(bug, left, right) for left, right in zip(a, b, strict=True)]
    return torch.stack(products) if products else a.new_empty(0, a.shape[1], b.shape[2])


@Plantable
def index_add(bug: str, x: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    if bug == "misreads_negative_dim" and dim < 0:
        dim = x.ndim - 1
    out = x.contiguous() if bug == "writes_its_input" else x.clone()
    rows, added = out.movedim(dim, 0), source.movedim(dim, 0)
    if bug == "loses_duplicates":
        rows[index] += added
    else:
        rows.index_put_((index,), added, accumulate=True)
    return out


@Plantable
def gather(bug: str, x: Tensor, dim: int, index: Tensor) -> Tensor:
    if not index.numel():
        return x.new_empty(index.shape)
    dim, left = dim % x.ndim, torch.arange(index.numel()).reshape(index.shape)
    offsets = index * x.stride(dim) + (0 if bug == "ignores_offset" else x.storage_offset())
    for axis in reversed(range(x.ndim)):
        size = x.shape[axis] if bug == "assumes_full_index" and axis != dim else index.shape[axis]
        offsets, left = offsets + left % size * x.stride(axis) * (axis != dim), left // size
    return _storage(x)[offsets]


class _SelectRows(torch.autograd.Function):
    @staticmethod
    def forward(x: Tensor, index: Tensor, bug: str) -> Tensor:
        rows = x.reshape(len(x), math.prod(x.shape[1:]))
        out = rows.new_empty(len(index), rows.shape[1])
        for start in range(0, 1 if bug == "one_block_a_row" else rows.shape[1], _ROW_BLOCK):
            out[:, start : start + _ROW_BLOCK] = rows[index, start : start + _ROW_BLOCK]
        return out.reshape(len(index), *x.shape[1:])

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor, str], output: Tensor) -> None:
        ctx.shape, ctx.bug = inputs[0].shape, inputs[2]
        ctx.save_for_backward(inputs[1])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        adds = ctx.bug != "backward_overwrites"
        return grad.new_zeros(ctx.shape).index_put(ctx.saved_tensors, grad, accumulate=adds), None, None


@Plantable
def index_select(bug: str, x: Tensor, dim: int, index: Tensor) -> Tensor:
    return _SelectRows.apply(x.movedim(dim, 0), index, bug).movedim(0, dim)


@Plantable
def scatter_max(
    bug: str, x: Tensor, dim: int, index: Tensor, source: Tensor, reduce: str, include_self: bool = True
) -> Tensor:
    _floats_only(x)
    if reduce != "amax":
        raise NotImplementedError("amax only")
    if not include_self:
        x = x.scatter(dim, index, 0.0 if bug == "starts_at_zero" else -math.inf)
    return x.scatter_reduce(dim, index, source, "amax")
