"""A PyTorch function with every operation shaken.

It runs as it is, in its own dtypes, so its weights, casts and branches need no change. Each tensor of floats has a
shadow in float64, on which every operation is done again. The real tensor then gets the shadow's values, rounded.
"""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from .noise import FORMATS, Noise, Role, Wide, unit_of

_NAMES: dict[Role, str] = {
    "moves": """
        clone cat stack index _unsafe_index index_select gather take embedding masked_select where masked_fill
        masked_scatter index_put _index_put_impl index_copy index_fill put scatter slice_scatter select_scatter
        diagonal_scatter slice_backward select_backward diagonal_backward flip roll repeat tril triu diag_embed im2col
        constant_pad_nd reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d pixel_shuffle
        upsample_nearest2d fill zero zeros_like ones_like full_like new_zeros new_ones new_full neg abs sign sgn relu
        threshold threshold_backward hardtanh clamp clamp_min clamp_max maximum minimum amax amin floor ceil round
        trunc eq ne lt le gt ge isnan isinf equal any all nonzero searchsorted bucketize _unique2 _local_scalar_dense
        histc
    """,
    "orders": "argmax argmin max min topk sort median kthvalue cummax cummin",
    "scatters": "index_add scatter_add scatter_reduce index_reduce embedding_dense_backward",
    "casts": "_to_copy copy",
    "saturates": """
        tanh erf erfc expm1 log1p log log2 sin cos softplus elu mish gelu gelu_backward log_sigmoid_forward logaddexp
        _log_softmax
    """,
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
_UNSET = ("empty", "empty_like", "empty_strided", "new_empty", "new_empty_strided")
_RANGES = ("arange", "linspace", "logspace")
_NORMS = ("native_layer_norm", "native_group_norm", "native_batch_norm")


def _dtype(tensor: Any) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _wide_dtype(dtype: Any) -> Any:
    return torch.complex128 if dtype.is_complex else torch.float64 if dtype.is_floating_point else dtype


def _real(x: Any) -> Any:
    return x.to_dense().to(_wide_dtype(x.dtype), copy=True).numpy(force=True)


def _role(func: Any, name: str, named: dict[str, Any]) -> Role:
    if named.get("accumulate") or named.get("reduce"):
        return "scatters"
    # Whole numbers are often held in floats, and summed as integers. A shake would take 3 to 2.
    if named.get("stable") or str(named.get("dtype")).startswith(("torch.int", "torch.uint")):
        return "moves"
    return _ROLES.get(name) or ("rounds" if torch.Tag.pointwise in func.tags or "_foreach_" in name else "sums")


def _written(func: Any, name: str, named: dict[str, Any]) -> list[Any]:
    names = [each.name for each in func._schema.arguments if each.alias_info and each.alias_info.is_write]
    if name == "native_batch_norm" and named["training"]:  # its schema does not say so
        names += ["running_mean", "running_var"]
    return [x for x in tree_leaves([named.get(each) for each in names]) if x is not None]


class Shadows(TorchDispatchMode):
    def __init__(self, noise: Noise) -> None:
        super().__init__()
        self.noise = noise
        self._kept: weakref.WeakKeyDictionary[Any, dict[Any, Wide]] = weakref.WeakKeyDictionary()  # by storage, dtype

    def _shadow(self, x: Any) -> tuple[Any, float] | None:
        """A view like `x` of its storage's shadow, and the unit of that."""
        kept = self._kept.get(x.untyped_storage(), {}).get(x.dtype)
        if kept is None or len(kept.array) * x.element_size() != x.untyped_storage().nbytes():
            return None
        return kept.array.as_strided(x.shape, x.stride(), x.storage_offset()), kept.unit

    def wide(self, x: Any) -> Wide:
        """A copy. What a kernel has written past the dispatcher is taken from the real tensor."""
        x = x.detach()
        real = _real(x)
        if _dtype(x) not in FORMATS or x.layout != torch.strided or not (shadow := self._shadow(x)):
            return Wide(real, unit_of(_dtype(x)))
        current = shadow[0].to(x.dtype).to(shadow[0].dtype).numpy() == real
        if current.all():
            return Wide(shadow[0].numpy().copy(), shadow[1])
        return Wide(np.where(current, shadow[0].numpy(), self.noise.shaken(real, shadow[1])), shadow[1])

    def _keep(self, x: Any, value: Wide) -> None:
        array = torch.from_numpy(np.asarray(value.array))
        if array.shape != x.shape:  # a size that depends on data
            x.resize_(array.shape)
        x.copy_(array)
        if value.unit:
            shadow, storage = self._shadow(x), x.untyped_storage()
            by_dtype = self._kept.setdefault(storage, {})
            flat = by_dtype[x.dtype].array if shadow else x.new_empty(0).set_(storage).to(array.dtype, copy=True)
            by_dtype[x.dtype] = Wide(flat, max(value.unit, shadow[1] if shadow else 0.0))
            flat.as_strided(x.shape, x.stride(), x.storage_offset()).copy_(array)

    def _unset(self, x: Any) -> Any:
        """What is never written differs from run to run, and so is left open."""
        return x.fill_(torch.nan if x.is_floating_point() and self.noise.run else self.noise.run % 2)

    def _from_integers(self, x: Any, is_computed: bool) -> Any:
        """Such as `q / 127`. It has been rounded once already, and a whole number is taken to be exact."""
        if is_computed and isinstance(x, torch.Tensor) and x.is_floating_point():
            real, unit = _real(x), unit_of(_dtype(x))
            self._keep(x, Wide(np.where(real == np.floor(real), real, self.noise.shaken(real, 2 * unit)), unit))
        return x

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.overloadpacket.__name__.removesuffix("_")
        if name in _UNSET:
            return self._unset(func(*args, **kwargs))
        flat, structure = tree_flatten((args, kwargs))
        tensors = [x for x in flat if isinstance(x, torch.Tensor)]
        floats = [x for x in tensors if _dtype(x) in FORMATS]
        if func.is_view or name in ("_unsafe_view", "resize", "set") or torch.Tag.inplace_view in func.tags:
            return func(*args, **kwargs)
        if not floats:
            return self._from_integers(func(*args, **kwargs), name in _RANGES or (bool(tensors) and name not in _ROLES))
        named = dict(zip((each.name for each in func._schema.arguments), args)) | kwargs
        role, written, operands = _role(func, name, named), _written(func, name, named), list(map(self.wide, tensors))
        places = [next(place for place, x in enumerate(tensors) if x is each) for each in written]
        returned = func(*args, **kwargs)
        made = [x for x in tree_leaves(returned) if isinstance(x, torch.Tensor) and not any(x is y for y in written)]
        number = None
        updated: list[Any] = []

        def widened(leaf: Any, arrays: Any) -> Any:
            if isinstance(leaf, torch.Tensor):
                return next(arrays)
            if type(leaf) is float and role == "moves" and self.noise.run % 2 == 0:  # as the real operation has it
                return torch.tensor(leaf, dtype=torch.float64).to(floats[0].dtype).item()
            return _wide_dtype(leaf) if isinstance(leaf, torch.dtype) else leaf

        def compute(arrays: list[Any]) -> list[Any]:
            nonlocal number
            for place in places:
                arrays[place] = operands[place].array.copy()
            given = [torch.from_numpy(np.asarray(each)) for each in arrays]
            remaining = iter(given)
            wide_args, wide_kwargs = tree_unflatten([widened(leaf, remaining) for leaf in flat], structure)
            number = func(*wide_args, **wide_kwargs)
            results = [x for x in tree_leaves(number) if isinstance(x, torch.Tensor)]
            results = [x for x in results if not any(x is given[place] for place in places)]
            updated[:] = [given[place].numpy() for place in places]
            return [*(x.numpy(force=True) for x in results), *updated]

        outputs = [*made, *written]
        dtypes, size = list(map(_dtype, outputs)), outputs[0].numel() if outputs else 1
        try:
            results = self.noise.operate(role, compute, operands, dtypes, size)
        except Exception:  # it has no kernel for float64, as most custom operators have not
            results = self.noise.operate(role, lambda _: list(map(_real, outputs)), operands, dtypes, size)
            number = returned
        if name in _NORMS and results[1].array.size:  # a kernel may subtract the mean after it has scaled
            beside = results[0].unit * np.abs(results[1].array * results[2].array).max()
            results[0] = results[0]._replace(array=self.noise.shaken(results[0].array, 0.0, beside))
        for output, (place, computed) in enumerate(zip(places, updated), len(made)):
            old, new = operands[place].array, results[output]
            if old.shape == computed.shape:  # an element that it leaves alone is not rounded again
                results[output] = new._replace(array=np.where(computed == old, old, new.array))
        for x, value in zip(outputs, results):
            if x.layout == torch.strided and (x.numel() or np.size(value.array)):
                self._keep(x, value)
        return number if isinstance(returned, (bool, int, float, complex)) else returned
