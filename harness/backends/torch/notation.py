"""PyTorch as a person writes it."""

from collections.abc import Iterator

from harness.backends.backend import NO_CARDS
from harness.backends.notation import Notation, reshaping
from harness.backends.site import keywords
from harness.backends.torch import dtensor, triton
from oracles.dtypes import COMPLEXES, DType
from oracles.ops.transform import Derivative
from oracles.tensor_type import Shape

FULL_PRECISION = """\
torch.set_float32_matmul_precision("highest")  # no TF32
torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
"""
_INFERRED = ("float32", "int64", "bool", "complex64")  # from a Python number


class TorchNotation(Notation):
    def environment(self, of_workers: dict[str, str]) -> dict[str, str]:
        if self.target.mode not in ("triton", "sharded"):
            return of_workers
        # These stand in for devices, and real ones change what they do: CUDA does not survive a fork, for one.
        return of_workers | (dtensor.LOOPBACK if self.target.sharded else {}) | NO_CARDS

    def opening(self, code: str) -> tuple[list[str], list[str]]:
        settings, imports, lines = self.case.settings, ["import torch"], []
        if settings.threads > 1 or not self.bare or self.target.mode == "triton":
            lines.append(f"torch.set_num_threads({settings.threads})")
        if settings.onednn is False:
            lines.append("torch.backends.mkldnn.enabled = False")
        if self.target.device == "gpu" and "matmul" in self.case.program.families():
            lines += FULL_PRECISION.splitlines()
        if self.target.mode == "triton":
            imports += triton.IMPORTS
            lines += self._interpreter_patches()
        if self.target.sharded:
            imports += dtensor.IMPORTS
            lines += dtensor.script_opening(settings.mesh)
        return imports, lines

    def _interpreter_patches(self) -> Iterator[str]:
        """A bare script has only those that its program may need."""
        program = self.case.program
        steps = program.operations()
        adds = any(isinstance(step, Derivative) or vars(step).get("combine") == "add" for step in steps)
        yield from triton.WITHOUT_A_DRIVER
        if not self.bare or any(not type_.rank and type_.dtype != "float32" for type_ in program.inputs.values()):
            yield from triton.SCALARS_IN_MEMORY
        if not self.bare or adds:
            yield from triton.DENSE_BROADCASTS
        if not self.bare or "attention" in program.families():
            yield from triton.LIBDEVICE
        if not self.bare:
            yield from triton.COMPARISONS_AND_LOOPS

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
        if dtype not in ("float32", "float64", "int32", "int64") or (len(shape) > 1 and not self.bare):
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
