import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)
mesh = jax.sharding.Mesh(np.reshape(jax.devices()[:4], (2, 2)), ("a", "b"))

def f(m, x):
    v1 = lax.with_sharding_constraint(m, jax.NamedSharding(mesh, P(None, None, "a")))
    v2 = x[jnp.nonzero(v1, size=1)[0], jnp.nonzero(v1, size=1)[1], jnp.nonzero(v1, size=1)[2]]
    return v2

m = jnp.array([[[False, False, True]]])
x = jnp.array([[[1.0, 2.0, 3.0]]])
got = jax.jit(f)(m, x)
np.testing.assert_array_equal(got, [3.0])  # got [1.]
