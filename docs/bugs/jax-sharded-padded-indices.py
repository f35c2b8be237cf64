import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", 4)
mesh = jax.sharding.Mesh(np.reshape(jax.devices()[:4], (2, 2)), ("a", "b"))

def f(i, x, y):
    return y.at[lax.with_sharding_constraint(i, jax.NamedSharding(mesh, P("a")))].add(x)

i = jnp.array([0, 1, 0], dtype="int64")
x = jnp.array(1.0, dtype="float32")
y = jnp.array([1.0, 2.0], dtype="float32")
got = jax.jit(f)(i, x, y)
np.testing.assert_array_equal(got, [3.0, 3.0])  # got [4., 3.]
