"""The last step of a mixture of experts, with a bug: it handles only the first tile of each row.

    tensorparity check examples/experts.py:combine --reference examples/experts.py:combine_slow \\
        --inputs examples/experts.py:inputs
"""

from typing import Any

import torch
import triton
import triton.language as tl

TILE = 256


@triton.jit
def _combine(out: Any, rows: Any, places: Any, hidden: int, top_k: tl.constexpr, tile: tl.constexpr) -> None:
    token, columns = tl.program_id(0), tl.arange(0, tile)
    total = tl.zeros((tile,), tl.float32)
    for choice in range(top_k):
        row = tl.load(places + token * top_k + choice)
        total += tl.load(rows + row * hidden + columns, mask=columns < hidden)
    tl.store(out + token * hidden + columns, total, mask=columns < hidden)


def combine(rows: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    (tokens, top_k), hidden = places.shape, rows.shape[1]
    out = rows.new_empty(tokens, hidden)
    _combine[(tokens,)](out, rows.contiguous(), places.contiguous(), hidden, top_k, TILE)
    return out


def combine_slow(rows: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    return rows[places].sum(1)


def inputs(tokens: int, hidden: int, dtype: torch.dtype, top_k: Any = (1, 2, 8)) -> tuple[torch.Tensor, ...]:
    return torch.randn(tokens * top_k, hidden, dtype=dtype), torch.randperm(tokens * top_k).view(tokens, top_k)
