import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_platforms", "cpu")

def f(x, y):
    v2 = jax.nn.dot_product_attention(x.swapaxes(1, 2), y.swapaxes(1, 2), y.swapaxes(1, 2), scale=8.0).swapaxes(1, 2)
    return v2

x = jnp.array(np.arange(1, 9).reshape(2, 2, 1, 2), dtype="float16")
y = jnp.array(np.arange(1, 9).reshape(2, 2, 1, 2), dtype="float16")
# raises ValueError: The precision 'F16_F16_F32' is not supported by dot_general on CPU
got = jax.jit(f)(x, y)
np.testing.assert_allclose(got, np.arange(1, 9).reshape(2, 2, 1, 2), rtol=0, atol=8.7)
