"""A Flax NNX model with state, whose only argument is of integers."""

import numpy as np
from flax import nnx

_RNGS = nnx.Rngs(0)
model = nnx.Sequential(nnx.Embed(5, 3, rngs=_RNGS), nnx.BatchNorm(3, rngs=_RNGS))


def ids(dtype):
    return np.random.randint(5, size=9, dtype="int32")
