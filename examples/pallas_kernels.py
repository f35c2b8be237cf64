"""`jnp.matmul` as a Pallas kernel. Pallas's interpreter runs it without an accelerator:

tensorparity fuzz --replace jnp.matmul=pallas_kernels:matmul --time 1m
"""

import jax
import jax.numpy as jnp
from jax.experimental import pallas as pl

BLOCK = 32


def _add_tile(a: jax.Array, b: jax.Array, out: jax.Array) -> None:
    @pl.when(pl.program_id(2) == 0)
    def _start() -> None:
        out[...] = jnp.zeros_like(out)

    out[...] += jnp.dot(a[...], b[...], preferred_element_type=jnp.float32)


@jax.jit
def matmul(a: jax.Array, b: jax.Array) -> jax.Array:
    if a.ndim != 2 or b.ndim != 2 or a.dtype not in (jnp.float32, jnp.float16, jnp.bfloat16):
        raise NotImplementedError("only matrices, of float32 or half precision")
    rows, columns = a.shape[0], b.shape[1]
    if not a.size or not b.size:
        return jnp.zeros((rows, columns), a.dtype)
    a, b = (jnp.pad(x, [(0, -size % BLOCK) for size in x.shape]) for x in (a, b))
    padded = pl.pallas_call(
        _add_tile,
        out_shape=jax.ShapeDtypeStruct((a.shape[0], b.shape[1]), jnp.float32),
        grid=(a.shape[0] // BLOCK, b.shape[1] // BLOCK, a.shape[1] // BLOCK),
        in_specs=[
            pl.BlockSpec((BLOCK, BLOCK), lambda i, j, k: (i, k)),
            pl.BlockSpec((BLOCK, BLOCK), lambda i, j, k: (k, j)),
        ],
        out_specs=pl.BlockSpec((BLOCK, BLOCK), lambda i, j, k: (i, j)),
        interpret=jax.default_backend() == "cpu",
    )(a, b)
    return padded[:rows, :columns].astype(a.dtype)
