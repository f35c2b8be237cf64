"""JAX as a person writes it."""

import re
from functools import cached_property

from harness.backends.notation import CallNotation, Notation, reshaping
from oracles.dtypes import WIDEST, DType
from oracles.program import index_inputs, walk
from oracles.tensor_type import Shape

FULL_PRECISION = 'jax.config.update("jax_default_matmul_precision", "highest")  # no TF32\n'
_INFERRED = ("float32", "int32", "int64", "bool", "complex64")  # from a Python number, without 64 bits


class JaxNotation(Notation):
    @cached_property
    def _wide(self) -> bool:
        """Indices are as good in 32 bits."""
        program, types = self.case.program, self.case.typing.types
        data = program.inputs.keys() - index_inputs(program) | {step.out for step, _ in walk(program.steps) if step.out}
        as_run = not self.bare and not self.case.settings.get("x32")
        return as_run or any(types[name].dtype in WIDEST for name in data)

    def environment(self, of_workers: dict[str, str]) -> dict[str, str]:
        return of_workers if self.target.device == "gpu" else {}  # on the CPU, the opening's settings say the same

    def opening(self, code: str) -> tuple[list[str], list[str]]:
        imports = ["import jax", "import jax.numpy as jnp"]
        if re.search(r"(?<![\w.])lax\.", code):
            imports.append("from jax import lax")
        lines = ['jax.config.update("jax_enable_x64", True)'] if self._wide else []
        if self.target.device == "cpu":
            return imports, ['jax.config.update("jax_platforms", "cpu")', *lines]
        return imports, [FULL_PRECISION.rstrip(), *lines]

    def _kind(self, dtype: DType) -> str:
        return "" if dtype == "bool" or (dtype in _INFERRED and not self._wide) else f', dtype="{dtype}"'

    def literal(self, values: str, dtype: DType) -> str:
        return f"jnp.array({values}{self._kind(dtype)})"

    def from_numpy(self, array: str, dtype: DType) -> str:
        return f'jnp.array({array}, dtype="{"int32" if dtype == "int64" and not self._wide else dtype}")'

    def filled(self, shape: Shape, value: str, dtype: DType) -> str:
        return f"jnp.full({shape}, {value}{self._kind(dtype)})"

    def counting(self, start: int, stop: int, shape: Shape, dtype: DType) -> str:
        span = f"{start}.0, {stop}.0" if dtype == "float32" else f"{start}, {stop}"
        return f"jnp.arange({span}{self._kind(dtype)}){reshaping(shape)}"

    def to_numpy(self, tensor: str, dtype: DType) -> str:
        return f'{tensor}.astype("float32")' if dtype == "bfloat16" else tensor

    def has_dtype(self, tensor: str, dtype: DType) -> str:
        return f'{tensor}.dtype == "{dtype}", {tensor}.dtype'


class JaxCallNotation(CallNotation):
    module = "jnp"
    tensor = "jnp.asarray({}, {})"

    def pulled_back(self, forward: list[str], sources: str, outputs: str, weights: str, returned: str) -> list[str]:
        return [
            "def forward(*sources):",
            *forward,
            f"    return [{outputs}], {returned}",
            f"_, pull, {returned} = jax.vjp(forward, {sources}, has_aux=True)",
            f"return {returned}, pull([{weights}])[0]",
        ]
