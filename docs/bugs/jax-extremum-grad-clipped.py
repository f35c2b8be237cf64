import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_platforms", "cpu")

i = jnp.array(0)
j = jnp.array(5)
x = jnp.array(1.0)
y = jnp.arange(1.0, 9.0).reshape(2, 2, 2)
def body(a, b, c, d):
    return a.at[b, c, c].min(d, mode="clip")
got = jax.grad(lambda lane: body(lane, i, j, x).sum())(y)
np.testing.assert_allclose(got, [[[1.0, 1.0], [1.0, 0.0]], [[1.0, 1.0], [1.0, 1.0]]], rtol=0, atol=6.3e-07)  # got [[[1., 1.], [1., 1.]], [[1., 1.], [1., 1.]]]
