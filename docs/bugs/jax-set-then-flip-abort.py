import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_platforms", "cpu")

def f(x, y):
    return jnp.flip(y.at[...].set(x), 0)

x = jnp.array(1.0)
y = jnp.array([1.0, 2.0])
# killed by SIGABRT: Invalid binary instruction opcode map
got = jax.jit(f)(x, y)
np.testing.assert_array_equal(got, [1.0, 1.0])
