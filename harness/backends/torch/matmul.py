"""PyTorch spellings of contractions."""

from harness.backends.idioms import MATMUL_IDIOMS, composed_addmm, labels_of, matmul_idioms, matmul_operands, swapped
from harness.backends.site import Options, Site, keywords, listed
from harness.backends.torch.table import SPELLINGS, allows_out, into_out
from oracles.dtypes import INTEGERS
from oracles.ops.matmul import Addmm, Einsum, Matmul, Tensordot

_BY_RANKS = {(2, 2): "mm", (3, 3): "bmm", (2, 1): "mv", (1, 1): "dot"}


@SPELLINGS.of(Matmul, f"operator mm bmm mv dot linear out {MATMUL_IDIOMS}")
def matmul(site: Site, op: Matmul) -> Options:
    a, b = matmul_operands(site, op)
    yield "operator", f"({a} @ {b})"
    if (a.rank, b.rank) in _BY_RANKS and a.shape[:-2] == b.shape[:-2]:
        yield _BY_RANKS[a.rank, b.rank], f"torch.{_BY_RANKS[a.rank, b.rank]}({a}, {b})"
    if b.rank == 2:
        yield "linear", f"torch.nn.functional.linear({a}, {swapped(site, b)})"
    if allows_out(site):
        yield "out", into_out(site, f"torch.matmul({a}, {b})")
    yield from matmul_idioms(site, op)


@SPELLINGS.of(Einsum, "einsum")
def einsum(site: Site, op: Einsum) -> Options:
    # torch widens integers wherever it uses `sum`, which it does for a label that only one operand has.
    labels = labels_of(site, op)
    sums = any(sum(label in term for term in labels.operands) == 1 for label in set(str(labels)) - set(labels.result))
    narrow = f".to(torch.{site.result.dtype})" * (sums and site.result.dtype in INTEGERS)
    yield "einsum", f'torch.einsum("{op.equation}", {listed(site.args)}){narrow}'


@SPELLINGS.of(Tensordot, "tensordot einsum")
def tensordot(site: Site, op: Tensordot) -> Options:
    yield "tensordot", f"torch.tensordot({listed(site.args)}, dims=({list(op.axes_a)}, {list(op.axes_b)}))"
    yield "einsum", f'torch.einsum("{labels_of(site, op)}", {listed(site.args)})'


@SPELLINGS.of(Addmm, "addmm baddbmm addmv linear composed out")
def addmm(site: Site, op: Addmm) -> Options:
    bias, a, b = site.args
    name, number = {1: "addmv", 2: "addmm", 3: "baddbmm"}[b.rank], int if a.dtype in INTEGERS else float
    beta, alpha = (None if factor == 1 else number(factor) for factor in (op.beta, op.alpha))
    call = f"torch.{name}({bias}, {a}, {b}{keywords(beta=beta, alpha=alpha)})"
    yield name, call
    if b.rank == 2 and bias.shape == b.shape[1:] and op.alpha == op.beta == 1:
        yield "linear", f"torch.nn.functional.linear({a}, {swapped(site, b)}, {bias})"
    yield from composed_addmm(site, op)
    if allows_out(site):
        yield "out", into_out(site, call)
