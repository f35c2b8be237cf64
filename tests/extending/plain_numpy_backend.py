"""A back end that lives outside the package. It writes only what NumPy has beside the array API, or does otherwise."""

from harness.backends.array_api import ARRAY_API, ArrayApiBackend
from harness.backends.site import Spellings, listed
from oracles.ops import matmul, order

SPELLINGS = Spellings(ARRAY_API)


@SPELLINGS.of(matmul.Einsum, "einsum")
def einsum(site, op):
    yield "einsum", f'xp.einsum("{op.equation}", {listed(site.args)})'


@SPELLINGS.of(order.Sorting, "function")
def sort(site, op):
    if not op.descending:  # NumPy does not take that argument
        yield from ARRAY_API.spellers[op.op](site, op)


class PlainNumpy(ArrayApiBackend):
    name = module = "numpy"
    title = "NumPy"
    dtypes = (*ArrayApiBackend.dtypes, "float16")
    spellings = SPELLINGS
