"""A matmul split along its sum, and attention with an online softmax."""

from typing import Any

import torch
from torch import Tensor

_SPLITS = 4
_TILE = 32


def split_matmul(a: Tensor, b: Tensor) -> Tensor:
    """Each partial product is rounded to the dtype before they are added."""
    parts = [left @ right for left, right in zip(a.chunk(_SPLITS, 1), b.chunk(_SPLITS, 0), strict=True)]
    return torch.stack(parts).sum(0)


def split_matmul_reference(a: Tensor, b: Tensor) -> Tensor:
    return a @ b


def split_matmul_inputs(rows: int, inner: int, columns: int, dtype: torch.dtype) -> tuple[Tensor, ...]:
    return torch.randn(rows, inner, dtype=dtype), torch.randn(inner, columns, dtype=dtype)


def online_attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """As flash attention does, it rounds the shares to the inputs' dtype before the second product."""
    wide = torch.promote_types(q.dtype, torch.float32)
    top = q.new_full((len(q), 1), -torch.inf, dtype=wide)
    total, mixed = torch.zeros_like(top), torch.zeros_like(q, dtype=wide)
    for keys, values in zip(k.split(_TILE), v.split(_TILE), strict=True):
        scores = q.to(wide) @ keys.to(wide).T * q.shape[1] ** -0.5
        new_top = torch.maximum(top, scores.detach().amax(1, keepdim=True))
        shares, decay = (scores - new_top).exp(), (top - new_top).exp()
        mixed = mixed * decay + shares.to(q.dtype).to(wide) @ values.to(wide)
        top, total = new_top, total * decay + shares.sum(1, keepdim=True)
    return (mixed / total).to(q.dtype)


def online_attention_reference(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return (q @ k.T * q.shape[1] ** -0.5).softmax(1) @ v


def online_attention_inputs(queries: int, keys: int, width: int, dtype: torch.dtype) -> tuple[Any, ...]:
    return tuple(torch.randn(length, width, dtype=dtype) for length in (queries, keys, keys))
