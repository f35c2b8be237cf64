"""MLX spellings of contractions, softmax and attention."""

from harness.backends.idioms import MATMUL_IDIOMS, labels_of, matmul_idioms, matmul_operands
from harness.backends.mlx.table import SPELLINGS, narrowed, standard
from harness.backends.site import Options, Site, keywords, listed
from oracles.dtypes import FLOATS
from oracles.ops.attention import Attention, Softmax
from oracles.ops.matmul import Addmm, Einsum, Matmul, Tensordot


@SPELLINGS.of(Matmul, f"operator matmul gather_mm {MATMUL_IDIOMS}")
def matmul(site: Site, op: Matmul) -> Options:
    yield from standard(site)
    a, b = matmul_operands(site, op)
    # On the CPU it takes only float32, and it has no rule for vmap or forward mode.
    if a.rank == b.rank == 3 and a.dtype == "float32" and not site.batching and not site.forward_mode:
        yield "gather_mm", f"mx.gather_mm({a}, {b}, rhs_indices=mx.arange({b.shape[0]}))"
    yield from matmul_idioms(site, op)


@SPELLINGS.of(Einsum, "einsum")
def einsum(site: Site, op: Einsum) -> Options:
    yield "einsum", narrowed(site, f'mx.einsum("{op.equation}", {listed(site.args)})')


@SPELLINGS.of(Tensordot, "tensordot einsum")
def tensordot(site: Site, op: Tensordot) -> Options:
    yield from standard(site)
    yield "einsum", f'mx.einsum("{labels_of(site, op)}", {listed(site.args)})'


@SPELLINGS.of(Addmm, "addmm composed")
def addmm(site: Site, op: Addmm) -> Options:
    # It does not promise to ignore a bias that it multiplies by 0.
    if site.result.dtype in FLOATS and (op.beta or not site.data.non_finite):
        factors = {name: factor for name, factor in (("alpha", op.alpha), ("beta", op.beta)) if factor != 1}
        yield "addmm", f"mx.addmm({listed(site.args)}{keywords(**factors)})"
    yield from standard(site)


SPELLINGS.always(Softmax, softmax="mx.softmax({0}, {op.axis})", precise="mx.softmax({0}, {op.axis}, precise=True)")


@SPELLINGS.of(Attention, "scaled_scores scaled_queries einsum fused")
def attention(site: Site, op: Attention) -> Options:
    yield from standard(site)
    q, k, v, scale, *masks = site.args
    # Its softmax is in float32, and its causal mask ends at the last key, where ours starts at the first.
    fits = q.rank == 4 and q.dtype != "float64" and not op.over_queries
    if fits and scale.array is not None and 0 < scale.array < float("inf"):
        factor = 1 / scale.array.item() if op.divide else scale.array.item()
        if not op.causal or (not masks and q.shape[-2] == k.shape[-2]):
            options = keywords(scale=factor, mask='"causal"' if op.causal else next(iter(masks), None))
            yield "fused", f"mx.fast.scaled_dot_product_attention({q}, {k}, {v}{options})"
