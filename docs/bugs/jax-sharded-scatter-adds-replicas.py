import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)
mesh = jax.sharding.Mesh(np.reshape(jax.devices()[:4], (2, 2)), ("a", "b"))

def f(x, y, i):
    return y.at[i].add(lax.with_sharding_constraint(x, jax.NamedSharding(mesh, P("a")))[-5])

x = jnp.arange(1.0, 6.0)
y = jnp.array([1.0])
i = jnp.array([0])
got = jax.jit(f)(x, y, i)
np.testing.assert_array_equal(got, [2.0])  # got [6.]
