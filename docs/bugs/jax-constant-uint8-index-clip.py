import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_platforms", "cpu")

def f(x):
    return x.ravel().at[jnp.array(191, "uint8")].get(mode="clip")

x = jnp.array([1.0, 2.0])
got = jax.jit(f)(x)
np.testing.assert_array_equal(got, 2.0)  # got 1.
