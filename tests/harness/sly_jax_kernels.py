"""Stand-ins for `jnp.flip`, with rules of their own or with none."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl


def _with_rules(forward=lambda x: (x, None), backward=lambda _, grad: (grad,)):
    identity = jax.custom_vjp(lambda x: x)
    identity.defvjp(forward, backward)
    return lambda x, axis: jnp.flip(identity(x), axis)


only_reverse = _with_rules()
forward_rule_shifts = _with_rules(forward=lambda x: (x + 7, None))
backward_has_a_typo = _with_rules(backward=lambda saved, grad: (grad * saved.scale,))
backward_forgets_its_tuple = _with_rules(backward=lambda _, grad: grad)


def through_numpy(x, axis):
    return jnp.asarray(np.flip(np.asarray(x), axis))


def in_pallas(x, axis):
    def copy(source, out):
        out[...] = source[...] + 0 * pl.program_id(0)

    shape = jax.ShapeDtypeStruct(x.shape, x.dtype)
    return jnp.flip(pl.pallas_call(copy, out_shape=shape, grid=(1,), interpret=True)(x), axis)


def needs_64_bits(x, axis):
    return jnp.flip((x.astype("float64") + 2.0**30 - 2.0**30).astype(x.dtype), axis)
