import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_platforms", "cpu")

x = jnp.array(1.0)
y = jnp.array(1.0)
i = jnp.array(0)
# raises ValueError: Cannot broadcast to shape with fewer dimensions: arr_shape=(1,) shape=()
got = jnp.put(y, i, x, inplace=False)
np.testing.assert_array_equal(got, 1.0)
