"""PyTorch's side of a check."""

from __future__ import annotations

import contextlib
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
import torch._dynamo
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from . import memory
from .noise import Noise
from .shake_torch import Shadows
from .side import (
    GUARDS,
    Given,
    How,
    Side,
    Tensors,
    UnsupportedError,
    Values,
    Wrap,
    arguments,
    incoming,
    seed_of,
    trained_paths,
)
from .weights import Weights


def _address(tensor: Any) -> int:
    return int(tensor.untyped_storage().data_ptr())


def _has_memory(leaf: Any) -> bool:
    return type(leaf) is torch.Tensor and leaf.layout == torch.strided and leaf.numel() and not leaf._is_zerotensor()


def _laid_out(tensor: Any, layout: str) -> Any:
    try:
        return getattr(memory, layout)(tensor).detach() if layout else tensor
    except (OSError, torch.cuda.OutOfMemoryError):
        raise UnsupportedError(f"there is no room for a tensor that is {layout}") from None


def _wait_for_kernels(how: How) -> None:
    """A GPU tells of a fault only later, in whatever code then runs."""
    if how.device == "gpu":
        torch.cuda.synchronize()


def _copied(x: Any) -> Any:
    """But not the whole storage of a far tensor, which Triton's interpreter copies onto itself."""
    return x if x.numel() >= 2**31 else x.clone()


class _Shield(TorchDispatchMode):
    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.namespace == "aten" and not func.is_view:
            written = [each.alias_info is not None for each in func._schema.arguments]
            args = [x if kept else tree_map_only(torch.Tensor, _copied, x) for x, kept in zip(args, written)]
        return func(*args, **kwargs or {})


class Torch(Side):
    narrowest = ""

    def __init__(self) -> None:
        super().__init__()
        self._weights: dict[str, Weights] = {}

    def is_tensor(self, leaf: Any) -> bool:
        return isinstance(leaf, torch.Tensor)

    def dtype_named(self, name: str) -> Any:
        return getattr(torch, name)

    def dtype_of(self, tensor: Any) -> str:
        return str(tensor.dtype).removeprefix("torch.")

    def to_numpy(self, tensor: Any) -> Any:
        tensor = tensor.detach().to_dense()
        lacking = self.dtype_of(tensor).startswith(("bfloat", "float8"))
        return (tensor.float() if lacking else tensor).numpy(force=True).copy()

    def to_tensor(self, held: dict[str, Any]) -> Any:
        return torch.tensor(held["values"], dtype=self.dtype_named(held["dtype"]))

    def held(self, tensors: Tensors) -> tuple[dict[str, dict[str, Any]], dict[str, dict[str, Any]]]:
        held, buffers = super().held(tensors)
        dense = {path: x.detach() for path, x in tensors.items() if _has_memory(x.detach())}
        owners = {(_address(x), x.dtype): path for path, x in reversed(dense.items())}
        users = Counter((_address(x), x.dtype) for x in dense.values())
        for path, x in dense.items():
            held[path]["marked"] = tensors[path].requires_grad
            flat, alone = x.new_empty(0).set_(x.untyped_storage()), users[_address(x), x.dtype] == 1
            if not (alone and x.is_contiguous() and x.numel() == len(flat)):
                buffer = f"the memory around {owners[_address(x), x.dtype]}"
                buffers[buffer] = {"dtype": self.dtype_of(x), "values": self.to_numpy(flat)}
                held[path]["view"] = (buffer, x.stride(), x.storage_offset())
                held[path]["pinned"] = not alone or 0 in x.stride()  # another layout would change what a write does
        return held, buffers

    def uncompiled(self) -> Any:
        """Its loops and conditionals compile their bodies even in eager mode."""
        stance = getattr(torch.compiler, "set_stance", None)
        return stance("force_eager") if stance else super().uncompiled()

    def weights(self, function: Any, how: How) -> Weights:
        if how.name not in self._weights:
            self._weights[how.name] = Weights(function, how.name)
        return self._weights[how.name]

    def _placed(self, given: Given, how: How) -> tuple[Tensors, Tensors]:
        """The arguments, and the buffers that some of them view."""
        device = "cuda" if how.device == "gpu" else torch.empty(0).device
        tensors: Tensors = {}
        buffers: Tensors = {}
        for path, held in given["tensors"].items():
            layout = how.layouts.get(path, "")
            if layout == "shared":
                shape, dtype = held["values"].shape, self.dtype_named(held["dtype"])
                tensors[path] = next(x for x in tensors.values() if (x.shape, x.dtype) == (shape, dtype))[...]
            elif "view" in held and layout in ("", *GUARDS):
                name, strides, start = held["view"]
                if name not in buffers:
                    buffers[name] = _laid_out(self.to_tensor(given["buffers"][name]).to(device), layout)
                tensors[path] = buffers[name].as_strided(
                    held["values"].shape, strides, buffers[name].storage_offset() + start
                )
            else:
                tensors[path] = _laid_out(self.to_tensor(held).to(device), layout)
        return tensors, buffers

    @contextlib.contextmanager
    def _noting_interpreted_dtypes(self) -> Iterator[None]:
        def launch(executor: Any, *args: Any, **named: Any) -> Any:
            if any(getattr(each, "dtype", None) == torch.bfloat16 for each in (*args, *named.values())):
                self.facts["unsupported"] = "Triton's interpreter has no bfloat16"
            return usual(executor, *args, **named)

        executor = getattr(sys.modules.get("triton.runtime.interpreter"), "GridExecutor", None)
        usual = getattr(executor, "__call__", launch)  # noqa: B004
        with mock.patch.object(executor, "__call__", launch) if executor else contextlib.nullcontext():
            yield

    def _backward(self, results: Tensors, sources: Tensors, histories: list[Any], how: How) -> Values:
        # An argument that comes back with the history that it had was written behind autograd's back, if at all.
        derived = {
            path: x
            for path, x in results.items()
            if self.is_tensor(x) and x.grad_fn is not None and x.grad_fn not in histories
            if how.outputs is None or path in how.outputs
        }
        self.facts["outputs"] = list(derived)
        if not (derived and sources):
            return {}
        weights = {}
        for path, x in derived.items():
            weight = torch.tensor(incoming(x.shape, seed_of(path)), dtype=x.dtype, device=x.device)
            if how.gradient == "broadcast":
                weight = weight.new_ones(()).expand(x.shape)
            elif how.gradient == "strided":
                weight = memory.strided(weight)
            weights[f"the incoming gradient of {path}"] = weight
        self.stage, before = "backward", {path: x.clone() for path, x in weights.items()}
        found = torch.autograd.grad(
            list(derived.values()), list(sources.values()), list(weights.values()), allow_unused=True
        )
        _wait_for_kernels(how)
        return {
            "gradient": {path: x for path, x in zip(sources, found) if x is not None},
            "input": weights,
            "incoming": before,
        }

    def _call(self, function: Any, run: Any, given: Given, how: How, watcher: Any, writable: bool) -> Values:
        self.stage, weights = "", self.weights(function, how)
        memory.frames.clear()
        memory.poison_new_memory("far" not in how.layouts.values())  # a copy with its strides would fill gigabytes
        weights.restore("cuda" if how.device == "gpu" else "cpu", how.dtype)
        tensors, buffers = self._placed(given, how)
        differentiates = how.gradient not in ("", "none")
        sources: Tensors = {}
        for path in trained_paths(given) if how.gradient != "none" else ():
            if differentiates or given["tensors"][path]["marked"]:
                x = tensors[path].detach()
                sources[path] = (x.clone() if writable else x).requires_grad_()
                tensors[path] = x.copy_(sources[path]) if writable else x
        versions = {path: x._version for path, x in (tensors | weights.current() | weights.own()).items()}
        before = [x.grad_fn for x in tensors.values()]
        positional, named = arguments(given, tensors)
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._noting_interpreted_dtypes())
            stack.enter_context(torch.set_grad_enabled(how.gradient != "none"))
            if how.new_tensors:
                stack.enter_context(memory.new_tensors(getattr(memory, how.new_tensors)))
            stack.enter_context(watcher)
            self.stage = "call"
            results = self.results(run(*positional, **named), how)
            _wait_for_kernels(how)
            after = self.arguments_after(given, positional, named)
            self.facts["told"] = [p for p, x in tensors.items() if x._version != versions[p] or after.get(p) is not x]
            self._note_sharing({**tensors, **results})
            state = weights.current() if how.with_weights else weights.own()
            sources |= {path: x for path, x in state.items() if x.requires_grad}
            values = {"result": results, "input": tensors | buffers | after}
            values["input"] |= {
                path: x for path, x in state.items() if not x.requires_grad or x._version != versions.get(path)
            }
            values["gradient"] = {path: x.grad for path, x in sources.items() if x.grad is not None}
            if differentiates:
                # A backward pass may reuse the memory of a result, which has been used by then.
                values["result"] = {path: x.detach().clone() if self.is_tensor(x) else x for path, x in results.items()}
                for part, more in self._backward(results, sources, before, how).items():
                    values[part] = values.get(part, {}) | more
        self.stage = ""
        self._note_stray_writes({**tensors, **buffers, **results, **values["gradient"]})
        self.facts["modules"], self.facts["weights"] = (
            list(weights.modules),
            {} if how.with_weights else weights.checksums,
        )
        return values

    def _note_sharing(self, tensors: Tensors) -> None:
        addresses = {path: _address(x) for path, x in tensors.items() if _has_memory(x)}
        first = {address: path for path, address in reversed(addresses.items())}
        self.facts["shares"] = {path: first[address] for path, address in addresses.items()}

    def _note_stray_writes(self, tensors: Tensors) -> None:
        names = {_address(x): path for path, x in reversed(tensors.items()) if _has_memory(x)}
        self.facts["strays"] = [(names.get(_address(x), ""), where) for x, where in memory.stray_writes()]

    def call(self, function: Any, wrap: Wrap, given: Given, how: How, watcher: Any = None) -> Values:
        counters = torch._dynamo.utils.counters
        if wrap and not self.wrapped:
            counters.clear()
        run, watcher = (
            self.once(how.name, function, wrap),
            watcher or (_Shield() if how.shielded else contextlib.nullcontext()),
        )
        try:
            values = self._call(function, run, given, how, watcher, writable=False)
        except Exception as error:
            if "leaf Variable" not in str(error):
                raise
            # It writes an argument that needs a gradient, as a layer may write what the one before it gave.
            values = self._call(function, run, given, how, watcher, writable=True)
            self.facts["writable"] = True
        if hasattr(run, "_torchdynamo_orig_callable") or hasattr(run, "_orig_mod"):
            self.facts["graphs"] = counters["stats"]["unique_graphs"]
            self.facts["graph_breaks"] = [reason.partition("\n")[0] for reason in counters["graph_break"]]
            self.facts["gave_up"] = any("ecompile limit" in reason for reason in counters["unimplemented"])
        return values

    def shaker(self, function: Any, given: Given, how: How) -> Callable[[Noise], Values]:
        def shaken(noise: Noise) -> Values:
            shadows = Shadows(noise)
            with self.uncompiled():  # Dynamo would skip, for good, each frame that it meets under the shadows
                values = self.call(function, None, given, how, shadows)
            return {
                part: {path: shadows.wide(x).array if self.is_tensor(x) else x for path, x in tensors.items()}
                for part, tensors in values.items()
            }

        return shaken
