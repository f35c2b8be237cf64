"""The meaning of reading a tensor's bits as another dtype."""

import numpy as np

from oracles.dtypes import COMPLEXES, FLOATS, PRECISION, WORKING, DType
from oracles.ops.glue import Reinterpret
from oracles.reference.estimate import Estimate
from oracles.reference.rounding import open_where
from oracles.reference.rules import Args, rule


def _parts(x: Estimate, dtype: DType) -> Estimate:
    error = None if x.error is None else np.stack([x.error, x.error], -1)
    return Estimate(dtype, np.stack([x.value.real, x.value.imag], -1), error)


def _from_parts(x: Estimate, dtype: DType) -> Estimate:
    value = np.ascontiguousarray(x.value).view(WORKING[dtype])[..., 0]
    result = Estimate(dtype, value, None if x.error is None else np.asarray(x.error.sum(-1)))
    return open_where(result, ~np.isfinite(value))  # a framework may join them as `real + 1j * imag`


def with_dtype(x: Estimate, dtype: DType) -> Estimate:
    if x.dtype in COMPLEXES or dtype in COMPLEXES:
        return (_parts if x.dtype in COMPLEXES else _from_parts)(x, dtype)
    result = Estimate(dtype, x.value.astype(x.dtype).view(dtype).astype(WORKING[dtype]))
    unknown = x.errors() > 0
    if x.dtype in FLOATS:  # neither the sign of a zero nor the payload of a NaN is defined
        unknown |= (x.value == 0) | np.isnan(x.value)
    if dtype in FLOATS:  # a later step may flush a subnormal
        smallest = PRECISION[dtype].underflow
        subnormal = (result.value != 0) & (np.abs(result.value) < smallest)
        result.error = np.where(subnormal, smallest, 0.0) if subnormal.any() else None
    return open_where(result, np.asarray(unknown))


@rule(Reinterpret)
def reinterpreted(op: Reinterpret, args: Args) -> Estimate:
    return with_dtype(args[0], op.dtype)
