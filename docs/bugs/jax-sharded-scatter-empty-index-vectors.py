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
    v2 = lax.scatter_add(v1, i, jnp.broadcast_to(y, (2, 1, 2)), lax.ScatterDimensionNumbers((1, 2), (), ()))
    return v2

x = jnp.array([[1.0, 2.0]])
i = jnp.full((2, 0), 0)
y = jnp.array(1.0)
got = jax.jit(f)(x, i, y)
np.testing.assert_array_equal(got, [[3.0, 4.0]])  # got [[2., 3.]]
