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
    def body(a, b):
        return jnp.take(a, b, 0)
    return jax.grad(lambda lane: body(lane, v1).sum())(x)

i = jnp.array([0, 1, 0], dtype="int64")
x = jnp.array([1.0, 2.0], dtype="float32")
# killed by SIGABRT: Check failed: ShapeUtil::IsScalarWithElementType(value.shape(), primitive_type)
got = jax.jit(f)(i, x)
np.testing.assert_array_equal(got, [2.0, 1.0])
