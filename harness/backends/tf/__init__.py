"""The TensorFlow back end."""

import re
from collections.abc import Sequence

from harness.backends import xla
from harness.backends.backend import SELF_CHECK, Backend
from harness.backends.site import Operand, listed
from harness.backends.tf import basic, gather, matmul, update  # noqa: F401  (they fill the table)
from harness.backends.tf.limits import LIMITS
from harness.backends.tf.modes.eager import Eager
from harness.backends.tf.modes.graph import Graph
from harness.backends.tf.modes.xla import Xla
from harness.backends.tf.notation import ON_GPU, TensorFlowCallNotation, TensorFlowNotation
from harness.backends.tf.table import SPELLINGS
from oracles.case import Settings
from oracles.dtypes import INEXACT

_PRELUDE = """\
import tensorflow as tf

DEVICE = "/device:{device}:0"
{strictness}

def to_tensor(array, dtype):
    with tf.device(DEVICE):
        return tf.identity(array.astype(tf.as_dtype(dtype).as_numpy_dtype))


def to_numpy(tensor):
    assert tensor.device.endswith(DEVICE), "{self_check} wrong device"
    return np.asarray(tensor.numpy(), np.float32 if tensor.dtype == tf.bfloat16 else None)


def dtype_of(tensor):
    return tensor.dtype.name
"""


_AUTOGRAPH_FRAMES = re.compile(r"\n\s+\w+(?:Error|Exception): ")
_CONTEXT_LINE = re.compile(
    r"\s*(Graph execution error|Detected at node|File[ :]|<stack traces|Stack trace for|dummy_file|Python Code|tf2xla)"
)
_NODE_NAME = re.compile(r"\{\{function_node \S+\}\}|\[\[.*?\]\]|\[Op:\w+\]( name: \S*)?")


class TensorFlow(Backend):
    name = "tf"
    module = extra = "tensorflow"
    title = "TensorFlow"
    modes = {"eager": Eager, "graph": Graph, "xla": Xla}
    devices = ("cpu", "gpu")
    settings = {"onednn": "oneDNN is on, or off; unset, it is on in torch and off in TensorFlow"}
    spellings = SPELLINGS
    limits = LIMITS
    notation = TensorFlowNotation
    call_notation = TensorFlowCallNotation()
    imports = {"tf": "tensorflow"}
    reserved = frozenset(("DEVICE",))
    releases_with = {"bad_indices_policy": ">=2.18"}
    preload = "import tensorflow"  # its threads start only with the first tensor
    full_precision = ON_GPU
    read_late = ("TF_NUM_INTRAOP_THREADS", xla.VARIABLE)

    def prelude(self, device: str, settings: Settings) -> str:
        return _PRELUDE.format(device=device.upper(), strictness=ON_GPU * (device == "gpu"), self_check=SELF_CHECK)

    def training_step(self, forward: str, parameters: Sequence[str], losses: Sequence[str]) -> Sequence[str]:
        gradients = f'tape.gradient([{listed(losses)}], [{listed(parameters)}], unconnected_gradients="zero")'
        return (
            "with tf.GradientTape() as tape:",
            f"    tape.watch([{listed(parameters)}])",
            f"    results = {forward}",
            f"gradients = map(tf.convert_to_tensor, {gradients})",
        )

    def before_training(self, others: Sequence[Operand]) -> list[str]:
        # The backward function is built for every result, wanted or not.
        return [f"{value} = tf.stop_gradient({value})" for value in others if value.dtype in INEXACT]

    def environment(self, device: str, settings: Settings) -> dict[str, str]:
        growth = {"TF_FORCE_GPU_ALLOW_GROWTH": "true"} if device == "gpu" else {}
        onednn = str(int(bool(settings.get("onednn"))))
        return growth | {"TF_ENABLE_ONEDNN_OPTS": onednn, "TF_NUM_INTRAOP_THREADS": str(settings.threads)}

    def worker_environment(self, cache: str, scratch: str) -> dict[str, str]:
        # AutoGraph writes a file for each function, and removes them only on a clean exit.
        return {"TF_CPP_MIN_LOG_LEVEL": "2", "TMPDIR": scratch}

    def facts(self, device: str) -> str:
        if device == "cpu":
            return super().facts(device)
        return (
            "import tensorflow as tf\n"
            "gpus = tf.config.list_physical_devices('GPU')\n"
            "assert gpus, 'TensorFlow sees no GPU'\n"
            "version = tf.__version__\n"
            "device = tf.config.experimental.get_device_details(gpus[0]).get('device_name', 'GPU')"
        )

    def error_summary(self, name: str, message: str) -> str:
        if message.startswith("in user code:"):  # AutoGraph lists its frames, then the original error
            message = _AUTOGRAPH_FRAMES.split(message)[-1]
        kept = [line for line in message.splitlines() if not _CONTEXT_LINE.match(line)]
        return f"{name}: " + _NODE_NAME.sub("", "\n".join(kept))

    def varied_settings(self, device: str, drawn: Settings) -> Settings:
        # Both are fixed before the first tensor, so they move together and two workers serve every batch.
        return Settings(threads=2, onednn=True) if drawn.get("onednn") and device == "cpu" else Settings()
