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
# libdevice is the GPU's own library, and the interpreter has its functions only under Triton's names.
LIBDEVICE = (
    'for name in ("exp", "sin", "cos"):',
    "    setattr(triton_helpers.libdevice, name, lambda x, name=name: getattr(triton_helpers.tl, name)(x))",
    "triton_helpers.libdevice.fma = lambda x, y, z: x * y + z",
    "triton_helpers.libdevice.isnan = lambda x: x != x",
    'triton_helpers.libdevice.isinf = lambda x: triton_helpers.tl.abs(x) == float("inf")',
)

# Its atomic operations take a broadcast operand for a dense one, and read past its end.
DENSE_BROADCASTS = (
    "from triton.runtime.interpreter import InterpreterBuilder, TensorHandle",
    "InterpreterBuilder.create_broadcast = "
    "lambda _, x, to: TensorHandle(np.broadcast_to(x.data, to).copy(), x.dtype.scalar)",
)

# The interpreter would give None for any other function of libdevice, and fail later with words that seem inductor's.
NO_LIBDEVICE = """\
def lacking(*_):
    raise NotImplementedError("the interpreter lacks this function of libdevice")


for name, function in vars(triton_helpers.libdevice).items():
    if getattr(function, "__module__", "") == triton_helpers.libdevice.__name__:
        setattr(triton_helpers.libdevice, name, lacking)
"""

# Every loop that inductor generates is then Triton's.
NO_CPP = """\
import torch._inductor.codegen.cpp


def refuse(*_, **__):
    raise AssertionError("{self_check} inductor wrote C++, not Triton")


torch._inductor.codegen.cpp.CppKernel.__init__ = refuse
"""
