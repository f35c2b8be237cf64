import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_platforms", "cpu")

def f(x):
    y = x * 3
    return y.at[1:].set(y[:-1])[None]

x = jnp.arange(1, 13).reshape(4, 3)
got = jax.jit(f)(x)
np.testing.assert_array_equal(got, [[[3, 6, 9], [3, 6, 9], [12, 15, 18], [21, 24, 27]]])  # got [[[3, 6, 9], [3, 6, 9], [3, 6, 9], [3, 6, 9]]]
