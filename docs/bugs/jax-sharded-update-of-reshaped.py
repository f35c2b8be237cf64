import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
mesh = jax.sharding.Mesh(jax.devices()[:2], ("a",))

def f(x, y):
    v2 = y.reshape(4, 4).at[:, -4].set(x)
    return lax.with_sharding_constraint(v2, jax.NamedSharding(mesh, P(None, "a")))

x = jnp.array(1.0)
y = jnp.arange(1.0, 17.0)
got = jax.jit(f)(x, y)
np.testing.assert_array_equal(got, [[1.0, 2.0, 3.0, 4.0], [1.0, 6.0, 7.0, 8.0], [1.0, 10.0, 11.0, 12.0], [1.0, 14.0, 15.0, 16.0]])
