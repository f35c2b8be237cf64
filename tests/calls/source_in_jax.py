"""Functions of JAX, two of which XLA compiles wrongly."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


def looping(x):
    def step(state, row):
        total = state["total"] + jnp.tanh(row)
        return {"total": total}, lax.cond(total[0] > 0, lambda: total, lambda: -total)

    halves = jax.tree.map(lambda part: part / 2, {"rows": x})
    state, rows = lax.scan(step, {"total": jnp.zeros(3, x.dtype)}, halves["rows"])
    return jax.jit(lambda rows: rows.at[0].add(state["total"]))(rows)


def inputs(rows):
    return jnp.asarray(np.random.randn(rows + 2, 3), jnp.float32)


def shifted(h):
    return h.at[1:].set(h[:-1])[None]


def with_two_bugs(x, outer, inner):
    h = 2 * x
    page = lax.dynamic_slice_in_dim(x, outer, 3)
    window = lax.dynamic_slice_in_dim(page, inner, 2)
    return shifted(h), window


def with_a_negation(x, outer, inner):
    window = lax.dynamic_slice_in_dim(lax.dynamic_slice_in_dim(x, outer, 3), inner, 2)
    return window, jnp.negative(x + 1)


def with_starts():
    return jnp.asarray(np.random.randn(6, 3), jnp.float32), jnp.asarray(0), jnp.asarray(3)


without_source = eval("lambda x, outer, inner: shifted(2 * x)")


def raising_when_compiled(x):
    if not isinstance(x, jax.core.Tracer):
        return x
    raise ValueError("incompatible shapes for broadcasting: n1 and n2")
