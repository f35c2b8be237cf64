"""Liger's kernels. Set-up: the interpreter has no libdevice, so the two norms get Triton's own `rsqrt`."""

from typing import Any

import torch
import triton
import triton.language as tl
from liger_kernel.ops import layer_norm as liger_layer_norm
from liger_kernel.ops import rms_norm as liger_rms_norm
from liger_kernel.ops.kl_div import LigerKLDivLossFunction
from liger_kernel.ops.softmax import LigerSoftmaxFunction
from torch import Tensor
from torch.nn import functional

if triton.knobs.runtime.interpret:
    # Looked up at each call, since the interpreter replaces it while a kernel runs.
    liger_layer_norm.rsqrt = liger_rms_norm.rsqrt = lambda x: tl.rsqrt(x)


def rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    # The last argument keeps the backward pass from reusing the incoming gradient's memory.
    return liger_rms_norm.LigerRMSNormFunction.apply(x, weight, 1e-6, 0.0, "llama", False)


def rms_norm_reference(x: Tensor, weight: Tensor) -> Tensor:
    return functional.rms_norm(x, weight.shape, weight, 1e-6)


def rms_norm_inputs(tokens: int, hidden: int, dtype: torch.dtype) -> tuple[Tensor, ...]:
    return torch.randn(tokens, hidden, dtype=dtype), torch.randn(hidden, dtype=dtype)


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return liger_layer_norm.LigerLayerNormFunction.apply(x, weight, bias, 1e-5)


def layer_norm_reference(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(x, weight.shape, weight, bias)


def layer_norm_inputs(tokens: int, hidden: int, dtype: torch.dtype) -> tuple[Tensor, ...]:
    return *rms_norm_inputs(tokens, hidden, dtype), torch.randn(hidden, dtype=dtype)


softmax = LigerSoftmaxFunction.apply


def softmax_reference(x: Tensor) -> Tensor:
    return x.softmax(-1)


def softmax_inputs(tokens: int, classes: int, dtype: torch.dtype) -> tuple[Tensor, ...]:
    return (torch.randn(tokens, classes, dtype=dtype),)


def kl_divergence(predicted: Tensor, target: Tensor) -> Any:
    # It has no gradient by the target, and gives its loss in float32.
    return LigerKLDivLossFunction.apply(predicted, target.detach(), "batchmean", True).to(predicted.dtype)


def kl_divergence_reference(predicted: Tensor, target: Tensor) -> Tensor:
    return functional.kl_div(predicted, target.detach(), reduction="batchmean", log_target=True)


def kl_divergence_inputs(tokens: int, classes: int, dtype: torch.dtype) -> tuple[Tensor, ...]:
    return tuple(torch.randn(tokens, classes).log_softmax(1).to(dtype) for _ in range(2))
