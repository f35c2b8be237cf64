"""A fused cross-entropy in Triton, with its backward pass."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from benchmarks.kernels.planting import Plantable

_IGNORED = -100


@triton.jit
def _forward(
    losses: Any,
    log_totals: Any,
    logits: Any,
    labels: Any,
    scale: Any,
    classes: Any,
    row_stride: Any,
    TILE: tl.constexpr,
    BUG: tl.constexpr,
) -> None:
    token, columns = tl.program_id(0).to(tl.int64), tl.arange(0, TILE)
    label, places = tl.load(labels + token), logits + token * row_stride + columns
    row = tl.load(places, mask=columns < classes, other=float("-inf")).to(tl.float32) * scale
    top = tl.max(row, 0)
    log_total = top + tl.log(tl.sum(tl.exp(row - top), 0))
    tl.store(log_totals + token, log_total)
    tl.store(losses + token, tl.where(label >= 0, log_total - tl.sum(tl.where(columns == label, row, 0.0), 0), 0.0))
    if BUG == "scales_logits_in_place":
        tl.store(places, row, mask=columns < classes)


@triton.jit
def _backward(
    out: Any,
    incoming: Any,
    log_totals: Any,
    logits: Any,
    labels: Any,
    scale: Any,
    classes: Any,
    row_stride: Any,
    incoming_stride: Any,
    TILE: tl.constexpr,
    BUG: tl.constexpr,
) -> None:
    token, columns = tl.program_id(0).to(tl.int64), tl.arange(0, TILE)
    label = tl.load(labels + token)
    row = tl.load(logits + token * row_stride + columns, mask=columns < classes, other=float("-inf")).to(tl.float32)
    if BUG != "scales_logits_in_place":
        row *= scale
    shares, chosen = tl.exp(row - tl.load(log_totals + token)), tl.where(columns == label, 1.0, 0.0)
    slope = shares * scale - chosen if BUG == "backward_misplaces_scale" else (shares - chosen) * scale
    if BUG != "backward_counts_ignored":
        slope = tl.where(label >= 0, slope, 0.0)
    slope *= tl.load(incoming + token * incoming_stride).to(tl.float32)
    tl.store(out + token * classes + columns, slope, mask=columns < classes)


class _CrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, bug: str, logits: Tensor, labels: Tensor, scale: float) -> Tensor:
        tokens, classes = logits.shape
        losses, log_totals = logits.new_empty(tokens), logits.new_empty(tokens, dtype=torch.float32)
        row_stride = classes if bug == "ignores_row_stride" else logits.stride(0)
        ctx.bug, ctx.tile, ctx.scalars = bug, triton.next_power_of_2(classes), (scale, classes, row_stride)
        _forward[(tokens,)](losses, log_totals, logits, labels, *ctx.scalars, ctx.tile, bug)
        ctx.save_for_backward(log_totals, logits, labels)
        return losses

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        log_totals, logits, labels = ctx.saved_tensors
        reuses = ctx.bug == "backward_overwrites_logits" and logits.is_contiguous()
        out = logits.detach() if reuses else logits.new_empty(logits.shape)
        stride = {"backward_reads_first_gradient": 0, "backward_assumes_dense": 1}.get(ctx.bug, incoming.stride(0))
        _backward[(len(logits),)](out, incoming, log_totals, logits, labels, *ctx.scalars, stride, ctx.tile, ctx.bug)
        return None, out, None, None


@Plantable
def cross_entropy(bug: str, logits: Tensor, labels: Tensor, scale: float) -> Tensor:
    """Each token's loss on `scale * logits`."""
    return _CrossEntropy.apply(
        bug, logits if logits.stride(1) == 1 else logits.contiguous(), labels.contiguous(), scale
    )


def cross_entropy_reference(logits: Tensor, labels: Tensor, scale: float) -> Tensor:
    return torch.nn.functional.cross_entropy(logits * scale, labels, ignore_index=_IGNORED, reduction="none")


def cross_entropy_inputs(tokens: int, classes: int, dtype: torch.dtype, scale: Any = (1.0, 0.5)) -> tuple[Any, ...]:
    labels = torch.randint(classes, (tokens,))
    labels[torch.rand(tokens) < 0.2] = _IGNORED
    return torch.randn(tokens, classes, dtype=dtype, requires_grad=True), labels, scale
