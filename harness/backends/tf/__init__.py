"""The TensorFlow back end."""

import re
from collections.abc import Hashable, Mapping, Sequence

from harness.backends import xla
from harness.backends.backend import SELF_CHECK, Backend, Frame, Pace, Switch
from harness.backends.emit import data_facts
from harness.backends.site import Operand, Target, listed
from harness.backends.tf import gather, glue, matmul, update  # noqa: F401  (they fill the table)
from harness.backends.tf.limits import LIMITS
from harness.backends.tf.notation import ON_GPU, TensorFlowNotation
from harness.backends.tf.switches import switches_of
from harness.backends.tf.table import SPELLINGS
from oracles.case import Case, Settings
from oracles.dtypes import INEXACT
from oracles.tensor_type import TensorType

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

_PLACED = """\
def on_device(function):
    def placed(*inputs):
        with tf.device(DEVICE):
            return function(*inputs)

    return placed


run = on_device({function})"""


# These trace a graph even in eager mode, at up to a hundred times the cost, and graph mode covers that.
_TRACING = ("vectorized_map", ".jacobian(", "ForwardAccumulator")

_AUTOGRAPH_FRAMES = re.compile(r"\n\s+\w+(?:Error|Exception): ")
_CONTEXT_LINE = re.compile(
    r"\s*(Graph execution error|Detected at node|File[ :]|<stack traces|Stack trace for|dummy_file|Python Code|tf2xla)"
)
_NODE_NAME = re.compile(r"\{\{function_node \S+\}\}|\[\[.*?\]\]|\[Op:\w+\]( name: \S*)?")


def _input_signature(signature: Sequence[Sequence[TensorType]], dynamic: bool) -> str:
    """Sizes that differ between calls are unknown, so that one trace serves them all."""
    specs = []
    for types in zip(*signature, strict=True):
        sizes = [each[0] if len(set(each)) == 1 else None for each in zip(*(t.shape for t in types), strict=True)]
        specs.append(f"tf.TensorSpec({sizes}, tf.{types[0].dtype})")
    return f", input_signature=[{listed(specs)}]" if dynamic else ""


class TensorFlow(Backend):
    name = "tf"
    module = extra = "tensorflow"
    title = "TensorFlow"
    paces = {
        "eager": Pace(share=1.1, head_start=8.0, spellings=2, slow_code=_TRACING, operations=9, favours={"empty": 3}),
        "graph": Pace(share=1.0, keep=0.6, pack=6, operations=9, favours={"empty": 2, "vmap": 1.5}),
        "xla": Pace(
            share=2.2,
            keep=0.45,
            pack=8,
            quick=0.8,
            specialises=True,
            reduce_seconds=90.0,
            operations=9,
            favours={"gather": 2},
        ),
    }
    spellings = SPELLINGS
    limits = LIMITS
    notation = TensorFlowNotation
    reserved = frozenset(("tf", "DEVICE", "on_device"))
    releases_with = {"bad_indices_policy": ">=2.18"}
    preload = "import tensorflow"  # its threads start only with the first tensor
    read_late = ("TF_NUM_INTRAOP_THREADS", xla.VARIABLE)
    custom_derivative_file = "ops/custom_gradient.py"
    witnesses = {"xla": "xla"}

    def frame(self, target: Target, settings: Settings, signature: Sequence[Sequence[TensorType]]) -> Frame:
        on_gpu = target.device == "gpu"
        prelude = _PRELUDE.format(device=target.device.upper(), strictness=ON_GPU * on_gpu, self_check=SELF_CHECK)
        function, proof = "program", ""
        if target.compiled:
            options = ", jit_compile=True" * (target.mode == "xla") + _input_signature(signature, settings.dynamic)
            # A trace ignores the scope around its call, and an unplaced node with no GPU kernel goes to the CPU.
            traced = "on_device(program)" if on_gpu and target.mode == "graph" else "program"
            function = f"tf.function({traced}, autograph=False{options})"
            proof = f'assert not tf.executing_eagerly(), "{SELF_CHECK} not traced"'
        return Frame(prelude, _PLACED.format(function=function) if on_gpu else f"run = {function}", proof)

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

    def environment(self, target: Target, settings: Settings) -> dict[str, str]:
        device = {"TF_FORCE_GPU_ALLOW_GROWTH": "true"} if target.device == "gpu" else {}
        onednn = str(int(bool(settings.onednn)))
        return device | {"TF_ENABLE_ONEDNN_OPTS": onednn, "TF_NUM_INTRAOP_THREADS": str(settings.threads)}

    def worker_environment(self, cache: str, scratch: str) -> dict[str, str]:
        # AutoGraph writes a file for each function, and removes them only on a clean exit.
        return {"TF_CPP_MIN_LOG_LEVEL": "2", "TMPDIR": scratch}

    def facts(self, target: Target) -> str:
        if target.device == "cpu":
            return super().facts(target)
        return (
            "import tensorflow as tf\n"
            "gpus = tf.config.list_physical_devices('GPU')\n"
            "assert gpus, 'TensorFlow sees no GPU'\n"
            "version = tf.__version__\n"
            "device = tf.config.experimental.get_device_details(gpus[0]).get('device_name', 'GPU')"
        )

    def gist(self, message: str) -> str:
        if message.startswith("in user code:"):  # AutoGraph lists its frames, then the original error
            message = _AUTOGRAPH_FRAMES.split(message)[-1]
        kept = [line for line in message.splitlines() if not _CONTEXT_LINE.match(line)]
        return _NODE_NAME.sub("", "\n".join(kept))

    def switches(self, target: Target, settings: Settings) -> Mapping[str, Switch]:
        return switches_of(target)

    def explored_settings(self, target: Target, settings: Settings) -> Settings:
        # Both are fixed before the first tensor, so they move together and two workers serve every batch.
        tuned = bool(settings.onednn) and target.device == "cpu"
        return Settings(threads=1 + tuned, onednn=tuned or None, dynamic=settings.dynamic and target.compiled)

    def pack_sort(self, target: Target, case: Case) -> Hashable | None:
        # Many XLA kernels take the bound of a size that depends on a mask for the size itself.
        if target.mode == "xla" and any(type_.trues is not None for type_ in case.program.inputs.values()):
            return None
        return data_facts(case)  # limits and spellings depend on them
