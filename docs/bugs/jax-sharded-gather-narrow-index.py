import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", 2)
mesh = jax.sharding.Mesh(jax.devices()[:2], ("a",))

def f(x, i):
    v1 = lax.with_sharding_constraint(x, jax.NamedSharding(mesh, P(None, "a")))
    v2 = lax.gather(v1, i, lax.GatherDimensionNumbers((), (0, 1), (0, 1)), (1, 1))
    return v2

x = jnp.array([[1.0, 2.0], [3.0, 4.0]], dtype="float32")
i = jnp.array([0, 1], dtype="int8")
# killed by SIGABRT: Unsupported indices type: S8
got = jax.jit(f)(x, i)
np.testing.assert_array_equal(got, 2.0)
