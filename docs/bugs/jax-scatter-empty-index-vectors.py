import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

jax.config.update("jax_platforms", "cpu")

x = jnp.array([100.0])
i = jnp.full((3, 0), 0)
updates = jnp.array([[1.0], [2.0], [4.0]])
got = lax.scatter_add(x, i, updates, lax.ScatterDimensionNumbers((1,), (), ()))
np.testing.assert_array_equal(got, [107.0])  # got [104.]
