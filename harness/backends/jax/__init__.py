"""The JAX back end."""

import math
from collections.abc import Hashable, Mapping, Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.backends import xla
from harness.backends.backend import SELF_CHECK, Backend, Frame, Pace, Switch
from harness.backends.jax import gather, glue, matmul, update  # noqa: F401  (they fill the table)
from harness.backends.jax.limits import LIMITS
from harness.backends.jax.notation import FULL_PRECISION, SPEC_IMPORT, JaxNotation, mesh_line
from harness.backends.jax.signals import WATCH
from harness.backends.jax.table import SPELLINGS
from harness.backends.site import Target, keywords, listed
from oracles.case import MESHES, Case, Settings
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


def _jit(options: xla.Options, dynamic: bool = False) -> str:
    return f"jax.jit({'symbolic(program)' if dynamic else 'program'}{keywords(compiler_options=options or None)})"


def _symbolic(signature: Sequence[Sequence[TensorType]]) -> str:
    """A function that traces a program once for all calls. Axes that change together share a symbol."""
    symbols: dict[tuple[int, ...], str] = {}
    specs = []
    for types in zip(*signature, strict=True):
        axes = zip(*(type_.shape for type_ in types), strict=True)
        shape = [sizes[0] if len(set(sizes)) == 1 else symbols.setdefault(sizes, f"n{len(symbols)}") for sizes in axes]
        specs.append(f'jax.ShapeDtypeStruct([{listed(shape)}], "{types[0].dtype}")')
    names, least = listed(symbols.values()), [f"{name} >= {min(sizes)}" for sizes, name in symbols.items()]
    made = f'    [{names}] = jax.export.symbolic_shape("{names}", constraints={least})\n' if symbols else ""
    return f"def symbolic(function):\n{made}    return jax.export.export(jax.jit(function))({listed(specs)}).call\n\n\n"


class Jax(Backend):
    name = module = extra = "jax"
    title = "JAX"
    paces = {
        # Eager JAX compiles each operation, so it is slow and shows little that jit does not.
        "eager": Pace(share=0.3, keep=0.1, reduce_seconds=60.0, operations=7),
        "jit": Pace(
            share=2.4,
            head_start=10.0,
            keep=0.5,
            pack=10,
            quick=0.7,
            reduce_seconds=60.0,
            operations=9,
            favours={"update": 1.5, "empty": 2},
        ),
        "sharded": Pace(
            share=1.2,
            keep=0.4,
            pack=5,
            quick=0.7,
            reduce_seconds=60.0,
            operations=7,
            beside="jit",
            releases=">=0.7",
            leaves_out=("misuse",),
        ),
    }
    spellings = SPELLINGS
    limits = LIMITS
    notation = JaxNotation
    reserved = frozenset(("jax", "jnp", "lax", "mesh", "P"))
    releases_with = {"jnp.put_along_axis": ">=0.4.36", "xla_cpu_use_fusion_emitters": _QUICK_RELEASES}
    preload = "import jax.numpy"  # its threads start only with the first array
    read_late = (xla.VARIABLE,)
    has_methods = True
    kernel_modes = ("eager", "jit")  # one compilation for a whole kernel is quicker than one for each of its steps
    witnesses = {"eager": "xla", "jit": "xla", "sharded": "xla"}

    def frame(self, target: Target, settings: Settings, signature: Sequence[Sequence[TensorType]]) -> Frame:
        precision = FULL_PRECISION if target.device == "gpu" else ""
        # `--setup` may have made a plug-in device the default.
        device = '"gpu"' if target.device == "gpu" else "jax.default_backend()"
        prelude = _PRELUDE.format(precision=precision, device=device, self_check=SELF_CHECK)
        if target.sharded:
            prelude += f"{SPEC_IMPORT}\n{mesh_line(settings.mesh)}\n"
        if not target.compiled:
            return Frame(prelude, "run = program")
        proof = f'assert not jax.config.jax_disable_jit, "{SELF_CHECK} not compiled"'
        helper = _symbolic(signature) if settings.dynamic else ""
        return Frame(prelude, f"{helper}run = {_jit(_options(target, settings), settings.dynamic)}", proof)

    def training_step(self, forward: str, parameters: Sequence[str], losses: Sequence[str]) -> Sequence[str]:
        return (
            f"def loss({listed(parameters)}):",
            f"    results = {forward}",
            f"    return {' + '.join(f'{loss}.sum()' for loss in losses)}, results",
            f"gradients, results = jax.grad(loss, {tuple(range(len(losses)))}, has_aux=True)({listed(parameters)})",
        )

    def splits_training(self, target: Target) -> bool:
        return False

    def explored_settings(self, target: Target, settings: Settings) -> Settings:
        return Settings(dynamic=settings.dynamic and target.compiled, mesh=settings.mesh)

    def pack_sort(self, target: Target, case: Case) -> Hashable | None:
        return None if case.settings.dynamic else ()  # a comparison of symbolic sizes is often refused

    def environment(self, target: Target, settings: Settings) -> dict[str, str]:
        if target.sharded:
            return {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(max(map(math.prod, MESHES)))}
        return {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} if target.device == "gpu" else {"JAX_PLATFORMS": "cpu"}

    def worker_environment(self, cache: str, scratch: str) -> dict[str, str]:
        return {"JAX_TRACEBACK_FILTERING": "off"}

    def facts(self, target: Target) -> str:
        device = "jax.devices('gpu')[0].device_kind" if target.device == "gpu" else "''"
        return f"import jax\nversion, device = jax.__version__, {device}"

    def switches(self, target: Target, settings: Settings) -> Mapping[str, Switch]:
        if not target.compiled:
            return xla.switches_by_flags(target, "jax.jit({})")
        return {
            name: Switch(_jit(options), f"run = {_jit(_options(target, settings) | options, settings.dynamic)}")
            for name, options in xla.options_for(target).items()
        }

    def watch(self, target: Target) -> str:
        return WATCH if target.compiled else ""

    def quick_settings(self, target: Target, case: Case, release: Version) -> Settings:
        return case.settings.replace(quick_codegen=target.device == "cpu" and release in SpecifierSet(_QUICK_RELEASES))
