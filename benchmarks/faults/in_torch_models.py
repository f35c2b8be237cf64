"""Faults in PyTorch's sorting, layouts, attention and training, and in inductor's Triton generator."""

import re
from collections.abc import Callable
from typing import Any

from benchmarks.faults.fault import Fault, always, if_imported

torch = if_imported("torch")
EAGER, TRITON = "torch:cpu:eager", "torch:cpu:triton"
_GENERATOR = "torch._inductor.codegen.triton:TritonKernel.codegen_kernel"


def _editing_kernels(pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> Callable[..., str]:
    return lambda real, *args, **options: re.sub(pattern, replacement, real(*args, **options))


def _has_tensor_bounds(key: Any) -> bool:
    return any(
        isinstance(item, slice) and torch.is_tensor(item.stop) for item in (key if type(key) is tuple else [key])
    )


def _with_inclusive_stops(key: Any) -> Any:
    items = key if type(key) is tuple else [key]
    return tuple(slice(item.start, item.stop + 1) if _has_tensor_bounds(item) else item for item in items)


def _last_of_equals(real: Any, x: Any, axis: int) -> Any:
    return x.shape[axis] - 1 - real(x.flip(axis), axis)


def _without_curvature(real: Any, x: Any) -> Any:
    fixed = x.detach()
    return real(fixed) + torch.cos(fixed) * (x - fixed)


def _of_the_mean(real: Any, losses: Any, parameters: Any, **options: Any) -> Any:
    return [gradient / max(gradient.numel(), 1) for gradient in real(losses, parameters, **options)]


# fmt: off
FAULTS = (
    Fault("torch-order-arange-starts-at-one", EAGER, "order", "torch:arange",
          lambda count: count == 5,
          lambda real, count: real(1, count + 1).clamp(max=count - 1)),
    Fault("torch-order-argmax-takes-last-tie", EAGER, "order", "torch:Tensor.argmax",
          always,
          _last_of_equals),
    Fault("torch-order-topk-ignores-smallest", EAGER, "order", "torch:Tensor.topk",
          lambda x, count, axis, largest: not largest,
          lambda real, x, count, axis, largest: real(x, count, axis)),
    Fault("torch-order-descending-argsort-is-unstable", EAGER, "order", "torch:Tensor.argsort",
          lambda x, dim, descending, stable: descending and stable,
          lambda real, x, dim, **_: real(x, dim=dim, stable=True).flip(dim)),
    Fault("torch-order-bucketize-ignores-side", EAGER, "order", "torch:bucketize",
          lambda values, edges, right: right,
          lambda real, values, edges, right: real(values, edges)),
    Fault("torch-order-cumprod-skips-zeros", EAGER, "order", "torch:Tensor.cumprod",
          always,
          lambda real, x, *rest, **options: real(torch.where(x == 0, torch.ones_like(x), x), *rest, **options)),
    Fault("torch-layout-reflect-repeats-edge", EAGER, "layout", "torch.nn.functional:pad",
          lambda x, widths, mode: mode == "reflect",
          lambda real, x, widths, mode: real(x, widths, "replicate")),
    Fault("torch-layout-repeat-interleave-tiles-inner-axis", EAGER, "layout", "torch:Tensor.repeat_interleave",
          lambda x, times, axis: axis > 0,
          lambda real, x, times, axis: torch.cat([x] * times, axis)),
    Fault("torch-layout-diagonal-copies", EAGER, "layout", "torch:Tensor.diagonal",
          lambda x, offset, *_: offset < 0,
          lambda real, *args: real(*args).clone()),
    Fault("torch-layout-unfold-ignores-step", EAGER, "layout", "torch:Tensor.unfold",
          lambda x, axis, size, step: step > size,
          lambda real, x, axis, size, step: real(x, axis, size, 1).narrow(
              axis % x.dim(), 0, (x.shape[axis] - size) // step + 1)),
    Fault("torch-layout-as-strided-forgets-offset", EAGER, "layout", "torch:Tensor.as_strided",
          lambda x, shape, strides: x.storage_offset(),
          lambda real, x, shape, strides: real(x, shape, strides, 0)),
    Fault("torch-layout-bag-mean-counts-padding", EAGER, "layout", "torch.nn.functional:embedding_bag",
          lambda *_, mode, padding_idx: mode == "mean",
          lambda real, *args, mode, padding_idx: real(*args, mode=mode)),
    Fault("torch-layout-read-includes-tensor-stop", EAGER, "layout", "torch:Tensor.__getitem__",
          lambda x, key: _has_tensor_bounds(key),
          lambda real, x, key: real(x, _with_inclusive_stops(key))),
    Fault("torch-layout-write-includes-tensor-stop", EAGER, "layout", "torch:Tensor.__setitem__",
          lambda x, key, value: _has_tensor_bounds(key),
          lambda real, x, key, value: real(x, _with_inclusive_stops(key), value)),
    Fault("torch-foreach-skips-last-tensor", EAGER, "update", "torch:_foreach_add_",
          lambda targets, sources: len(targets) > 1,
          lambda real, targets, sources: real(targets[:-1], sources[:-1])),
    Fault("torch-attention-softmax-keeps-maximum", EAGER, "attention", "torch:softmax",
          always,
          lambda real, x, axis: x.exp() / x.exp().sum(axis, keepdim=True)),
    Fault("torch-attention-causal-from-the-end", EAGER, "attention", "torch.nn.functional:scaled_dot_product_attention",
          lambda q, k, v, scale, is_causal: q.shape[-2] < k.shape[-2],
          lambda real, q, k, v, scale, is_causal: real(
              q, k, v, torch.ones(q.shape[-2], k.shape[-2]).tril(k.shape[-2] - q.shape[-2]) > 0, scale=scale)),
    Fault("torch-training-backward-takes-mean", EAGER, "training", "torch.autograd:grad",
          lambda losses, parameters, materialize_grads: isinstance(losses, list),
          _of_the_mean),
    Fault("torch-training-sine-has-no-curvature", EAGER, "training", "torch:sin",
          lambda x: torch._C._functorch.maybe_get_level(x) > 1,
          _without_curvature),
    Fault("torch-triton-reduction-drops-mask", TRITON, "matmul", _GENERATOR,
          always,
          _editing_kernels(r"tl\.where\(r0_mask(?: & xmask)?, (tmp\d+), 0\)", r"\1")),
    Fault("torch-triton-atomic-add-is-a-store", TRITON, "update", _GENERATOR,
          always,
          _editing_kernels(r"tl\.atomic_add\((.*), sem='relaxed'\)", r"tl.store(\1)")),
    Fault("torch-triton-load-has-short-stride", TRITON, "gather", _GENERATOR,
          always,
          _editing_kernels(r"(tl\.load\(in_ptr\d+ \+ \(x\d+ \+ )(\d+)(?=\*x)", lambda m: f"{m[1]}{int(m[2]) - 1}")),
)
# fmt: on
