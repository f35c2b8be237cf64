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
backward_has_the_wrong_shape = _with_rules(backward=lambda _, grad: (grad.reshape(7),))
backward_forgets_its_tuple = _with_rules(backward=lambda _, grad: grad)


def through_numpy(x, axis):
    return jnp.asarray(np.flip(np.asarray(x), axis))


def in_pallas(x, axis):
    def copy(source, out):
        out[...] = source[...] + 0 * pl.program_id(0)

    shape = jax.ShapeDtypeStruct(x.shape, x.dtype)
    return jnp.flip(pl.pallas_call(copy, out_shape=shape, grid=(1,), interpret=True)(x), axis)


_with_pallas_forward = jax.custom_vjp(lambda x: in_pallas(x, ()))
_with_pallas_forward.defvjp(lambda x: (in_pallas(x, ()), None), lambda _, grad: (in_pallas(grad, ()),))


def in_pallas_with_a_rule(x, axis):
    return jnp.flip(_with_pallas_forward(x), axis)


_badly_mapped = jax.custom_batching.custom_vmap(lambda x: x)
_badly_mapped.def_vmap(lambda size, mapped, x: (x.reshape(size, 7), True))


def vmap_rule_raises(x, axis):
    return jnp.flip(_badly_mapped(x), axis)


def needs_64_bits(x, axis):
    return jnp.flip((x.astype("float64") + 2.0**30 - 2.0**30).astype(x.dtype), axis)
