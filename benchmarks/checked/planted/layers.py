"""Triton kernels for an RMS norm and a bias, with their backward passes."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from benchmarks.kernels.planting import Plantable


@triton.jit
def _norm(out: Any, factors: Any, x: Any, weight: Any, hidden: Any, TILE: tl.constexpr, BUG: tl.constexpr) -> None:
    token, columns = tl.program_id(0).to(tl.int64), tl.arange(0, TILE)
    row = tl.load(x + token * hidden + columns, mask=columns < hidden, other=0.0)
    if BUG != "squares_in_half":
        row = row.to(tl.float32)
    factor = tl.rsqrt(tl.sum((row * row).to(tl.float32), 0) / hidden + 1e-6)
    gain = tl.load(weight + columns, mask=columns < (TILE if BUG == "reads_past_weight" else hidden), other=0.0)
    tl.store(factors + token, factor)
    tl.store(out + token * hidden + columns, row.to(tl.float32) * factor * gain, mask=columns < hidden)


@triton.jit
def _norm_backward(
    by_x: Any, by_weight: Any, incoming: Any, factors: Any, x: Any, weight: Any, hidden: Any, TILE: tl.constexpr
) -> None:
    token, columns = tl.program_id(0).to(tl.int64), tl.arange(0, TILE)
    places, mask, factor = token * hidden + columns, columns < hidden, tl.load(factors + token)
    normed = tl.load(x + places, mask=mask, other=0.0).to(tl.float32) * factor
    slope = tl.load(incoming + places, mask=mask, other=0.0).to(tl.float32)
    tl.store(by_weight + places, slope * normed, mask=mask)
    slope *= tl.load(weight + columns, mask=mask, other=0.0).to(tl.float32)
    tl.store(by_x + places, factor * (slope - normed * tl.sum(slope * normed, 0) / hidden), mask=mask)


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, bug: str, x: Tensor, weight: Tensor) -> Tensor:
        tokens, hidden = x.shape
        out, factors = torch.empty_like(x), x.new_empty(tokens, dtype=torch.float32)
        _norm[(tokens,)](out, factors, x, weight, hidden, triton.next_power_of_2(hidden), bug)
        ctx.bug = bug
        ctx.save_for_backward(factors, x, weight)
        return out

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        factors, x, weight = ctx.saved_tensors
        tokens, hidden = x.shape
        if ctx.bug != "backward_assumes_contiguous":
            incoming = incoming.contiguous()
        by_x, by_weight = torch.empty_like(x), torch.empty_like(x, dtype=torch.float32)
        tile = hidden if ctx.bug == "backward_needs_power_of_two" else triton.next_power_of_2(hidden)
        _norm_backward[(tokens,)](by_x, by_weight, incoming, factors, x, weight, hidden, tile)
        return None, by_x, by_weight.sum(0).to(weight.dtype)


@Plantable
def rms_norm(bug: str, x: Tensor, weight: Tensor) -> Tensor:
    return _RmsNorm.apply(bug, x.contiguous(), weight.contiguous())


def rms_norm_reference(x: Tensor, weight: Tensor) -> Tensor:
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return (wide * torch.rsqrt(wide.square().mean(1, keepdim=True) + 1e-6) * weight).to(x.dtype)


def rms_norm_inputs(tokens: int, hidden: int, dtype: torch.dtype, spread: Any = (1.0, 100.0)) -> tuple[Tensor, ...]:
    """Activations grow to hundreds in the late layers of a model."""
    x = spread * torch.randn(tokens, hidden, dtype=dtype)
    return x.requires_grad_(), torch.randn(hidden, dtype=dtype, requires_grad=True)


@triton.jit
def _add_bias(x: Any, bias: Any, hidden: Any, row_stride: Any, column_stride: Any, TILE: tl.constexpr) -> None:
    columns = tl.arange(0, TILE).to(tl.int64)
    places, mask = x + tl.program_id(0).to(tl.int64) * row_stride + columns * column_stride, columns < hidden
    tl.store(places, tl.load(places, mask=mask) + tl.load(bias + columns, mask=mask), mask=mask)


class _AddBias(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, bias: Tensor, bug: str) -> Tensor:
        _add_bias[(len(x),)](x, bias, len(bias), *x.stride(), triton.next_power_of_2(len(bias)))
        if bug != "hides_write":
            ctx.mark_dirty(x)
        return x

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        return incoming, incoming.sum(0), None


@Plantable
def add_bias(bug: str, x: Tensor, bias: Tensor) -> Tensor:
    """In place."""
    return _AddBias.apply(x, bias.contiguous(), bug)


def add_bias_reference(x: Tensor, bias: Tensor) -> Tensor:
    return x.add_(bias)


def add_bias_inputs(tokens: int, hidden: int, dtype: torch.dtype) -> tuple[Tensor, ...]:
    return torch.randn(tokens, hidden, dtype=dtype), torch.randn(hidden, dtype=dtype, requires_grad=True)
