import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
mesh = jax.sharding.Mesh(jax.devices()[:2], ("a",))

def f(x, i, y):
    v1 = lax.with_sharding_constraint(x, jax.NamedSharding(mesh, P(None, "a")))
    return lax.dynamic_update_slice_in_dim(v1, jnp.broadcast_to(y, (1, 1)), i, 1)

x = jnp.array([[1.0, 2.0]])
i = jnp.array(5)
y = jnp.array(1.0)
got = jax.jit(f)(x, i, y)
np.testing.assert_array_equal(got, [[1.0, 1.0]])  # got [[1., 2.]]
