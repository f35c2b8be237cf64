"""The MLX back end. It starts from the array API's spellings."""

from collections.abc import Sequence

from harness.backends.backend import Backend
from harness.backends.mlx import basic, gather, layout, matmul, order, transform, update  # noqa: F401  (they fill it)
from harness.backends.mlx.limits import LIMITS
from harness.backends.mlx.modes.compiled import KERNEL_FOLDER, Compiled
from harness.backends.mlx.modes.eager import Eager
from harness.backends.mlx.notation import ON_THE_CPU, MlxCallNotation, MlxNotation
from harness.backends.mlx.table import SPELLINGS, dtype_text
from harness.backends.site import listed
from oracles.case import Settings
from oracles.dtypes import DTYPES

_DTYPES = tuple(dtype for dtype in DTYPES if dtype != "complex128")
_BY_NAME = listed([f"{dtype}={dtype_text(dtype)}" for dtype in _DTYPES])
_PRELUDE = f"""\
import mlx.core as mx

{ON_THE_CPU}


def to_tensor(array, dtype):
    return mx.array(array, dict({_BY_NAME})[dtype])


def to_numpy(tensor):
    tensor = tensor.astype(mx.float32) if tensor.dtype == mx.bfloat16 else tensor
    mx.eval(tensor)  # an error while NumPy asks for the buffer would end the process
    return np.array(tensor)


def dtype_of(tensor):
    return str(tensor.dtype).rpartition(".")[2]


def compiles():
    # MLX cannot be asked, and silently does not when it is told not to, or finds no C++ compiler.
    traces = []
    twice = mx.compile(lambda x: traces.append(x) or x)
    twice(twice(mx.array(0)))
    return len(traces) == 1
"""


class Mlx(Backend):
    name = extra = "mlx"
    optional = True
    title = "MLX"
    module = "mlx.core"
    modes = {"eager": Eager, "compiled": Compiled}
    dtypes = _DTYPES
    spellings = SPELLINGS
    limits = LIMITS
    notation = MlxNotation
    call_notation = MlxCallNotation()
    imports = {"mx": module}
    reserved = frozenset(("xp", "unit", "compiles"))
    releases_with = {"mx.searchsorted": ">=0.32.1", "mx.flip": ">=0.32", '"reflect"': ">=0.32.1"}
    preload = "import mlx.core"  # its threads start only with the first computation
    has_methods = forks_anew_when_wrong = True

    def prelude(self, device: str, settings: Settings) -> str:
        return _PRELUDE

    def training_step(self, forward: str, parameters: Sequence[str], losses: Sequence[str]) -> Sequence[str]:
        return (
            "def loss(lane):",
            f"    [{listed(parameters)}] = lane",
            f"    results = {forward}",
            f"    return {' + '.join(f'{loss}.sum()' for loss in losses)}, results",
            f"(_, results), gradients = mx.value_and_grad(loss)([{listed(parameters)}])",
        )

    def worker_environment(self, cache: str, scratch: str) -> dict[str, str]:
        # A kernel is kept under the name of its graph, so a shared folder would give one build another's code.
        return dict.fromkeys(("MLX_CPU_CACHE_DIR", KERNEL_FOLDER), f"{scratch}/mlx")

    def reproducer_environment(self, empty: str) -> dict[str, str]:
        return {"MLX_CPU_CACHE_DIR": empty}  # the kernels of two programs can have one name
