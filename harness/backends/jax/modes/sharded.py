"""`jax:cpu:sharded`: `jit` over a mesh of virtual devices."""

import math

from harness.backends.idioms import matmul_operands
from harness.backends.jax.modes.jit import Jit
from harness.backends.mode import Effort
from harness.backends.site import Operand, Options, Site, Spellings, keywords, listed
from oracles.case import MESHES, Case, Settings
from oracles.dtypes import INEXACT
from oracles.ops.gather import Take
from oracles.ops.glue import Reduce, Shard
from oracles.ops.matmul import Matmul
from oracles.ops.transform import Vmap
from oracles.ops.update import Segment
from oracles.program import walk
from oracles.tensor_type import Shape

_SPEC_IMPORT = "from jax.sharding import PartitionSpec as P"
_MESH_AXES = ("a", "b")
# Beside `shard`, these are the steps that people write for each device by hand, with `shard_map`.
_SPELLINGS = Spellings()


def _mesh_line(mesh: Shape) -> str:
    devices = f"jax.devices()[:{math.prod(mesh)}]"
    arranged = devices if len(mesh) == 1 else f"np.reshape({devices}, {mesh})"
    return f"mesh = jax.sharding.Mesh({arranged}, {_MESH_AXES[: len(mesh)]})".replace("'", '"')


@_SPELLINGS.of(Shard)
def shard(site: Site, op: Shard) -> Options:
    (x,), placements = site.args, op.placements(site.mesh)
    by_axis = [
        tuple(name for name, (own, _) in zip(_MESH_AXES, placements, strict=False) if own == axis)
        for axis in range(x.rank)
    ]
    spec = listed(repr(names if len(names) > 1 else next(iter(names), None)) for names in by_axis)
    sharding = f"jax.NamedSharding(mesh, P({spec}))"
    yield "shard", f"lax.with_sharding_constraint({x}, {sharding})"


def _along(axis: int | None) -> str:
    """Split over the first axis of the mesh, or not at all."""
    return "P()" if axis is None else f"P({listed([*['None'] * axis, repr(_MESH_AXES[0])])})"


def _divides(site: Site, length: int) -> bool:
    return length > 0 and length % site.mesh[0] == 0 and not site.data.resized


def _mapped(function: str, args: list[Operand], axes: list[int | None], out: int | None, checked: bool = True) -> str:
    specs = f"in_specs=({listed(map(_along, axes))},), out_specs={_along(out)}"
    return f"jax.shard_map({function}, mesh=mesh, {specs}{keywords(check_vma=checked and None)})({listed(args)})"


def _part(site: Site, x: Operand, name: str, axis: int) -> Operand:
    """What one device has of `x`."""
    return x.derived(name, (*x.shape[:axis], x.shape[axis] // site.mesh[0], *x.shape[axis + 1 :]))


@_SPELLINGS.of(Vmap, "shard_map")
def lanes_over_devices(site: Site, op: Vmap) -> Options:
    yield from site.usual_options()
    nests = any(step.spelling.get("jax") in _SPELLINGS.names.get(step.op, ()) for step, _ in walk(op.body.steps))
    if _divides(site, site.result.shape[op.out_axis]) and not site.around and not nests:  # an axis is mapped only once
        axes = [axis and axis % arg.rank for axis, arg in zip(op.in_axes, site.args, strict=True)]
        out = op.out_axis % site.result.rank
        # The check would ask a loop in the body to say which of its states vary between devices.
        yield "shard_map", _mapped(f"jax.vmap({site.body}, {tuple(axes)}, {out})", site.args, axes, out, checked=False)


@_SPELLINGS.of(Matmul, "psum psum_scatter")
def product_of_parts(site: Site, op: Matmul) -> Options:
    yield from site.usual_options()
    a, b = matmul_operands(site, op)
    axes: list[int | None] = [a.rank - 1, max(b.rank - 2, 0)]
    if _divides(site, a.shape[-1]):
        yield "psum", _mapped('lambda lane, carry: lax.psum(lane @ carry, "a")', [a, b], axes, None)
        if site.result.rank and _divides(site, site.result.shape[0]):
            yield (
                "psum_scatter",
                _mapped('lambda lane, carry: lax.psum_scatter(lane @ carry, "a", tiled=True)', [a, b], axes, 0),
            )


@_SPELLINGS.of(Reduce, "collective")
def reduction_of_parts(site: Site, op: Reduce) -> Options:
    yield from site.usual_options()
    (x,) = site.args
    axis = next(iter(op.reduced(x.rank)), None)
    # pmax and pmin have no derivative, and promise nothing of NaN.
    if axis is not None and _divides(site, x.shape[axis]) and (op.fn in ("sum", "mean") or x.dtype not in INEXACT):
        own = site.expression(op, _part(site, x, "lane", axis))
        yield "collective", _mapped(f'lambda lane: lax.p{op.fn}({own}, "a")', [x], [axis], None)


@_SPELLINGS.of(Take, "all_gather")
def rows_from_all_devices(site: Site, op: Take) -> Options:
    yield from site.usual_options()
    x, index = site.args
    if op.axis is None or op.batch_dims or not index.rank:
        return
    axis = op.axis % x.rank
    if _divides(site, x.shape[axis]) and _divides(site, index.shape[0]):
        whole = x.derived(f'lax.all_gather(carry, "a", axis={axis}, tiled=True)')
        own = site.expression(op, whole, _part(site, index, "lane", 0))
        yield "all_gather", _mapped(f"lambda carry, lane: {own}", [x, index], [axis, 0], axis)


@_SPELLINGS.of(Segment, "psum")
def segments_of_parts(site: Site, op: Segment) -> Options:
    yield from site.usual_options()
    data, ids = site.args
    if op.combine == "add" and _divides(site, ids.size):
        own = site.expression(op, _part(site, data, "carry", 0), _part(site, ids, "lane", 0))
        yield "psum", _mapped(f'lambda carry, lane: lax.psum({own}, "a")', [data, ids], [0, 0], None)


class Sharded(Jit):
    builds_on = "jit"
    sharded = optional = True
    quick_for_kernels = False
    devices = ("cpu",)
    releases = ">=0.7"
    effort = Effort(share=1.2, keep=0.4, pack=5, quick=0.7, reduce_seconds=60.0, operations=7, leaves_out=("misuse",))
    spellings = _SPELLINGS
    reserved = frozenset(("mesh", "P"))

    def environment(self, settings: Settings) -> dict[str, str]:
        return super().environment(settings) | {"JAX_NUM_CPU_DEVICES": str(max(map(math.prod, MESHES)))}

    def prelude(self, settings: Settings) -> str:
        return f"{_SPEC_IMPORT}\n{_mesh_line(settings.mesh)}\n"

    def script_opening(self, case: Case, bare: bool) -> tuple[list[str], list[str]]:
        mesh = case.settings.mesh
        return [_SPEC_IMPORT], [f'jax.config.update("jax_num_cpu_devices", {math.prod(mesh)})', _mesh_line(mesh)]
