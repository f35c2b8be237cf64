"""MLX as a person writes it."""

from collections.abc import Sequence

from harness.backends.mlx.table import dtype_text
from harness.backends.notation import CallNotation, Notation, reshaping
from harness.backends.site import listed
from oracles.dtypes import DType
from oracles.tensor_type import Shape

ON_THE_CPU = "mx.set_default_device(mx.cpu)"
_INFERRED = ("float32", "int32", "bool", "complex64")  # from a Python number


def _kind(dtype: DType) -> str:
    return "" if dtype in _INFERRED else f", dtype={dtype_text(dtype)}"


class MlxNotation(Notation):
    def opening(self, code: str) -> tuple[list[str], list[str]]:
        return ["import mlx.core as mx"], [ON_THE_CPU]

    def literal(self, values: str, dtype: DType) -> str:
        return f"mx.array({values}{_kind(dtype)})"

    def from_numpy(self, array: str, dtype: DType) -> str:
        return f"mx.array({array}, {dtype_text(dtype)})"

    def filled(self, shape: Shape, value: str, dtype: DType) -> str:
        return f"mx.full({shape}, {value}{_kind(dtype)})"

    def counting(self, start: int, stop: int, shape: Shape, dtype: DType) -> str:
        span = f"{start}.0, {stop}.0" if dtype == "float32" else f"{start}, {stop}"
        return f"mx.arange({span}{_kind(dtype)}){reshaping(shape)}"

    def computed(self, tensors: Sequence[str]) -> list[str]:
        return [f"mx.eval({listed(tensors)})"]

    def to_numpy(self, tensor: str, dtype: DType) -> str:
        return f"np.array({tensor}{'.astype(mx.float32)' * (dtype == 'bfloat16')})"

    def has_dtype(self, tensor: str, dtype: DType) -> str:
        return f"{tensor}.dtype == {dtype_text(dtype)}, {tensor}.dtype"


class MlxCallNotation(CallNotation):
    tensor = "mx.array({}, {})"
    array = "np.array({}.tolist(), float)"
    seeding = "mx.random.seed({})"
    settings = (ON_THE_CPU,)
    computing = "mx.eval({})"

    def dtype(self, name: str) -> str:
        return dtype_text(name)

    def pulled_back(self, forward: list[str], sources: str, outputs: str, weights: str, returned: str) -> list[str]:
        return [
            "def forward(sources):",
            *forward,
            f"    return sum((x * weight).sum() for x, weight in zip([{outputs}], [{weights}])), {returned}",
            f"(_, {returned}), gradient = mx.value_and_grad(forward)([{sources}])",
            f"return {returned}, gradient[0]",
        ]
