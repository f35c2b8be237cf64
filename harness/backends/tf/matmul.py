"""TensorFlow spellings of contractions."""

from harness.backends.idioms import MATMUL_IDIOMS, composed_addmm, labels_of, matmul_idioms, matmul_operands
from harness.backends.site import Kind, Options, Site, Speller, keywords, listed
from harness.backends.tf.table import SPELLINGS
from oracles.ops.glue import Cast
from oracles.ops.matmul import Addmm, Einsum, Matmul, Tensordot


def _widening(speller: Speller[Kind]) -> Speller[Kind]:
    """TensorFlow contracts no integers below 32 bits. Casting back wraps as they would have."""

    def spell(site: Site, op: Kind) -> Options:
        if site.result.dtype in ("int8", "int16", "uint8"):
            wide = [site.expression(Cast(dtype="int32"), arg) for arg in site.args]
            yield "via_int32", site.expression(Cast(dtype=site.result.dtype), site.expression(op, *wide)).text
        else:
            yield from speller(site, op)

    return spell


def _flags(op: Matmul) -> str:
    word = "adjoint" if op.conjugate else "transpose"
    return keywords(**{f"{word}_a": op.transpose_a or None, f"{word}_b": op.transpose_b or None})


@SPELLINGS.of(Matmul, f"matmul operator matvec via_int32 {MATMUL_IDIOMS}")
@_widening
def matmul(site: Site, op: Matmul) -> Options:
    a, b = site.args
    if min(a.rank, b.rank) >= 2:
        yield "matmul", f"tf.matmul({a}, {b}{_flags(op)})"
        yield "operator", "({} @ {})".format(*matmul_operands(site, op))
    elif a.rank >= 2:
        yield "matvec", f"tf.linalg.matvec({a}, {b}{_flags(op)})"
    elif b.rank >= 2:
        yield "matvec", f"tf.linalg.matvec({matmul_operands(site, op)[1]}, {a}, transpose_a=True)"
    yield from matmul_idioms(site, op)


@SPELLINGS.of(Einsum, "einsum via_int32")
@_widening
def einsum(site: Site, op: Einsum) -> Options:
    yield "einsum", f'tf.einsum("{op.equation}", {listed(site.args)})'


@SPELLINGS.of(Tensordot, "tensordot einsum via_int32")
@_widening
def tensordot(site: Site, op: Tensordot) -> Options:
    axes = [list(op.axes_a), list(op.axes_b)] if op.axes_a else 0
    yield "tensordot", f"tf.tensordot({listed(site.args)}, {axes})"
    yield "einsum", f'tf.einsum("{labels_of(site, op)}", {listed(site.args)})'


@SPELLINGS.of(Addmm, "composed bias_add via_int32")
@_widening
def addmm(site: Site, op: Addmm) -> Options:
    bias, a, b = site.args
    yield from composed_addmm(site, op)
    if b.rank > 1 and bias.shape == b.shape[-1:] and op.alpha == op.beta == 1:
        yield "bias_add", f"tf.nn.bias_add(tf.matmul({a}, {b}), {bias})"
