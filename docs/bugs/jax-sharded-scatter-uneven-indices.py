import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", 2)
mesh = jax.sharding.Mesh(jax.devices()[:2], ("a",))

def f(i, x):
    v1 = lax.with_sharding_constraint(i, jax.NamedSharding(mesh, P("a")))
    v2 = jnp.array(-1.0, "float32")
    v3 = lax.scatter(x, v1[..., None], jnp.broadcast_to(v2, (3,)), lax.ScatterDimensionNumbers((), (0,), (0,)))
    return v3

i = jnp.array([0, 1, 0], dtype="int64")
x = jnp.array([1.0, 2.0], dtype="float32")
# killed by SIGABRT: Check failed: ShapeUtil::IsScalarWithElementType(value.shape(), primitive_type)
got = jax.jit(f)(i, x)
np.testing.assert_array_equal(got[np.array([False, True])], [-1.0])
