"""MLX spellings of vmap and the derivatives."""

from harness.backends.idioms import body_call, body_function
from harness.backends.mlx.table import SPELLINGS, dtype_text
from harness.backends.site import Options, Site, keywords, listed
from harness.backends.spellers.transform import forward_pass
from oracles.ops.glue import Detach
from oracles.ops.transform import Backward, Derivative, Grad, Jacobian, Jvp, Vjp, Vmap

SPELLINGS.of(Backward, "backward")(forward_pass)
SPELLINGS.always(Detach, stop_gradient="mx.stop_gradient({0})")


@SPELLINGS.of(Vmap, "vmap")
def vmap(site: Site, op: Vmap) -> Options:
    axes = keywords(in_axes=op.in_axes if set(op.in_axes) != {0} else None, out_axes=op.out_axis or None)
    yield "vmap", f"mx.vmap({site.body}{axes})({listed(site.args)})"


@SPELLINGS.of(Grad, "grad checkpoint")
def grad(site: Site, op: Grad) -> Options:
    total = f"lambda lane: {body_call(site, op, 'lane')}.sum()"
    yield "grad", f"mx.grad({total})({site.args[0]})"
    if not site.around:  # its backward pass has no rule for vmap or forward mode
        yield "checkpoint", f"mx.grad(mx.checkpoint({total}))({site.args[0]})"


def _product(site: Site, op: Derivative, vector: object) -> str:
    """Of the body's Jacobian and a vector."""
    return f"mx.{'jvp' if op.is_forward else 'vjp'}({body_function(site, op)}, [{site.args[0]}], [{vector}])[1][0]"


@SPELLINGS.of(Vjp, "vjp")
def vjp(site: Site, op: Vjp) -> Options:
    yield "vjp", _product(site, op, site.args[-1])


@SPELLINGS.of(Jvp, "jvp")
def jvp(site: Site, op: Jvp) -> Options:
    yield "jvp", _product(site, op, site.args[-1])


@SPELLINGS.of(Jacobian, "vmap")
def jacobian(site: Site, op: Jacobian) -> Options:
    """MLX has no function for it, so a product is mapped over the unit vectors."""
    assert site.returned
    seed = site.args[0].type if op.is_forward else site.returned
    units = f"mx.eye({seed.size}, dtype={dtype_text(seed.dtype)}).reshape({listed([-1, *seed.shape])})"
    mapped = f"mx.vmap(lambda unit: {_product(site, op, 'unit')}{keywords(out_axes=-1 if op.is_forward else None)})"
    yield "vmap", f"{mapped}({units}).reshape({site.result.shape})"
