import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
mesh = jax.sharding.Mesh(jax.devices()[:2], ("a",))

def f(x, i):
    v1 = lax.dynamic_slice_in_dim(x, i, 2, 0)
    return lax.with_sharding_constraint(v1, jax.NamedSharding(mesh, P("a")))

x = jnp.array([1.0, 2.0, 3.0])
i = jnp.array(2)
got = jax.jit(f)(x, i)
np.testing.assert_array_equal(got, [2.0, 3.0])  # got [3., 3.]
