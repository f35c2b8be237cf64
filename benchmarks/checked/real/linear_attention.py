"""The kernels of flash-linear-attention. Set-up: Triton's autotuner, which times on a GPU, takes its first choice."""

from typing import Any

import torch
import triton
from fla.ops.hgrn import fused_recurrent_hgrn
from fla.ops.simple_gla import fused_recurrent_simple_gla
from fla.ops.utils import chunk_local_cumsum
from torch import Tensor
from torch.nn import functional

triton.runtime.Autotuner._bench = lambda *_, **__: [0.0]


def hgrn(x: Tensor, gates: Tensor) -> Tensor:
    return fused_recurrent_hgrn(x, gates)[0]


def hgrn_reference(x: Tensor, gates: Tensor) -> Tensor:
    states = [torch.zeros_like(x[:, 0], dtype=torch.promote_types(x.dtype, torch.float32))]
    for step in range(x.shape[1]):
        states.append(gates[:, step].to(states[0].dtype).exp() * states[-1] + x[:, step])
    return torch.stack(states[1:], 1).to(x.dtype)


def hgrn_inputs(steps: int, hidden: int, dtype: torch.dtype, batch: Any = (1, 2)) -> tuple[Tensor, ...]:
    x, gates = torch.randn(2, batch, steps, hidden)
    return x.to(dtype, copy=True), functional.logsigmoid(gates).to(dtype)


def gated_attention(q: Tensor, k: Tensor, v: Tensor, gates: Tensor) -> Tensor:
    return fused_recurrent_simple_gla(q, k, v, gates)[0]


def gated_attention_reference(q: Tensor, k: Tensor, v: Tensor, gates: Tensor) -> Tensor:
    dtype, wide = q.dtype, torch.promote_types(q.dtype, torch.float32)
    q, k, v, gates = (x.to(wide) for x in (q, k, v, gates))
    state, outputs = q.new_zeros(()), []
    for step in range(q.shape[1]):
        state = state * gates[:, step, :, None, None].exp() + k[:, step, :, :, None] * v[:, step, :, None, :]
        outputs.append((q[:, step, :, :, None] * state).sum(-2) * q.shape[-1] ** -0.5)
    return torch.stack(outputs, 1).to(dtype)


def gated_attention_inputs(steps: int, width: int, dtype: torch.dtype, heads: Any = (1, 2)) -> tuple[Tensor, ...]:
    q, k, v = (torch.randn(1, steps, heads, width, dtype=dtype) for _ in range(3))
    return q, k, v, functional.logsigmoid(torch.randn(1, steps, heads)).to(dtype)


def chunk_cumsum(gates: Tensor, chunk: int) -> Tensor:
    return chunk_local_cumsum(gates, chunk, output_dtype=gates.dtype)


def chunk_cumsum_reference(gates: Tensor, chunk: int) -> Tensor:
    return torch.cat([part.cumsum(1) for part in gates.split(chunk, 1)], 1)


def chunk_cumsum_inputs(steps: int, heads: int, dtype: torch.dtype, chunk: Any = (16, 64)) -> tuple[Any, ...]:
    return torch.randn(2, steps, heads, dtype=dtype), chunk
