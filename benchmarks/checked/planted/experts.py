"""Triton kernels that send tokens to the experts of a mixture, and bring them back."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from benchmarks.kernels.planting import Plantable

_TILE = 256


@triton.jit
def _combine(
    out: Any,
    rows: Any,
    places: Any,
    weights: Any,
    hidden: Any,
    row_stride: Any,
    column_stride: Any,
    TOP_K: tl.constexpr,
    TILE: tl.constexpr,
    BUG: tl.constexpr,
) -> None:
    token = tl.program_id(0).to(tl.int64)
    columns = tl.program_id(1).to(tl.int64) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE,), tl.float32)
    for choice in range(TOP_K):
        place = tl.load(places + token * TOP_K + choice)
        if BUG != "offset_in_32_bits":
            place = place.to(tl.int64)
        row = tl.load(rows + place * row_stride + columns * column_stride, mask=columns < hidden, other=0.0)
        total += row.to(tl.float32) * tl.load(weights + token * TOP_K + choice).to(tl.float32)
    tl.store(out + token * hidden + columns, total, mask=columns < hidden)


@Plantable
def combine(bug: str, rows: Tensor, places: Tensor, weights: Tensor) -> Tensor:
    """Each token's weighted sum of the rows that its experts gave."""
    (tokens, top_k), hidden = places.shape, rows.shape[1]
    out = rows.new_zeros(tokens, hidden, dtype=torch.float32 if bug == "returns_float32" else rows.dtype)
    strides = rows.stride(0), 1 if bug == "ignores_column_stride" else rows.stride(1)
    grid = tokens, 1 if bug == "first_tile_only" else triton.cdiv(hidden, _TILE)
    _combine[grid](out, rows, places.contiguous(), weights.contiguous(), hidden, *strides, top_k, _TILE, bug)
    return out


def combine_reference(rows: Tensor, places: Tensor, weights: Tensor) -> Tensor:
    return (rows[places] * weights[..., None]).sum(1)


def combine_inputs(tokens: int, hidden: int, dtype: torch.dtype, top_k: Any = (1, 2, 4)) -> tuple[Tensor, ...]:
    places = torch.randperm(tokens * top_k, dtype=torch.int32).view(tokens, top_k)
    return torch.randn(tokens * top_k, hidden, dtype=dtype), places, torch.randn(tokens, top_k).softmax(1).to(dtype)


@triton.jit
def _permute(out: Any, x: Any, sources: Any, hidden: Any, TILE: tl.constexpr, BUG: tl.constexpr) -> None:
    slot, columns = tl.program_id(0).to(tl.int64), tl.arange(0, TILE)
    source = tl.load(sources + slot)
    row = tl.load(x + source * hidden + columns, mask=(columns < hidden) & (source >= 0), other=0.0)
    if BUG == "stores_whole_tile":
        tl.store(out + slot * hidden + columns, row)
    elif BUG == "leaves_empty_slots":
        tl.store(out + slot * hidden + columns, row, mask=(columns < hidden) & (source >= 0))
    else:
        tl.store(out + slot * hidden + columns, row, mask=columns < hidden)


@triton.jit
def _unpermute(total: Any, incoming: Any, sources: Any, hidden: Any, TILE: tl.constexpr, BUG: tl.constexpr) -> None:
    slot, columns = tl.program_id(0).to(tl.int64), tl.arange(0, TILE)
    source = tl.load(sources + slot)
    mask = (columns < hidden) & (source >= 0)
    row = tl.load(incoming + slot * hidden + columns, mask=mask, other=0.0).to(tl.float32)
    if BUG == "backward_overwrites_duplicates":
        tl.store(total + source * hidden + columns, row, mask=mask)
    else:
        tl.atomic_add(total + source * hidden + columns, row, mask=mask)


class _Permute(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, bug: str, x: Tensor, sources: Tensor) -> Tensor:
        ctx.bug, ctx.shape, hidden = bug, x.shape, x.shape[1]
        ctx.save_for_backward(sources)
        out = torch.empty(len(sources), hidden, dtype=x.dtype, device=x.device)
        _permute[(len(sources),)](out, x, sources, hidden, triton.next_power_of_2(hidden), bug)
        return out

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        (sources,), hidden = ctx.saved_tensors, ctx.shape[1]
        total = incoming.new_zeros(ctx.shape, dtype=torch.float32)
        tile = triton.next_power_of_2(hidden)
        _unpermute[(len(sources),)](total, incoming.contiguous(), sources, hidden, tile, ctx.bug)
        return None, total.to(incoming.dtype), None


@Plantable
def permute(bug: str, x: Tensor, sources: Tensor) -> Tensor:
    """The token in each of the experts' slots. A slot whose source is -1 is empty, and holds zeros."""
    return _Permute.apply(bug, x.contiguous(), sources.contiguous())


def permute_reference(x: Tensor, sources: Tensor) -> Tensor:
    return torch.where(sources[:, None] >= 0, x[sources.clamp(min=0)], 0)


def permute_inputs(tokens: int, hidden: int, dtype: torch.dtype, top_k: Any = (1, 2)) -> tuple[Tensor, ...]:
    sources = torch.cat([torch.arange(tokens).repeat(top_k), torch.full((tokens // 4,), -1)])
    return torch.randn(tokens, hidden, dtype=dtype, requires_grad=True), sources[torch.randperm(len(sources))]
