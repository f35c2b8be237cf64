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
    v1 = lax.with_sharding_constraint(x, jax.NamedSharding(mesh, P(None, "a")))
    v2 = v1.max(axis=(1,))
    return v2

x = jnp.array([[float("nan"), float("nan")], [-6.0, -1.0]], dtype="float32")
got = jax.jit(f)(x)
np.testing.assert_array_equal(got, [float("nan"), -1.0])  # got [-inf, -1.]
