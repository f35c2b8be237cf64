"""The PyTorch back end."""

import re
from collections.abc import Mapping, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.backends.backend import SELF_CHECK, Backend, Frame, Pace, Switch
from harness.backends.site import Code, Target, keywords, listed
from harness.backends.torch import dtensor, gather, glue, matmul, triton, update  # noqa: F401  (they fill the table)
from harness.backends.torch.limits import LIMITS
from harness.backends.torch.notation import FULL_PRECISION, TorchNotation
from harness.backends.torch.passes import SCREEN, WITHOUT_CODE_GENERATION
from harness.backends.torch.poison import POISON
from harness.backends.torch.signals import WATCH
from harness.backends.torch.switches import switches_of
from harness.backends.torch.table import SPELLINGS
from oracles.case import Case, Settings
from oracles.dtypes import COMPLEXES
from oracles.tensor_type import TensorType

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

# The wrapper only calls kernels. Built apart from them and unoptimised, it compiles in a little over half the time.
_CPP_WRAPPER = (
    '{"cpp_wrapper": True, "cpp_wrapper_build_separate": True, "aot_inductor.compile_wrapper_opt_level": "O0"}'
)
_WRAPPER_RELEASES = ">=2.8"

_INDUCTOR_FAVOURS = {"update": 2.5, "in-place": 1.5, "complex": 2}

_CLEANUP = """\
torch.compiler.reset()
with torch.autograd.forward_ad.dual_level():
    assert torch.ones(1).requires_grad_().neg().requires_grad
"""


class Torch(Backend):
    name = module = extra = "torch"
    title = "PyTorch"
    paces = {
        "eager": Pace(
            share=1.6,
            head_start=6.0,
            spellings=3,
            reduce_seconds=40.0,
            favours={"empty": 3, "derivative": 2, "vmap": 2},
        ),
        "aot": Pace(
            share=1.7,
            keep=0.25,
            pack=6,
            reduce_seconds=90.0,
            operations=9,
            favours={"derivative": 2, "update": 1.5, "in-place": 1.5},
        ),
        "inductor": Pace(
            share=6.0,
            keep=0.2,
            pack=14,
            quick=1.0,
            reduce_seconds=240.0,
            operations=8,
            leaves_out=("drop",),
            favours=_INDUCTOR_FAVOURS,
        ),
        "triton": Pace(
            2.0,
            keep=0.25,
            pack=6,
            reduce_seconds=120.0,
            operations=8,
            beside="aot",
            releases=">=2.10",
            data_sets=4,
            leaves_out=("drop", "bfloat16", "huge"),
            favours=_INDUCTOR_FAVOURS,
        ),
        "sharded": Pace(
            0.8,
            keep=0.6,
            operations=5,
            beside="eager",
            releases=">=2.10",
            data_sets=3,
            uneven=30,
            leaves_out=dtensor.LEFT_OUT,
        ),
    }
    spellings = SPELLINGS
    limits = LIMITS
    notation = TorchNotation
    reserved = frozenset(
        ("torch", "DEVICE", "mesh", "spread", "distributed", "dist", "rank", "store", "Shard", "Replicate")
    )
    releases_with = {"cpp_wrapper_build_separate": _WRAPPER_RELEASES}
    preload = "import torch._dynamo"
    has_views = has_methods = True
    custom_derivative_file = "torch/autograd/function.py"
    poison = POISON

    def frame(self, target: Target, settings: Settings, signature: Sequence[Sequence[TensorType]]) -> Frame:
        prelude = _PRELUDE.format(
            threads=settings.threads,
            onednn=settings.onednn is not False,
            precision=FULL_PRECISION if target.device == "gpu" else "",
            # `--setup` may have made a plug-in device the default.
            device='"cuda"' if target.device == "gpu" else "torch.empty(0).device.type",
            self_check=SELF_CHECK,
        )
        if target.sharded:
            return Frame(prelude + dtensor.worker_prelude(settings.mesh), "run = distributed(program)")
        if not target.compiled:
            return Frame(prelude, "run = program")
        options = None
        if target.mode == "triton":
            no_cpp = triton.NO_CPP.format(self_check=SELF_CHECK)
            prelude += "\n".join(
                [
                    *triton.IMPORTS,
                    *triton.WITHOUT_A_DRIVER,
                    *triton.SCALARS_IN_MEMORY,
                    *triton.DENSE_BROADCASTS,
                    *triton.LIBDEVICE,
                    *triton.COMPARISONS_AND_LOOPS,
                    no_cpp,
                ]
            )
            options = triton.OPTIONS
        # On a GPU the wrapper needs a CUDA toolkit, which the wheels do not bring.
        wrapped = settings.cpp_wrapper and target[1:] == ("cpu", "inductor")
        rest = keywords(dynamic=settings.dynamic or None, options=_CPP_WRAPPER if wrapped else options)
        backend = ', backend="aot_eager"' if target.mode == "aot" else ""
        return Frame(
            prelude,
            f"run = torch.compile(program{backend}, fullgraph=True{rest})",
            f'assert torch.compiler.is_compiling(), "{SELF_CHECK} not compiled"',
        )

    def training_step(self, forward: str, parameters: Sequence[str], losses: Sequence[str]) -> Sequence[str]:
        totals = listed(f"{loss}.sum().requires_grad_()" for loss in losses)  # one may not depend on its parameter
        return (
            *(f"{name} = {name}.detach().requires_grad_()" for name in parameters),
            f"results = {forward}",
            f"gradients = torch.autograd.grad([{totals}], [{listed(parameters)}], materialize_grads=True)",
        )

    def lacks(self, target: Target, code: str | Code) -> bool:
        return target.sharded and bool(dtensor.LACKS.search(str(code)))

    def environment(self, target: Target, settings: Settings) -> dict[str, str]:
        return triton.ENVIRONMENT if target.mode == "triton" else {}

    def worker_environment(self, cache: str, scratch: str) -> dict[str, str]:
        return {
            "TORCHINDUCTOR_CACHE_DIR": cache,
            "TORCHINDUCTOR_COMPILE_THREADS": "1",
            # No program comes twice, and a cached graph could hide a change in the framework.
            "TORCHINDUCTOR_FX_GRAPH_CACHE": "0",
            "TORCHINDUCTOR_AUTOGRAD_CACHE": "0",
            "AOT_INDUCTOR_ENABLE_LINE_TABLES": "0",  # no debugging information
            "OMP_WAIT_POLICY": "PASSIVE",
        }

    def facts(self, target: Target) -> str:
        device = "torch.cuda.get_device_name()" if target.device == "gpu" else "''"
        check = "assert torch.cuda.is_available(), 'torch sees no GPU'\n" * (target.device == "gpu")
        if target.mode == "triton":
            absent = "Triton is not installed; pip install 'tensorparity[triton]'"
            check = f'import importlib.util\nassert importlib.util.find_spec("triton"), "{absent}"\n'
        return f"import torch\n{check}version, device = str(torch.__version__), {device}"

    def error_name(self, name: str) -> str:
        # From 2.14, Dynamo raises an operator's error inside the traced code, and reports that it observed it.
        return "TorchRuntimeError" if name == "ObservedRuntimeError" else name

    def gist(self, message: str) -> str:
        message = message.partition("\n\nSharding propagation failed")[0]  # it goes on to list the operands
        if complaint := _COMPILER_ERROR.search(message):
            return complaint[1]
        if observed := _OBSERVED.fullmatch(message):
            message = observed[1].replace("\\\\", "\\")
        if faked := _WHILE_TRACING.search(message):
            message = faked[1].replace("\\n", " ").replace("\\'", "'")
        return _ADVICE.split(message)[0]

    def switches(self, target: Target, settings: Settings) -> Mapping[str, Switch]:
        return switches_of(target, settings)

    def shortcut(self, target: Target) -> Switch | None:
        return WITHOUT_CODE_GENERATION if target.mode in ("inductor", "triton") else None

    def screen(self, target: Target) -> Switch | None:
        return SCREEN if target.mode == "inductor" else None

    def watch(self, target: Target) -> str:
        return WATCH if target.mode in ("inductor", "triton") else ""

    def cleanup(self, target: Target) -> str:
        # A failed compilation can leave a forward-mode level or a transform open, which would fail later programs.
        if target.sharded:
            return dtensor.CLEANUP
        return _CLEANUP if target.compiled else ""

    def explored_settings(self, target: Target, settings: Settings) -> Settings:
        if target.mode in ("triton", "sharded"):  # with more threads, inductor hands a scatter to ATen
            return Settings(dynamic=settings.dynamic and target.compiled, mesh=settings.mesh)
        return settings.replace(
            onednn=False if settings.onednn is False else None, dynamic=settings.dynamic and target.compiled
        )

    def quick_settings(self, target: Target, case: Case, release: Version) -> Settings:
        # One C++ file for a whole pack compiles faster than one file a kernel. Complex values get no kernels, and
        # calling ATen for them from C++ takes headers that cost five seconds.
        real = not any(type_.dtype in COMPLEXES for type_ in case.typing.types.values())
        return case.settings.replace(
            cpp_wrapper=real and target.device == "cpu" and release in SpecifierSet(_WRAPPER_RELEASES)
        )
