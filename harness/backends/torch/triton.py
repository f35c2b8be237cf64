"""Source that makes inductor write Triton kernels for CPU tensors, and Triton's interpreter run them."""

ENVIRONMENT = {"TRITON_INTERPRET": "1"}
OPTIONS = '{"cpu_backend": "triton"}'

# There is no driver to ask, and nothing to compile. These names are private.
IMPORTS = (
    "import torch.utils._triton",
    "from torch._inductor.runtime import triton_helpers, triton_heuristics",
)
WITHOUT_A_DRIVER = (
    'torch.utils._triton.triton_hash_with_backend = lambda: "interpreter"',
    "triton_heuristics.CachingAutotuner.precompile = triton_helpers.set_driver_to_cpu = lambda *_, **__: None",
)
SCALARS_IN_MEMORY = (
    "import torch._inductor.graph",
    # As for a tensor on a GPU. One of rank 0 on the CPU is passed as a number, which the interpreter takes for float32.
    "torch._inductor.graph.GraphLowering.is_unspec_arg = lambda *_: False",
)
# libdevice is the GPU's own library. The interpreter gives None for its functions, so each is bound to NumPy's.
LIBDEVICE = (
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
DENSE_BROADCASTS = (
    "from triton.runtime.interpreter import InterpreterBuilder, TensorHandle",
    "InterpreterBuilder.create_broadcast = "
    "lambda _, x, to: TensorHandle(np.broadcast_to(x.data, to).copy(), x.dtype.scalar)",
)

# It gives a comparison the type of its operands, so one of two scalars is broadcast as floats, which `&` and `|`
# refuse. And Triton 3.6 makes an int of a loop's bound, an array of one element, in a way that NumPy 2.4 refuses.
COMPARISONS_AND_LOOPS = (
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
NO_CPP = """\
import torch._inductor.codegen.cpp


def refuse(*_, **__):
    raise AssertionError("{self_check} inductor wrote C++, not Triton")


torch._inductor.codegen.cpp.CppKernel.__init__ = refuse
"""
