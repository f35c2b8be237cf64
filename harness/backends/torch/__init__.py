"""The PyTorch back end."""

import re
from collections.abc import Sequence

from harness.backends.backend import SELF_CHECK, Backend
from harness.backends.site import listed
from harness.backends.torch import basic, gather, matmul, update  # noqa: F401  (they fill the table)
from harness.backends.torch.limits import LIMITS
from harness.backends.torch.modes.aot import Aot
from harness.backends.torch.modes.aoti import Aoti
from harness.backends.torch.modes.eager import Eager
from harness.backends.torch.modes.inductor import Inductor
from harness.backends.torch.modes.onnx import NO_TELEMETRY, Onnx
from harness.backends.torch.modes.sharded import Sharded
from harness.backends.torch.modes.triton import Triton
from harness.backends.torch.notation import FULL_PRECISION, TorchCallNotation, TorchNotation
from harness.backends.torch.table import SPELLINGS
from oracles.case import Settings

_PRELUDE = """\
import torch

DEVICE = {device}
torch.set_num_threads({threads})
torch.backends.mkldnn.enabled = {onednn}
{precision}

def to_tensor(array, dtype):
    return torch.tensor(array, dtype=getattr(torch, dtype), device=DEVICE)


def to_numpy(tensor):
    assert tensor.device.type == DEVICE, "{self_check} wrong device"
    return (tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy(force=True)


def dtype_of(tensor):
    return str(tensor.dtype).removeprefix("torch.")


def address_of(tensor):
    # A derivative that is known to be 0 may have no storage.
    return id(tensor) if tensor._is_zerotensor() else tensor.untyped_storage().data_ptr()
"""

# Dynamo quotes the real error after a dump of the call, and follows any error with the same advice.
_WHILE_TRACING = re.compile(r": got \w+\(['\"]?(.*?)['\"]?\)\s*$", re.MULTILINE)
_OBSERVED = re.compile(r"raised exception \w+\(['\"](.*)['\"]\)", re.DOTALL)
_COMPILER_ERROR = re.compile(r"\nOutput:.*?\berror: ([^\n]*)", re.DOTALL)  # it follows the whole command line
_ADVICE = re.compile(r"from user code:|While executing %|Set TORCHDYNAMO_VERBOSE|\n\s+target: ")


class Torch(Backend):
    name = module = extra = "torch"
    title = "PyTorch"
    modes = {
        "eager": Eager,
        "aot": Aot,
        "inductor": Inductor,
        "triton": Triton,
        "sharded": Sharded,
        "aoti": Aoti,
        "onnx": Onnx,
    }
    devices = ("cpu", "gpu")
    settings = {"onednn": "oneDNN is on, or off; unset, it is on in torch and off in TensorFlow"}
    spellings = SPELLINGS
    limits = LIMITS
    notation = TorchNotation
    call_notation = TorchCallNotation()
    imports = {"torch": "torch"}
    reserved = frozenset(("DEVICE",))
    preload = "import torch._dynamo"
    forks_on = devices
    full_precision = FULL_PRECISION
    has_views = has_methods = True

    def prelude(self, device: str, settings: Settings) -> str:
        return _PRELUDE.format(
            threads=settings.threads,
            onednn=settings.get("onednn") is not False,
            precision=FULL_PRECISION if device == "gpu" else "",
            # `--setup` may have made a plug-in device the default.
            device='"cuda"' if device == "gpu" else "torch.empty(0).device.type",
            self_check=SELF_CHECK,
        )

    def training_step(self, forward: str, parameters: Sequence[str], losses: Sequence[str]) -> Sequence[str]:
        totals = listed(f"{loss}.sum().requires_grad_()" for loss in losses)  # one may not depend on its parameter
        return (
            *(f"{name} = {name}.detach().requires_grad_()" for name in parameters),
            f"results = {forward}",
            f"gradients = torch.autograd.grad([{totals}], [{listed(parameters)}], materialize_grads=True)",
        )

    def environment(self, device: str, settings: Settings) -> dict[str, str]:
        return {"TRITON_F32_DEFAULT": "ieee"} if device == "gpu" else {}  # or a kernel's `tl.dot` rounds to TF32

    def worker_environment(self, cache: str, scratch: str) -> dict[str, str]:
        return {
            "TORCHINDUCTOR_CACHE_DIR": cache,
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            # No program comes twice, and a cached graph could hide a change in the framework.
            "TORCHINDUCTOR_FX_GRAPH_CACHE": "0",
            "TORCHINDUCTOR_AUTOGRAD_CACHE": "0",
            "AOT_INDUCTOR_ENABLE_LINE_TABLES": "0",  # no debugging information
            "OMP_WAIT_POLICY": "PASSIVE",
            "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # so an import that asks for a card does not start its driver
            **NO_TELEMETRY,  # in any mode, since a user's module may import ONNX Runtime
        }

    def facts(self, device: str) -> str:
        name = "torch.cuda.get_device_name()" if device == "gpu" else "''"
        check = "assert torch.cuda.is_available(), 'torch sees no GPU'\n" * (device == "gpu")
        return f"import torch\n{check}version, device = str(torch.__version__), {name}"

    def error_summary(self, name: str, message: str) -> str:
        # From 2.14, Dynamo raises an operator's error inside the traced code, and reports that it observed it.
        name = "TorchRuntimeError" if name == "ObservedRuntimeError" else name
        message = message.partition("\n\nSharding propagation failed")[0]  # it goes on to list the operands
        if complaint := _COMPILER_ERROR.search(message):
            return f"{name}: {complaint[1]}"
        if observed := _OBSERVED.fullmatch(message):
            message = observed[1].replace("\\\\", "\\")
        if faked := _WHILE_TRACING.search(message):
            message = faked[1].replace("\\n", " ").replace("\\'", "'")
        return f"{name}: {_ADVICE.split(message)[0]}"

    def varied_settings(self, device: str, drawn: Settings) -> Settings:
        return Settings(threads=drawn.threads, onednn=False if drawn.get("onednn") is False else None)
