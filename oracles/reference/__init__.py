"""The NumPy reference: the value that a program must give, and how far rounding may move it."""

from oracles.reference import attention, bits, gather, glue, layout, matmul, order, update  # noqa: F401  (the rules)
from oracles.reference.estimate import Estimate
from oracles.reference.interpreter import Expectation, expectation, expectations

__all__ = ["Estimate", "Expectation", "expectation", "expectations"]
