import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", 2)
mesh = jax.sharding.Mesh(jax.devices()[:2], ("a",))

def f(x):
    v1 = x.sum(axis=(1,))
    return lax.with_sharding_constraint(v1, jax.NamedSharding(mesh, P("a", None)))

x = jnp.full((1, 0, 2), 0j, dtype="complex128")
# killed by SIGABRT: Check failed: buffer != nullptr ((null) vs. (null))
got = jax.jit(f)(x)
np.testing.assert_array_equal(got, [[0j, 0j]])
