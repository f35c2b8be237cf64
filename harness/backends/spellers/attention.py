"""Spellings of softmax and attention. The written-out ones are the forms that compilers look for."""

from harness.backends.site import Code, Operand, Options, Site, keywords, listed
from harness.backends.spellers.tables import ARRAY_API, JAX, TF, TORCH
from oracles.ops.attention import Attention, Softmax
from oracles.ops.gather import Where
from oracles.ops.glue import Constant
from oracles.ops.matmul import Einsum, Matmul
from oracles.ops.order import Arange

_WRITTEN_OUT = "scaled_scores scaled_queries einsum"


TORCH.always(Softmax, softmax="torch.softmax({0}, {op.axis})")
TF.always(Softmax, softmax="tf.nn.softmax({0}, {op.axis})")
JAX.always(Softmax, softmax="jax.nn.softmax({0}, {op.axis})")


def _masked(site: Site, op: Attention, scores: Operand) -> Operand:
    q, k, _, _, *masks = site.args
    if op.causal:
        queries, keys = (site.expression(Arange(axis=-2), x) for x in (q, k))
        masks.append(Operand(f"({keys} <= {queries}[:, None])", "bool", scores.shape[-2:]))
    for mask in masks:
        if mask.dtype != "bool":
            scores = scores.derived(f"({scores} + {mask})")
        elif site.target.framework == "torch":
            scores = scores.derived(f'{scores}.masked_fill(~{mask}, float("-inf"))')
        else:
            lowest = site.expression(Constant(dtype=scores.dtype, values=("-inf",)))
            scores = site.expression(Where(), mask, scores, lowest)
    return scores


@ARRAY_API.of(Attention, _WRITTEN_OUT)
@TF.of(Attention, _WRITTEN_OUT)
def written_out(site: Site, op: Attention) -> Options:
    q, k, v, scale = site.args[:4]

    def scaled(x: Operand) -> Operand:
        return x.derived(f"({x} {'/' if op.divide else '*'} {scale.scalar or scale})")

    def attended(scores: Operand, product: Matmul | Einsum) -> Code:
        named = scores.derived(site.temporary("scores"))
        weights = site.expression(Softmax(axis=-2 if op.over_queries else -1), _masked(site, op, named))
        return Code(site.expression(product, weights, v).text, (f"{named} = {scores}",))

    against = Matmul(transpose_b=True)
    yield "scaled_scores", attended(scaled(site.expression(against, q, k)), Matmul())
    yield "scaled_queries", attended(site.expression(against, scaled(q), k), Matmul())
    scores = site.expression(Einsum(equation="...qd,...kd->...qk"), q, k)
    yield "einsum", attended(scaled(scores), Einsum(equation="...qk,...kd->...qd"))


def _fused_options(site: Site, op: Attention) -> str | None:
    """Nothing where a fused function cannot say it."""
    scale = site.args[3].array
    if scale is None or not 0 < scale < float("inf") or op.over_queries or (op.causal and len(site.args) > 4):
        return None
    return keywords(scale=1 / scale.item() if op.divide else scale.item(), is_causal=op.causal or None)


@TORCH.of(Attention, f"{_WRITTEN_OUT} fused")
def torch_attention(site: Site, op: Attention) -> Options:
    yield from written_out(site, op)
    q, k, v, _, *masks = site.args
    # Its kernels have only a first, reverse derivative, and vmap loops over them.
    plain = not site.forward_mode and site.order < 2 and 0 not in site.lanes and all(mask.rank > 1 for mask in masks)
    if plain and (options := _fused_options(site, op)):
        yield "fused", f"torch.nn.functional.scaled_dot_product_attention({listed([q, k, v, *masks])}{options})"


@JAX.of(Attention, f"{_WRITTEN_OUT} fused")
def jax_attention(site: Site, op: Attention) -> Options:
    yield from written_out(site, op)
    q, k, v, _, *masks = site.args
    # Its softmax is in float32, and its heads come after the positions.
    if q.rank == 4 and k.shape == v.shape and q.dtype != "float64" and (options := _fused_options(site, op)):
        options += "".join(f", {'mask' if mask.dtype == 'bool' else 'bias'}={mask}" for mask in masks)
        operands = listed(f"{x}.swapaxes(1, 2)" for x in (q, k, v))
        yield "fused", f"jax.nn.dot_product_attention({operands}{options}).swapaxes(1, 2)"
