"""The JAX back end."""

from collections.abc import Sequence

from harness.backends import xla
from harness.backends.backend import SELF_CHECK, Backend
from harness.backends.jax import basic, gather, matmul, update  # noqa: F401  (they fill the table)
from harness.backends.jax.limits import LIMITS
from harness.backends.jax.modes.eager import Eager
from harness.backends.jax.modes.jit import Jit
from harness.backends.jax.modes.sharded import Sharded
from harness.backends.jax.notation import FULL_PRECISION, JaxCallNotation, JaxNotation
from harness.backends.jax.table import SPELLINGS
from harness.backends.site import listed
from oracles.case import Settings

_PRELUDE = """\
import jax
import jax.numpy as jnp
from jax import lax

jax.config.update("jax_enable_x64", {wide})
{precision}

def to_tensor(array, dtype):
    return jax.device_put(array.astype(jnp.dtype(dtype)))


def to_numpy(tensor):
    assert {{device.platform for device in tensor.devices()}} == {{{device}}}, "{self_check} wrong device"
    return np.asarray(tensor, np.float32 if tensor.dtype == jnp.bfloat16 else None)


def dtype_of(tensor):
    return tensor.dtype.name
"""


class Jax(Backend):
    name = module = extra = "jax"
    title = "JAX"
    modes = {"eager": Eager, "jit": Jit, "sharded": Sharded}
    devices = ("cpu", "gpu")
    settings = {"x32": "JAX has no 64-bit dtypes, as is its default"}
    spellings = SPELLINGS
    limits = LIMITS
    notation = JaxNotation
    call_notation = JaxCallNotation()
    imports = {"jax": "jax", "jnp": "jax.numpy", "lax": "jax.lax"}
    releases_with = {"jnp.put_along_axis": ">=0.4.36", "jax.new_ref": ">=0.8"}
    preload = "import jax.numpy"  # its threads start only with the first array
    forks_on = devices
    full_precision = FULL_PRECISION
    read_late = (xla.VARIABLE,)
    has_methods = True

    def prelude(self, device: str, settings: Settings) -> str:
        precision = FULL_PRECISION if device == "gpu" else ""
        # `--setup` may have made a plug-in device the default.
        platform = '"gpu"' if device == "gpu" else "jax.default_backend()"
        return _PRELUDE.format(
            wide=not settings.get("x32"), precision=precision, device=platform, self_check=SELF_CHECK
        )

    def training_step(self, forward: str, parameters: Sequence[str], losses: Sequence[str]) -> Sequence[str]:
        return (
            f"def loss({listed(parameters)}):",
            f"    results = {forward}",
            f"    return {' + '.join(f'{loss}.sum()' for loss in losses)}, results",
            f"gradients, results = jax.grad(loss, {tuple(range(len(losses)))}, has_aux=True)({listed(parameters)})",
        )

    def environment(self, device: str, settings: Settings) -> dict[str, str]:
        return {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} if device == "gpu" else {"JAX_PLATFORMS": "cpu"}

    def varied_settings(self, device: str, drawn: Settings) -> Settings:
        return drawn.only("x32")

    def worker_environment(self, cache: str, scratch: str) -> dict[str, str]:
        return {"JAX_TRACEBACK_FILTERING": "off"}

    def facts(self, device: str) -> str:
        name = "jax.devices('gpu')[0].device_kind" if device == "gpu" else "''"
        return f"import jax\nversion, device = jax.__version__, {name}"
