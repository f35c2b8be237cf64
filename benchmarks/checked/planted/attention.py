"""Triton kernels for attention with an online softmax, and for rotary positions."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from benchmarks.kernels.planting import Plantable

_TILE = 64
_angle_tables: dict[tuple[Any, ...], Tensor] = {}


@triton.jit
def _attend(
    out: Any,
    q: Any,
    k: Any,
    v: Any,
    queries: Any,
    keys: Any,
    width: Any,
    scale: Any,
    TILE: tl.constexpr,
    WIDTH: tl.constexpr,
    BUG: tl.constexpr,
) -> None:
    rows, columns = tl.program_id(0).to(tl.int64) * TILE + tl.arange(0, TILE), tl.arange(0, WIDTH)[None, :]
    own, own_mask = rows[:, None] * width + columns, (rows[:, None] < queries) & (columns < width)
    query = tl.load(q + own, mask=own_mask, other=0.0)
    top, total = tl.full((TILE,), float("-inf"), tl.float32), tl.zeros((TILE,), tl.float32)
    mixed = tl.zeros((TILE, WIDTH), tl.float32)
    for start in range(0, keys, TILE):
        others = start + tl.arange(0, TILE).to(tl.int64)
        places, mask = others[:, None] * width + columns, (others[:, None] < keys) & (columns < width)
        scores = tl.dot(query, tl.trans(tl.load(k + places, mask=mask, other=0.0)), input_precision="ieee") * scale
        if BUG != "counts_padding_keys":
            scores = tl.where(others[None, :] < keys, scores, float("-inf"))
        new_top = tl.maximum(top, tl.max(scores, 1))
        shares, decay = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
        value = tl.load(v + places, mask=columns < width if BUG == "reads_past_values" else mask, other=0.0)
        mixed = mixed * decay[:, None] + tl.dot(shares.to(value.dtype), value, input_precision="ieee")
        top, total = new_top, total * decay + tl.sum(shares, 1)
    tl.store(out + own, mixed / total[:, None], mask=own_mask)


@Plantable
def attend(bug: str, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    queries, width = q.shape
    if width > 256:
        raise NotImplementedError("a head is at most 256 wide")
    out, tensors = q.new_empty(q.shape), (q.contiguous(), k.contiguous(), v.contiguous())
    padded = max(16, triton.next_power_of_2(width))
    _attend[(triton.cdiv(queries, _TILE),)](out, *tensors, queries, len(k), width, width**-0.5, _TILE, padded, bug)
    return out


def attend_reference(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return (q @ k.T * q.shape[1] ** -0.5).softmax(1) @ v


def attend_inputs(queries: int, keys: int, dtype: torch.dtype, width: Any = (64, 32, 80)) -> tuple[Tensor, ...]:
    return tuple(torch.randn(length, width, dtype=dtype) for length in (queries, keys, keys))


@triton.jit
def _rotate(out: Any, x: Any, angles: Any, half: Any, TILE: tl.constexpr) -> None:
    token, columns = tl.program_id(0).to(tl.int64), tl.arange(0, TILE)
    places, mask = token * 2 * half + columns, columns < half
    angle = tl.load(angles + token * half + columns, mask=mask, other=0.0)
    first = tl.load(x + places, mask=mask, other=0.0).to(tl.float32)
    second = tl.load(x + places + half, mask=mask, other=0.0).to(tl.float32)
    tl.store(out + places, first * tl.cos(angle) - second * tl.sin(angle), mask=mask)
    tl.store(out + places + half, second * tl.cos(angle) + first * tl.sin(angle), mask=mask)


def _angles(x: Tensor, base: float, dtype: torch.dtype) -> Tensor:
    tokens, half = len(x), x.shape[1] // 2
    speeds = base ** (-torch.arange(half, dtype=dtype, device=x.device) / half)
    return torch.arange(tokens, dtype=dtype, device=x.device)[:, None] * speeds


@Plantable
def rope(bug: str, x: Tensor, base: float) -> Tensor:
    """Turn the two halves of each row by its position. The angles are kept for later calls."""
    tokens, half = len(x), x.shape[1] // 2
    dtype = x.dtype if bug == "angles_in_half" else torch.float32
    key = half, dtype, x.device, None if bug == "keeps_stale_angles" else base
    if len(_angle_tables.get(key, ())) < tokens:
        _angle_tables[key] = _angles(x, base, dtype).float()
    out = x.new_empty(x.shape)
    _rotate[(tokens,)](out, x.contiguous(), _angle_tables[key], half, triton.next_power_of_2(half))
    return out


def rope_reference(x: Tensor, base: float) -> Tensor:
    angles, (first, second) = _angles(x, base, torch.promote_types(x.dtype, torch.float32)), x.chunk(2, 1)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, second * cos + first * sin], 1).to(x.dtype)


def rope_inputs(tokens: int, half: int, dtype: torch.dtype, base: Any = (1e4, 5e5)) -> tuple[Any, ...]:
    return torch.randn(tokens, 2 * half, dtype=dtype), base
