import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

jax.config.update("jax_platforms", "cpu")

def f(x, y):
    def body(a, b, c):
        return b
    v2 = lax.while_loop(lambda lane: (lambda position, carry: position < 1)(*lane), lambda lane: (lambda position, carry: (position + 2, body(carry, y, position)))(*lane), (jnp.array(0, "int32"), x))[1]
    return v2

x = jnp.array([1.0, 2.0])
y = jnp.array([0.0, 2.0])
got = jax.jit(f)(x, y)
np.testing.assert_array_equal(got, [0.0, 2.0])  # got [1., 2.]
