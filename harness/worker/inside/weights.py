"""The parameters and buffers of the PyTorch modules that a function is, or uses."""

from __future__ import annotations

import functools
import zlib
from typing import Any

import torch

from .naming import reached_from
from .side import UnsupportedError


class Weights:
    """Every call starts from the weights that the import left."""

    def __init__(self, function: Any, name: str) -> None:
        self.modules = {
            dotted: found for dotted, found in reached_from(function, name) if isinstance(found, torch.nn.Module)
        }
        for dotted, module in self.modules.items():
            if any(map(torch.nn.parameter.is_lazy, (*module.parameters(), *module.buffers()))):
                raise UnsupportedError(
                    f"{dotted} has lazy weights, which each process would draw anew. Call it once where it is defined"
                )
        self._places = [
            (f"{dotted}.{inner}.{key}".replace("..", "."), table, key, tensor, tensor.detach().clone())
            for dotted, outer in self.modules.items()
            for inner, module in outer.named_modules()
            for table in (module._parameters, module._buffers)
            for key, tensor in table.items()
            if tensor is not None
        ]
        self._name = name if isinstance(function, torch.nn.Module) else None

    def _as_its_own(self, path: str) -> str:
        return f"self{path.removeprefix(self._name)}" if self._name and path.startswith(f"{self._name}.") else path

    @functools.cached_property
    def checksums(self) -> dict[str, int]:
        """By path. Another module's weight of the same path and checksum is the same weight."""
        return {
            self._as_its_own(path): zlib.crc32(f"{first.shape}".encode() + first.cdouble().numpy(force=True).tobytes())
            for path, *_, first in self._places
        }

    def own(self) -> dict[str, Any]:
        """If the function is a module: its weights, by paths that start with `self`."""
        return {own: x for path, x in self.current().items() if (own := self._as_its_own(path)) != path}

    def restore(self, device: str, dtype: str) -> None:
        """With those in float32 converted to `dtype`, if there is one."""
        for _, table, key, tensor, first in self._places:
            wanted = getattr(torch, dtype) if dtype and first.dtype == torch.float32 else first.dtype
            tensor.data, tensor.grad, table[key] = first.to(device, wanted, copy=True), None, tensor

    def current(self) -> dict[str, Any]:
        """A tied weight comes once."""
        named = {id(table[key]): (path, table[key]) for path, table, key, *_ in reversed(self._places)}
        return {path: tensor for path, tensor in reversed(named.values()) if tensor is not None}
