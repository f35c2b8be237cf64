import jax
import jax.numpy as jnp

jax.config.update("jax_platforms", "cpu")

i = jnp.array(0)
x = jnp.arange(1.0, 9.0).reshape(2, 2, 2, 1)
j = jnp.array(0)
k = jnp.array(0)
got = x[:, i, True, k, j]
assert got.shape == (2, 1), got.shape  # got (1, 2)
