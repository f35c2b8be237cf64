"""Memory that a kernel never writes. Left alone it often holds zeros, which may well be the right answer."""

import numpy as np

from oracles.verdict import Tensor

_JUNK = np.full(4, 0x7FEDBEEF, "<u4")

# A flag of c10's CPU allocator, which no function of torch reports. It works above malloc, so with any C library.
POISON = """
import contextlib
import ctypes

with contextlib.suppress(ValueError):  # fill new memory with 0x7fedbeef, which is NaN in float32
    ctypes.c_bool.in_dll(ctypes.CDLL(torch._C.__file__), "FLAGS_caffe2_cpu_allocator_do_junk_fill").value = True
"""

# It fails on other devices, and in a build that lacks the flag.
IS_POISONED = "assert torch.empty(64, dtype=torch.int32, device=DEVICE).eq(0x7FEDBEEF).all()"

# This works on any device. But a function can see the mode, and real kernels take another path in it.
FILLING_EMPTY = """\
def filling_empty(function):
    def filled(*inputs):
        mode = torch.are_deterministic_algorithms_enabled()
        lenient = torch.is_deterministic_algorithms_warn_only_enabled()
        torch.use_deterministic_algorithms(True, warn_only=True)
        try:
            return function(*inputs)
        finally:
            torch.use_deterministic_algorithms(mode, warn_only=lenient)

    return filled
"""


def looks_unwritten(got: Tensor) -> bool:
    """Whether an element holds what `POISON` leaves."""
    if got.dtype == "bfloat16":  # it comes as float32
        junk = (_JUNK.view("<u2").astype("<u4") << 16).view("<f4")
    else:
        junk = _JUNK.view(got.array.dtype)
    return bool(np.any(got.array != got.array) or np.isin(got.array, junk).any())
