"""Spellers of PyTorch, TensorFlow, JAX and the array API side by side, so that a new operation needs one file.

Reads, writes, products and arithmetic have so many spellings that each framework keeps its own files for them.
"""

from harness.backends.spellers import attention, layout, loops, misuse, order, transform  # noqa: F401
