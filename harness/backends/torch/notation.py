"""PyTorch as a person writes it."""

from harness.backends.notation import CallNotation, Notation, reshaping
from harness.backends.site import keywords
from oracles.dtypes import COMPLEXES, DType
from oracles.tensor_type import Shape

FULL_PRECISION = """\
torch.set_float32_matmul_precision("highest")  # no TF32
torch.backends.cudnn.allow_tf32 = False
torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
"""
_INFERRED = ("float32", "int64", "bool", "complex64")  # from a Python number


class TorchNotation(Notation):
    def _multiplies_on_a_gpu(self) -> bool:
        return self.target.device == "gpu" and not self.case.program.families().isdisjoint(("matmul", "attention"))

    def environment(self, of_workers: dict[str, str]) -> dict[str, str]:
        return of_workers if self.target.device == "cpu" or self._multiplies_on_a_gpu() else {}

    def opening(self, code: str) -> tuple[list[str], list[str]]:
        settings, lines = self.case.settings, []
        if settings.threads > 1 or not self.bare:
            lines.append(f"torch.set_num_threads({settings.threads})")
        if settings.get("onednn") is False:
            lines.append("torch.backends.mkldnn.enabled = False")
        if self._multiplies_on_a_gpu():
            lines += FULL_PRECISION.splitlines()
        return ["import torch"], lines

    def _kind(self, dtype: DType, inferred: bool) -> str:
        device = '"cuda"' if self.target.device == "gpu" else None
        return keywords(dtype=None if inferred else f"torch.{dtype}", device=device)

    def literal(self, values: str, dtype: DType) -> str:
        return f"torch.tensor({values}{self._kind(dtype, dtype in _INFERRED)})"

    def from_numpy(self, array: str, dtype: DType) -> str:
        return f"torch.tensor({array}{self._kind(dtype, False)})"

    def filled(self, shape: Shape, value: str, dtype: DType) -> str:
        if value in ("0", "0.0", "0j", "False"):
            return f"torch.zeros({shape}{self._kind(dtype, dtype == 'float32')})"
        return f"torch.full({shape}, {value}{self._kind(dtype, dtype in _INFERRED)})"

    def counting(self, start: int, stop: int, shape: Shape, dtype: DType) -> str:
        # A reshaped tensor is a view, and a compiler treats an input that is one otherwise.
        if len(shape) > 1 and not self.bare:
            return super().counting(start, stop, shape, dtype)
        span = f"{start}.0, {stop}.0" if dtype == "float32" else f"{start}, {stop}"
        return f"torch.arange({span}{self._kind(dtype, dtype in _INFERRED)}){reshaping(shape)}"

    def to_numpy(self, tensor: str, dtype: DType) -> str:
        force = "force=True" if dtype in COMPLEXES or self.target.device == "gpu" or not self.bare else ""
        return f"{tensor}{'.float()' if dtype == 'bfloat16' else ''}.numpy({force})"

    def has_dtype(self, tensor: str, dtype: DType) -> str:
        return f"{tensor}.dtype == torch.{dtype}, {tensor}.dtype"

    def address(self, tensor: str) -> str:
        return f"{tensor}.untyped_storage().data_ptr()"


class TorchCallNotation(CallNotation):
    module = "torch"
    tensor = "torch.tensor({}).to({})"
    array = "{}.detach().cpu().double().numpy()"
    seeding = "torch.manual_seed({})"
