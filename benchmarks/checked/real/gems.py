"""FlagGems' fused kernels. The package expects a GPU, so `_set_up` has to come before the kernels' imports."""

import contextlib
import importlib.util
import os
import sys
from typing import Any

import torch
import triton
from torch import Tensor
from torch.nn import functional


def _set_up() -> None:
    os.environ.setdefault("GEMS_VENDOR", "nvidia")
    if triton.knobs.runtime.interpret:
        torch.cuda.get_device_name, torch.cuda.device = lambda: "cpu", contextlib.nullcontext
    triton.runtime.Autotuner._bench = lambda *_, **__: [0.0]  # takes the first choice
    for package in ("flag_gems", "flag_gems.fused"):  # left empty: importing them would load every kernel
        spec = importlib.util.find_spec(package)
        assert spec, "FlagGems is not installed"
        sys.modules[package] = importlib.util.module_from_spec(spec)
    vars(importlib.import_module("flag_gems.utils"))["libentry"] = lambda: lambda kernel: kernel  # no compiled cache


_set_up()
from flag_gems.fused import moe_sum as gems_sum  # noqa: E402
from flag_gems.fused import reshape_and_cache_flash as gems_cache  # noqa: E402
from flag_gems.fused import skip_layernorm as gems_norm  # noqa: E402


def moe_sum(rows: Tensor) -> Tensor:
    out = rows.new_empty(rows.shape[0], rows.shape[2])
    gems_sum.moe_sum(rows, out)
    return out


def moe_sum_reference(rows: Tensor) -> Tensor:
    return rows.sum(1)


def moe_sum_inputs(tokens: int, hidden: int, dtype: torch.dtype, top_k: Any = (1, 2, 6)) -> tuple[Tensor, ...]:
    return (torch.randn(tokens, top_k, hidden, dtype=dtype),)


def skip_layer_norm(x: Tensor, residual: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    with torch.no_grad():  # it has no backward pass
        return gems_norm.skip_layer_norm(x, residual, weight.shape, weight, bias)


def skip_layer_norm_reference(x: Tensor, residual: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return functional.layer_norm(x + residual, weight.shape, weight, bias)


def skip_layer_norm_inputs(tokens: int, hidden: int, dtype: torch.dtype) -> tuple[Tensor, ...]:
    return tuple(torch.randn(shape, dtype=dtype) for shape in ((tokens, hidden), (tokens, hidden), hidden, hidden))


def write_cache(keys: Tensor, values: Tensor, key_cache: Tensor, value_cache: Tensor, slots: Tensor) -> Any:
    gems_cache.reshape_and_cache_flash(keys, values, key_cache, value_cache, slots, "auto", 1.0, 1.0)
    return key_cache, value_cache


def write_cache_reference(keys: Tensor, values: Tensor, key_cache: Tensor, value_cache: Tensor, slots: Tensor) -> Any:
    real, page_size = slots >= 0, key_cache.shape[1]
    places = slots[real] // page_size, slots[real] % page_size
    key_cache[places], value_cache[places] = keys[real], values[real]
    return key_cache, value_cache


def write_cache_inputs(tokens: int, dtype: torch.dtype, heads: Any = (1, 4), width: Any = (16, 64)) -> Any:
    pages = tokens // 8 + 2
    new = (torch.randn(tokens, heads, width, dtype=dtype) for _ in range(2))
    caches = (torch.randn(pages, 8, heads, width, dtype=dtype) for _ in range(2))
    return *new, *caches, torch.randperm(pages * 8)[:tokens].masked_fill(torch.rand(tokens) < 0.2, -1)
