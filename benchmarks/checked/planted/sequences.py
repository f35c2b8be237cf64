"""Triton kernels for serving batches of sequences: a paged cache, and sums over sequences packed end to end."""

from itertools import pairwise
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from benchmarks.kernels.planting import Plantable

_TILE = 128


@triton.jit
def _write_cache(
    cache: Any,
    keys: Any,
    slots: Any,
    capacity: Any,
    page_size: Any,
    width: Any,
    page_stride: Any,
    slot_stride: Any,
    column_stride: Any,
    TILE: tl.constexpr,
    BUG: tl.constexpr,
) -> None:
    token, columns = tl.program_id(0).to(tl.int64), tl.arange(0, TILE).to(tl.int64)
    slot = tl.load(slots + token)
    if BUG == "padding_goes_to_last_slot":
        slot = tl.where(slot < 0, capacity - 1, slot)
    mask = columns < (TILE if BUG == "unmasked_width" else width)
    if BUG != "writes_padding_slot":
        mask = mask & (slot >= 0)
    start = cache + slot // page_size * page_stride + slot % page_size * slot_stride
    tl.store(start + columns * column_stride, tl.load(keys + token * width + columns, mask=mask), mask=mask)


@Plantable
def write_cache(bug: str, cache: Tensor, keys: Tensor, slots: Tensor) -> Tensor:
    """Put each key in its slot, in place. The slot -1 marks a token that only pads the batch."""
    pages, page_size, width = cache.shape
    sizes = pages * page_size, page_size, width, *cache.stride()
    _write_cache[(len(keys),)](cache, keys.contiguous(), slots.contiguous(), *sizes, triton.next_power_of_2(width), bug)
    return cache


def write_cache_reference(cache: Tensor, keys: Tensor, slots: Tensor) -> Tensor:
    real, page_size = slots >= 0, cache.shape[1]
    cache[slots[real] // page_size, slots[real] % page_size] = keys[real]
    return cache


def write_cache_inputs(tokens: int, width: int, dtype: torch.dtype, page_size: Any = (16, 8)) -> tuple[Tensor, ...]:
    pages = tokens // page_size + 2
    slots = torch.randperm(pages * page_size)[:tokens]
    slots[torch.rand(tokens) < 0.2] = -1
    return torch.randn(pages, page_size, width, dtype=dtype), torch.randn(tokens, width, dtype=dtype), slots


@triton.jit
def _packed_cumsum(out: Any, x: Any, bounds: Any, TILE: tl.constexpr, BUG: tl.constexpr) -> None:
    first, end = tl.load(bounds + tl.program_id(0)), tl.load(bounds + tl.program_id(0) + 1)
    carry = tl.zeros((TILE,), tl.float32)
    for start in range(first, end, TILE):
        places = start + tl.arange(0, TILE)
        values = tl.load(x + places, mask=places < end, other=0.0).to(tl.float32)
        tl.store(out + places, carry + tl.cumsum(values, 0), mask=places < end)
        if BUG != "drops_carry":
            carry += tl.sum(values, 0)


@Plantable
def packed_cumsum(bug: str, x: Tensor, bounds: Tensor) -> Tensor:
    """Running sums that start again at each bound. What pads `x` after the last bound gives zeros."""
    x = x.contiguous()
    out = torch.empty_like(x) if bug == "leaves_padding" else torch.zeros_like(x)
    _packed_cumsum[(len(bounds) - 1,)](out, x, bounds.contiguous(), _TILE, bug)
    return out


def packed_cumsum_reference(x: Tensor, bounds: Tensor) -> Tensor:
    out = torch.zeros_like(x)
    for first, end in pairwise(bounds.tolist()):
        out[first:end] = x[first:end].cumsum(0)
    return out


def packed_cumsum_inputs(sequences: int, longest: int, dtype: torch.dtype, padding: Any = (0, 5)) -> tuple[Tensor, ...]:
    bounds = torch.cat([torch.tensor([0]), torch.randint(1, longest + 1, (sequences,)).cumsum(0)])
    return torch.randn(int(bounds[-1]) + padding, dtype=dtype), bounds
