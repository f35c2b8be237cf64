"""TensorFlow as a person writes it."""

from harness.backends.notation import CallNotation, Notation
from oracles.dtypes import DType
from oracles.tensor_type import Shape

ON_GPU = """\
tf.config.set_soft_device_placement(False)  # or a missing kernel would quietly run on the CPU
tf.config.experimental.enable_tensor_float_32_execution(False)
"""
_INFERRED = ("float32", "int32", "bool")  # from a Python number


def _kind(dtype: DType) -> str:
    return "" if dtype in _INFERRED else f", dtype=tf.{dtype}"


class TensorFlowNotation(Notation):
    def environment(self, of_workers: dict[str, str]) -> dict[str, str]:
        flags, threads = self.case.settings.flags, self.case.settings.threads
        chosen = {"TF_ENABLE_ONEDNN_OPTS": "onednn" in flags, "TF_NUM_INTRAOP_THREADS": threads > 1}
        return {name: value for name, value in of_workers.items() if chosen.get(name, True) or not self.bare}

    def opening(self, code: str) -> tuple[list[str], list[str]]:
        lines = ON_GPU.splitlines() if self.target.device == "gpu" else ['tf.config.set_visible_devices([], "GPU")']
        if "DEVICE" in code:
            lines.append(f'DEVICE = "/{self.target.device.upper()}:0"')
        return ["import tensorflow as tf"], lines

    def literal(self, values: str, dtype: DType) -> str:
        return f"tf.constant({values}{_kind(dtype)})"

    def from_numpy(self, array: str, dtype: DType) -> str:
        return f"tf.cast({array}, tf.{dtype})"

    def filled(self, shape: Shape, value: str, dtype: DType) -> str:
        return f"tf.constant({value}{_kind(dtype)}, shape={list(shape)})"

    def counting(self, start: int, stop: int, shape: Shape, dtype: DType) -> str:
        numbers = f"tf.range({start}.0, {stop}.0)" if dtype == "float32" else f"tf.range({start}, {stop}{_kind(dtype)})"
        return f"tf.reshape({numbers}, {list(shape)})" if len(shape) > 1 else numbers

    def to_numpy(self, tensor: str, dtype: DType) -> str:
        return f"tf.cast({tensor}, tf.float32).numpy()" if dtype == "bfloat16" else f"{tensor}.numpy()"

    def has_dtype(self, tensor: str, dtype: DType) -> str:
        return f"{tensor}.dtype == tf.{dtype}, {tensor}.dtype"


class TensorFlowCallNotation(CallNotation):
    module = "tf"
    tensor = "tf.cast({}, {})"
    seeding = "tf.random.set_seed({})"
