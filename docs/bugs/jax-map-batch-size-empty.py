import jax
import jax.numpy as jnp
from jax import lax

jax.config.update("jax_platforms", "cpu")

x = jnp.array([1.0, 2.0, 3.0])
y = jnp.full((0,), 0.0)
# raises ZeroDivisionError: integer modulo by zero
def body(a, b):
    return a
got = lax.map(lambda lane: body(y, lane[0]), (x,), batch_size=2)
assert got.shape == (3, 0), got.shape
