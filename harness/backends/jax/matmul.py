"""JAX spellings of contractions."""

from harness.backends.idioms import MATMUL_IDIOMS, composed_addmm, labels_of, matmul_idioms, matmul_operands
from harness.backends.jax.table import SPELLINGS
from harness.backends.site import Options, Site, listed
from oracles.ops.matmul import Addmm, Einsum, Matmul, Tensordot


@SPELLINGS.of(Matmul, f"operator dot dot_general {MATMUL_IDIOMS}")
def matmul(site: Site, op: Matmul) -> Options:
    a, b = matmul_operands(site, op)
    yield "operator", f"({a} @ {b})"
    if b.rank <= 2:
        yield "dot", f"jnp.dot({a}, {b})"
    if not op.conjugate and (b.rank <= 2 or (a.shape[:-2] == b.shape[:-2] and a.rank == b.rank)):
        left, right = labels_of(site, op).operands
        batch = tuple(range(b.rank - 2))
        numbers = (((left.index("k"),), (right.index("k"),)), (batch, batch))
        yield "dot_general", f"lax.dot_general({listed(site.args)}, {numbers})"
    yield from matmul_idioms(site, op)


SPELLINGS.always(Einsum, einsum='jnp.einsum("{op.equation}", {args})')
SPELLINGS.of(Addmm, "composed")(composed_addmm)


@SPELLINGS.of(Tensordot, "tensordot dot_general einsum")
def tensordot(site: Site, op: Tensordot) -> Options:
    a, b = site.args
    yield "tensordot", f"jnp.tensordot({a}, {b}, ({op.axes_a}, {op.axes_b}))"
    contracted = tuple(axis % a.rank for axis in op.axes_a), tuple(axis % b.rank for axis in op.axes_b)
    yield "dot_general", f"lax.dot_general({a}, {b}, ({contracted}, ((), ())))"
    yield "einsum", f'jnp.einsum("{labels_of(site, op)}", {a}, {b})'
