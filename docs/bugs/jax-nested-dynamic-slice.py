import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

jax.config.update("jax_platforms", "cpu")

def f(x, i, j):
    return lax.dynamic_slice_in_dim(lax.dynamic_slice_in_dim(x, i, 4, 0), j, 2, 0)

x = jnp.arange(11, 21)
i = jnp.array(2)
j = jnp.array(5)
got = jax.jit(f)(x, i, j)
np.testing.assert_array_equal(got, [15, 16])  # got [18, 19]
