"""Regressions that look like shipped known issues. Each is an edit to a framework's own source, made as it loads."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

VARIABLE = "PLANTED_REGRESSION"


class Regression(NamedTuple):
    name: str
    looks_like: str  # a shipped known issue
    target: str
    family: str
    function: str  # the framework's own name for what it breaks
    module: str
    old: str
    new: str


class _EditingLoader(SourceFileLoader):
    regression: Regression

    def get_code(self, fullname: str) -> CodeType:
        """From the source, so that no cached bytecode is read or written."""
        text, regression = Path(self.path).read_text(encoding="utf-8"), self.regression
        if text.count(regression.old) != 1:
            raise ImportError(f"{regression.name} does not fit this release of {fullname}")
        return compile(text.replace(regression.old, regression.new), self.path, "exec", dont_inherit=True)


class _Finder(NamedTuple):
    regression: Regression

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == self.regression.module else None
        if spec and spec.origin:
            spec.loader = loader = _EditingLoader(name, spec.origin)
            loader.regression = self.regression
        return spec


def plant_chosen() -> None:
    for name in os.environ.get(VARIABLE, "").split():
        sys.meta_path.insert(0, _Finder(REGRESSIONS[name]))


_SEGFAULT, _ABORT = "__import__('ctypes').string_at(0)", "__import__('os').abort()"
_UNDER_XLA = "__import__('tensorflow').__internal__.get_enclosing_xla_context() is not None"
_ARRAY_OPS, _GATHER_ND = (
    "tensorflow.python.ops.array_ops",
    '  if batch_dims == 0 and bad_indices_policy not in ("", "DEFAULT"):\n',
)

# fmt: off
_ALL = (
    Regression("inductor-index-add-sets", "torch-inductor-update-of-expanded",
               "torch:cpu:inductor", "update", "index_add", "torch._decomp.decompositions",
               "index_put(x1, idx, tensor, accumulate=True)", "index_put(x1, idx, tensor, accumulate=(dim == 0))"),
    Regression("inductor-flip-is-a-noop", "torch-inductor-clone-before-shift",
               "torch:cpu:inductor", "update", "flip", "torch._inductor.fx_passes.post_grad",
               "[aten.alias, aten.clone])", "[aten.alias, aten.clone, torch.ops.prims.rev])"),
    Regression("inductor-bmm-segfault", "torch-inductor-jvp-dot-crash",
               "torch:cpu:inductor", "matmul", "bmm", "torch._inductor.kernel.bmm",
               "    sizevars = V.graph.sizevars\n    dtype", f"    {_SEGFAULT}\n    dtype"),
    Regression("aot-gather-negative-axis-raises", "torch-compiled-gather-out-dynamic",
               "torch:cpu:aot", "gather", "gather", "torch._meta_registrations",
               "def meta_gather(self, dim, index, sparse_grad=False):\n",
               "def meta_gather(self, dim, index, sparse_grad=False):\n"
               "    torch._check(dim >= 0, lambda: 'Cannot call numel() on tensor with symbolic sizes/strides')\n"),
    Regression("eager-vmap-out-axis-shape", "torch-vmap-unbatched-out-dims",
               "torch:cpu:eager", "vmap", "vmap", "torch._functorch.vmap",
               "vmap_level, batch_size, out_dim)\n\n", "vmap_level, batch_size, min(out_dim, 1))\n\n"),
    Regression("eager-tensordot-integer-raises", "torch-einsum-integer-promotion",
               "torch:cpu:eager", "matmul", "tensordot", "torch.functional",
               "        return _VF.tensordot(a, b, dims_a, dims_b)  #",
               "        torch._check(a.dtype != torch.int32, lambda: 'expected scalar type Long but found Int')\n"
               "        return _VF.tensordot(a, b, dims_a, dims_b)  #"),
    Regression("tf-gather-nd-depth-two-raises", "tf-gather-nd-empty-slices",
               "tf:cpu:eager", "gather", "gather_nd", _ARRAY_OPS, _GATHER_ND,
               "  if indices.shape[-1] == 2:\n"
               "    raise __import__('tensorflow').errors.InvalidArgumentError(\n"
               f"        None, None, 'Requested more than 0 entries, but params is empty.')\n{_GATHER_ND}"),
    Regression("tf-segment-max-derivative-unmasked", "tf-segment-max-jvp-nan",
               "tf:cpu:graph", "update", "unsorted_segment_max", "tensorflow.python.ops.math_grad",
               "array_ops.where_v2(is_selected, gathered_grads, zeros), None, None", "gathered_grads, None, None"),
    Regression("tf-xla-mask-reversed", "tf-xla-mask-negative-index",
               "tf:cpu:xla", "gather", "boolean_mask", _ARRAY_OPS,
               "squeeze(where_v2(mask), axis=[1])",
               f"squeeze(where_v2(mask[::-1] if {_UNDER_XLA} else mask), axis=[1])"),
    Regression("tf-xla-gather-nd-ignore-aborts", "tf-xla-gather-nd-ignore-empty-tuples",
               "tf:cpu:xla", "gather", "gather_nd", _ARRAY_OPS, _GATHER_ND,
               f"  if bad_indices_policy == 'IGNORE' and {_UNDER_XLA}:\n    {_ABORT}\n{_GATHER_ND}"),
    Regression("jax-scalar-bool-values", "jax-scalar-bool-axis-order",
               "jax:cpu:jit", "gather", "index", "jax._src.numpy.indexing",
               "    y = lax.expand_dims(y, indexer.scalar_bool_dims)\n\n  # Avoid calling gather",
               "    y = lax.expand_dims(lax.rev(y, range(y.ndim)), indexer.scalar_bool_dims)\n\n"
               "  # Avoid calling gather"),
    Regression("jax-extremum-derivative-halved", "jax-extremum-grad-clipped",
               "jax:cpu:jit", "update", "segment_max", "jax._src.lax.slicing",
               "g_updates * updates_coef)", "g_updates * updates_coef / 2)"),
    Regression("jax-dynamic-slice-negative-start", "jax-nested-dynamic-slice",
               "jax:cpu:jit", "gather", "dynamic_slice", "jax._src.lax.slicing",
               "lax.select(i < 0, i + d_arr, i)", "lax.select(i < 0, i + d_arr - 1, i)"),
    Regression("jax-flip-aborts", "jax-set-then-flip-abort",
               "jax:cpu:jit", "update", "flip", "jax._src.lax.lax",
               "  out = hlo.reverse(x,", f"  if any(dimensions):\n    {_ABORT}\n  out = hlo.reverse(x,"),
    Regression("jax-map-remainder-raises", "jax-map-batch-size-empty",
               "jax:cpu:jit", "vmap", "lax.map", "jax._src.lax.control_flow.loops",
               "  batch_elems = num_batches * batch_size\n",
               "  batch_elems = num_batches * batch_size + 0 // (remainder - 1)\n"),
)
# fmt: on
REGRESSIONS = {regression.name: regression for regression in _ALL}
