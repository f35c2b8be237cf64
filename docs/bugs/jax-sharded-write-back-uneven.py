import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
mesh = jax.sharding.Mesh(jax.devices()[:2], ("a",))

def f(x, y):
    v1 = lax.with_sharding_constraint(x, jax.NamedSharding(mesh, P("a")))
    v2 = v1[1]
    v2 = v2.at[...].set(y)
    v1 = v1.at[1].set(v2)
    return v1

x = jnp.array([-1.0, 1.0, 0.0])
y = jnp.array(1.0)
got = jax.jit(f)(x, y)
np.testing.assert_array_equal(got, [-1.0, 1.0, 0.0])  # got [-1., 1., 1.]
