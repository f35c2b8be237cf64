import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", 2)
mesh = jax.sharding.Mesh(jax.devices()[:2], ("a",))

def f(x, y, i):
    v1 = lax.with_sharding_constraint(x, jax.NamedSharding(mesh, P("a")))
    v2 = v1.at[i].set(y)
    return v2

x = jnp.array([1.0, 2.0, 3.0], dtype="float32")
y = jnp.array(1.0, dtype="float32")
i = jnp.array([0], dtype="int64")
got = jax.jit(f)(x, y, i)
np.testing.assert_array_equal(got, [1.0, 2.0, 3.0])  # got [1., 2., 1.]
