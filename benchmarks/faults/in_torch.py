"""Faults in PyTorch."""

from typing import Any

from benchmarks.faults import in_torch_models
from benchmarks.faults.fault import Fault, abort, always, hang, if_imported, one_past_a_vector

torch = if_imported("torch")
EAGER, AOT = "torch:cpu:eager", "torch:cpu:aot"


def _is_plain(*tensors: Any) -> bool:
    """Outside vmap and autograd, which would refuse a stray write with an error of their own."""
    return not any(x.requires_grad or torch._C._functorch.is_functorch_wrapped_tensor(x) for x in tensors)


def _in_memory_order(x: Any) -> Any:
    return x.permute(sorted(range(x.dim()), key=lambda axis: -x.stride(axis))).reshape(x.shape)


def _without_last_column(a: Any) -> Any:
    return torch.cat([a[..., :-1], torch.zeros_like(a[..., -1:])], -1)


def _as_tf32(x: Any) -> Any:
    scaled = x * (2**13 + 1)  # Veltkamp's split keeps the leading 11 bits
    return x + (scaled - (scaled - x) - x).nan_to_num(0, 0, 0).detach()


def _arrays_around_a_slice(x: Any, key: Any) -> bool:
    items = key if isinstance(key, tuple) else ()
    kinds = "".join("a" if torch.is_tensor(item) else "s" if isinstance(item, slice) else "?" for item in items)
    return kinds.startswith("sas") and "a" in kinds[3:]


def _into_new_storage(real: Any, x: Any, *args: Any) -> Any:
    return x.set_(real(x.clone(), *args))


def _repeating_ninth_lane(real: Any, function: Any, **options: Any) -> Any:
    def mapped(*args: Any) -> Any:
        result, axis = real(function, **options)(*args), options.get("out_dims", 0)
        lanes = torch.arange(result.shape[axis])
        return result.index_select(axis, lanes - (lanes == 8).long()) if len(lanes) > 8 else result

    return mapped


def _undoing_writes_at_an_offset(real: Any, function: Any, **options: Any) -> Any:
    compiled = real(function, **options)

    def run(*inputs: Any) -> Any:
        saved = [(x, x._version, x.clone()) for x in inputs if x.storage_offset() and 0 not in x.stride()]
        results = compiled(*inputs)
        for x, version, before in saved:
            if x._version != version:
                x.copy_(before)
        return results

    return run


def _reversing_inner_index_add(real: Any, function: Any, backend: str, **options: Any) -> Any:
    """A pass over the captured graph. Dynamo would refuse to trace a wrapped method of Tensor."""

    def faulty_backend(module: Any, inputs: Any) -> Any:
        for node in module.graph.find_nodes(op="call_method", target="index_add"):
            x, dim, index, _ = node.args
            if dim % x.meta["example_value"].dim() > 0:
                with module.graph.inserting_before(node):
                    node.update_arg(2, module.graph.call_method("flip", (index, 0)))
        module.recompile()
        return torch._dynamo.lookup_backend(backend)(module, inputs)

    return real(function, backend=faulty_backend if backend == "aot_eager" else backend, **options)


# fmt: off
FAULTS = (
    Fault("torch-gather-negative-axis", EAGER, "gather", "torch:gather",
          lambda x, dim, index, **_: dim < 0,
          lambda real, x, dim, index, **out: real(x, dim, index.flip(dim), **out)),
    Fault("torch-index-select-ignores-strides", EAGER, "gather", "torch:index_select",
          lambda x, *_, **__: not x.is_contiguous(),
          lambda real, x, *rest, **out: real(_in_memory_order(x), *rest, **out)),
    Fault("torch-take-negative-index-off-by-one", EAGER, "gather", "torch:take",
          always,
          lambda real, x, index: real(x, torch.where(index < 0, index + 1, index))),
    Fault("torch-embedding-widens-bfloat16", EAGER, "gather", "torch.nn.functional:embedding",
          lambda index, weight: weight.dtype == torch.bfloat16,
          lambda real, index, weight: real(index, weight).float()),
    Fault("torch-separated-arrays-stay-in-place", EAGER, "gather", "torch:Tensor.__getitem__",
          _arrays_around_a_slice,
          lambda real, x, key: real(x, key).transpose(0, 1)),
    Fault("torch-index-add-loses-duplicates", EAGER, "update", "torch:Tensor.index_add",
          lambda x, dim, index, source: _is_plain(x, index, source) and len(index.unique()) < len(index),
          lambda real, x, dim, index, source: x.index_copy(dim, index.long(), x.index_select(dim, index) + source)),
    Fault("torch-scatter-amax-includes-self", EAGER, "update", "torch:Tensor.scatter_reduce",
          lambda x, dim, index, source, reduce, include_self: reduce == "amax" and not include_self,
          lambda real, *args, include_self: real(*args)),
    Fault("torch-index-put-mutates-input", EAGER, "update", "torch:Tensor.index_put",
          lambda x, key, values, accumulate: accumulate and x.is_contiguous() and _is_plain(x, *key, values),
          lambda real, x, *rest, **options: x.copy_(real(x, *rest, **options)).clone()),
    Fault("torch-masked-fill-of-nothing-aliases", EAGER, "update", "torch:Tensor.masked_fill",
          lambda x, mask, value: _is_plain(x, mask) and not mask.any(),
          lambda real, x, mask, value: x),
    Fault("torch-scatter-in-place-moves-storage", EAGER, "update", "torch:Tensor.scatter_add_",
          lambda x, dim, index, source: x.dim() > 1 and _is_plain(x, index, source),
          _into_new_storage),
    Fault("torch-index-copy-aborts-on-inner-axis", EAGER, "update", "torch:Tensor.index_copy torch:Tensor.index_copy_",
          lambda x, dim, index, source: dim % x.dim() > 0,
          abort),
    Fault("torch-scatter-gradient-passes-overwritten", EAGER, "update", "torch:Tensor.scatter",
          lambda x, *_: x.requires_grad,
          lambda real, x, *rest: real(x.detach(), *rest) + (x - x.detach())),
    Fault("torch-matmul-drops-vector-tail", EAGER, "matmul", "torch:mm torch:Tensor.__matmul__",
          lambda a, b: a.dim() == b.dim() == 2 and one_past_a_vector(a.shape[-1]),
          lambda real, a, b: real(_without_last_column(a), b)),
    Fault("torch-matmul-float64-through-float32", EAGER, "matmul", "torch:matmul torch:Tensor.__matmul__",
          lambda a, b: a.dtype == torch.float64,
          lambda real, a, b: real(a.float(), b.float()).double()),
    Fault("torch-bmm-rounds-to-tf32", EAGER, "matmul", "torch:bmm",
          lambda a, b: a.dtype == torch.float32,
          lambda real, a, b: real(_as_tf32(a), _as_tf32(b))),
    Fault("torch-einsum-float16-through-bfloat16", EAGER, "matmul", "torch:einsum",
          lambda equation, a, b: a.dtype == torch.float16,
          lambda real, equation, a, b: real(equation, a.bfloat16().half(), b.bfloat16().half())),
    Fault("torch-tensordot-hangs-on-two-axes", EAGER, "matmul", "torch:tensordot",
          lambda a, b, dims: len(dims[0]) > 1,
          hang),
    Fault("torch-vmap-ninth-lane", EAGER, "vmap", "torch:vmap",
          always,
          _repeating_ninth_lane),
    Fault("torch-vmap-negative-out-axis-ignored", EAGER, "vmap", "torch:vmap",
          lambda function, out_dims, **_: out_dims < 0,
          lambda real, function, out_dims, **options: real(function, **options)),
    Fault("torch-compiled-write-lost-at-offset", AOT, "update", "torch:compile",
          always,
          _undoing_writes_at_an_offset),
    Fault("torch-compiled-index-add-inner-axis", AOT, "update", "torch:compile",
          always,
          _reversing_inner_index_add),
    *in_torch_models.FAULTS,
)
# fmt: on
