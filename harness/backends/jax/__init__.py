"""The JAX back end."""

from collections.abc import Mapping, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.backends import xla
from harness.backends.backend import SELF_CHECK, Backend, Frame, Pace, Switch
from harness.backends.jax import gather, glue, matmul, transform, update  # noqa: F401  (they fill the table)
from harness.backends.jax.limits import LIMITS
from harness.backends.jax.notation import FULL_PRECISION, JaxNotation
from harness.backends.jax.table import SPELLINGS
from harness.backends.site import Target
from oracles.case import Case, Settings
from oracles.tensor_type import TensorType

_PRELUDE = """\
import jax
import jax.numpy as jnp
from jax import lax

jax.config.update("jax_enable_x64", True)
{precision}

def to_tensor(array, dtype):
    return jax.device_put(array.astype(jnp.dtype(dtype)))


def to_numpy(tensor):
    assert {{device.platform for device in tensor.devices()}} == {{{device}}}, "{self_check} wrong device"
    return np.asarray(tensor, np.float32 if tensor.dtype == jnp.bfloat16 else None)


def dtype_of(tensor):
    return tensor.dtype.name
"""

# Every pass over the graph still runs, and only the machine code is made another way, in a third of the time.
# XLA's options come and go, so these are used only in the releases where they were tried.
_QUICK_CODEGEN: xla.Options = {"xla_cpu_use_fusion_emitters": False, "xla_backend_optimization_level": 0}
_QUICK_RELEASES = "==0.10.*"


def _options(target: Target, settings: Settings) -> xla.Options:
    return _QUICK_CODEGEN if settings.quick_codegen and target.device == "cpu" else {}


def _jit(options: xla.Options) -> str:
    return f"jax.jit(program, compiler_options={options})" if options else "jax.jit(program)"


class Jax(Backend):
    name = module = extra = "jax"
    title = "JAX"
    paces = {
        # Eager JAX compiles each operation, so it is slow and shows little that jit does not.
        "eager": Pace(share=0.4, keep=0.1, reduce_seconds=60.0, operations=7),
        "jit": Pace(share=3.0, head_start=10.0, keep=0.5, pack=10, quick=0.7, reduce_seconds=60.0, operations=9),
    }
    spellings = SPELLINGS
    limits = LIMITS
    notation = JaxNotation
    reserved = frozenset(("jax", "jnp", "lax"))
    releases_with = {"jnp.put_along_axis": ">=0.4.36", "xla_cpu_use_fusion_emitters": _QUICK_RELEASES}
    preload = "import jax.numpy"  # its threads start only with the first array
    has_methods = True
    kernel_modes = ("eager", "jit")  # one compilation for a whole kernel is quicker than one for each of its steps
    witnesses = {"eager": "xla", "jit": "xla"}

    def frame(self, target: Target, settings: Settings, signature: Sequence[Sequence[TensorType]]) -> Frame:
        precision = FULL_PRECISION if target.device == "gpu" else ""
        # `--setup` may have made a plug-in device the default.
        device = '"gpu"' if target.device == "gpu" else "jax.default_backend()"
        prelude = _PRELUDE.format(precision=precision, device=device, self_check=SELF_CHECK)
        if not target.compiled:
            return Frame(prelude, "run = program")
        proof = f'assert not jax.config.jax_disable_jit, "{SELF_CHECK} not compiled"'
        return Frame(prelude, f"run = {_jit(_options(target, settings))}", proof)

    def environment(self, target: Target, settings: Settings) -> dict[str, str]:
        return {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} if target.device == "gpu" else {"JAX_PLATFORMS": "cpu"}

    def worker_environment(self, cache: str, scratch: str) -> dict[str, str]:
        return {"JAX_TRACEBACK_FILTERING": "off"}

    def facts(self, target: Target) -> str:
        device = "jax.devices('gpu')[0].device_kind" if target.device == "gpu" else "''"
        return f"import jax\nversion, device = jax.__version__, {device}"

    def switches(self, target: Target, settings: Settings) -> Mapping[str, Switch]:
        if not target.compiled:
            return {name: xla.by_flags(options) for name, options in xla.OPTIONS.items()}
        return {
            name: Switch(_jit(options), f"run = {_jit(_options(target, settings) | options)}")
            for name, options in xla.OPTIONS.items()
        }

    def quick_settings(self, target: Target, case: Case, release: Version) -> Settings:
        return case.settings.replace(quick_codegen=target.device == "cpu" and release in SpecifierSet(_QUICK_RELEASES))
