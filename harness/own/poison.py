"""Memory that a PyTorch kernel never writes. Left alone it often holds zeros, which may well be the right answer."""

import numpy as np

from harness.worker.helpers import helpers_for
from oracles.dtypes import Array

# A flag of c10's CPU allocator, which no function of torch reports. It works above malloc, so with any C library.
POISON = "\n\n".join([*helpers_for("poison_new_memory", ["poison_new_memory"]), "poison_new_memory()"]).strip()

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

# It is NaN or huge in dtypes of 32 bits and more. These are its parts in the narrower ones.
_PARTS = (-0.466796875, -1.7333984375, -16657, 32749, -17, -66, -19, 127, 239, 190, 237)


def looks_unwritten(wrong: Array) -> bool:
    """Whether any of these wrong elements holds what `POISON` leaves."""
    if wrong.dtype.kind == "b":
        return bool(wrong.any())
    return bool((~np.isfinite(wrong) | (np.abs(wrong * 1.0) > 1e9) | np.isin(wrong, _PARTS)).any())
