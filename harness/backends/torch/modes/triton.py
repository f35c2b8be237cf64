"""`torch:cpu:triton`: inductor writes Triton kernels for CPU tensors, and Triton's interpreter runs them."""

from collections.abc import Mapping

from harness.backends.backend import NO_CARDS, SELF_CHECK, Limit, Switch
from harness.backends.mode import Effort, InputTypes
from harness.backends.torch.modes.aot import Aot, torch_compile
from harness.backends.torch.modes.inductor import PASSES, Inductor
from harness.backends.torch.modes.inductor_parts import INDUCTOR_PARTS
from oracles.case import Case, Settings
from oracles.ops.transform import Derivative

# There is no driver to ask, and nothing to compile. These names are private.
_IMPORTS = (
    "import torch.utils._triton",
    "from torch._inductor.runtime import triton_helpers, triton_heuristics",
)
_WITHOUT_A_DRIVER = (
    'torch.utils._triton.triton_hash_with_backend = lambda: "interpreter"',
    "triton_heuristics.CachingAutotuner.precompile = triton_helpers.set_driver_to_cpu = lambda *_, **__: None",
)
_SCALARS_IN_MEMORY = (
    "import torch._inductor.graph",
    # As for a tensor on a GPU. One of rank 0 on the CPU is passed as a number, which the interpreter takes for float32.
    "torch._inductor.graph.GraphLowering.is_unspec_arg = lambda *_: False",
)
# libdevice is the GPU's own library. The interpreter gives None for its functions, so each is bound to NumPy's.
_LIBDEVICE = (
    """\
def by_numpy(function):
    def called(*operands):
        values = function(*(x.handle.data if hasattr(x, "handle") else x for x in operands))
        result = sum(operands) != 0 if values.dtype == bool else sum(operands)  # a new tensor of the right type
        result.handle.data = values.astype(result.handle.data.dtype)
        return result
    return called""",
    'in_numpy = vars(np) | {"pow": np.power, "nearbyint": np.rint, "llrint": np.rint}',
    "for name in dir(triton_helpers.libdevice):",
    "    if isinstance(in_numpy.get(name), np.ufunc):",
    "        setattr(triton_helpers.libdevice, name, by_numpy(in_numpy[name]))",
    "triton_helpers.libdevice.fma = lambda x, y, z: x * y + z",
)

# Its atomic operations take a broadcast operand for a dense one, and read past its end.
_DENSE_BROADCASTS = (
    "from triton.runtime.interpreter import InterpreterBuilder, TensorHandle",
    "InterpreterBuilder.create_broadcast = "
    "lambda _, x, to: TensorHandle(np.broadcast_to(x.data, to).copy(), x.dtype.scalar)",
)

# It gives a comparison the type of its operands, so one of two scalars is broadcast as floats, which `&` and `|`
# refuse. And Triton 3.6 makes an int of a loop's bound, an array of one element, in a way that NumPy 2.4 refuses.
_COMPARISONS_AND_LOOPS = (
    "from triton.runtime import interpreter",
    """\
def binary_op(*arguments, usual=interpreter.InterpreterBuilder.binary_op):
    result = usual(*arguments)
    return interpreter.TensorHandle(result.data, triton_helpers.tl.int1) if result.data.dtype == bool else result""",
    """\
def patch_tensor(tensor, *scope, usual=interpreter._patch_lang_tensor):
    usual(tensor, *scope)
    tensor.__index__ = lambda x: int(x.handle.data.item())""",
    "interpreter.InterpreterBuilder.binary_op, interpreter._patch_lang_tensor = binary_op, patch_tensor",
)

# Every loop that inductor generates is then Triton's.
_NO_CPP = f"""\
import torch._inductor.codegen.cpp


def refuse(*_, **__):
    raise AssertionError("{SELF_CHECK} inductor wrote C++, not Triton")


torch._inductor.codegen.cpp.CppKernel.__init__ = refuse
"""


class Triton(Aot):
    builds_on = "aot"
    checks_indices = sums_widely = False
    devices = ("cpu",)
    optional = uses_private_names = True
    releases = ">=2.10"
    needs = {"triton": "Triton is not installed; pip install 'tensorparity[triton]'"}
    effort = Effort(
        share=1.3,
        keep=0.25,
        pack=6,
        reduce_seconds=120.0,
        operations=8,
        data_sets=4,
        leaves_out=("drop", "bfloat16", "huge"),
    )
    shortcut = Inductor.shortcut
    parts = INDUCTOR_PARTS
    limits = (
        *Aot.limits,
        Limit(
            "interpreter-bfloat16",
            "Triton's interpreter has no bfloat16",
            "Triton's programming guide, Debugging Triton: limitations of the interpreter",
            lambda site: "bfloat16" in (site.result.dtype, *(x.dtype for x in site.args)),
        ),
    )

    def wrap(self, function: str, settings: Settings, inputs: InputTypes) -> str:
        return torch_compile(function, settings, options='{"cpu_backend": "triton"}')

    def environment(self, settings: Settings) -> dict[str, str]:
        return {"TRITON_INTERPRET": "1"}

    def prelude(self, settings: Settings) -> str:
        patches = (*_WITHOUT_A_DRIVER, *_SCALARS_IN_MEMORY, *_DENSE_BROADCASTS, *_LIBDEVICE, *_COMPARISONS_AND_LOOPS)
        return "\n".join([*_IMPORTS, *patches, _NO_CPP])

    def script_opening(self, case: Case, bare: bool) -> tuple[list[str], list[str]]:
        program = case.program
        scalars = any(not type_.rank and type_.dtype != "float32" for type_ in program.inputs.values())
        adds = any(isinstance(step, Derivative) or vars(step).get("combine") == "add" for step in program.operations())
        may_need = {
            _WITHOUT_A_DRIVER: True,
            _SCALARS_IN_MEMORY: scalars,
            _DENSE_BROADCASTS: adds,
            _LIBDEVICE: "attention" in program.families(),
            _COMPARISONS_AND_LOOPS: False,
        }
        lines = ["torch.set_num_threads(1)"] if bare and case.settings.threads == 1 else []
        return list(_IMPORTS), lines + [line for patch in may_need if may_need[patch] or not bare for line in patch]

    def script_environment(self) -> dict[str, str]:
        return NO_CARDS  # it stands in for a card, and a real one would change what it does

    def switches(self, settings: Settings) -> Mapping[str, Switch]:
        return PASSES

    def explored_settings(self, drawn: Settings) -> Settings:
        return Settings(dynamic=drawn.dynamic)  # with more threads, inductor hands a scatter to ATen
