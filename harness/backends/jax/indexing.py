"""Indices, keys and out-of-range modes as JAX takes them."""

from harness.backends.idioms import coordinate_items, subscript
from harness.backends.site import Operand, Site, listed
from oracles.listing import key_text
from oracles.ops.addressing import Addressed, Indexed, IndexTuples, Keyed, WholeSlices, Windowed

AT_MODES = "at promise_in_bounds clip fill drop"


def modes(op: Addressed) -> dict[str, str | None]:
    """Each spelling of `.at[]` that has the meaning of `op`, with its mode."""
    bounds = op.bounds if isinstance(op, Indexed) else "inside"
    if bounds in ("clip", "drop"):
        return {"clip": '"clip"'} if bounds == "clip" else {"fill": '"fill"', "drop": '"drop"'}
    return {"at": None} | {name: f'"{name}"' for name in AT_MODES.split()[1:]}


def _mask_text(site: Site, mask: Operand) -> str:
    """A traced mask has no count, so it is written as a NumPy constant or as a `nonzero` of known size."""
    if mask.constant and mask.size:
        return f"np.array({mask.constant.array().tolist()})"
    if site.mode.compiled or site.around:
        return listed(f"jnp.nonzero({mask}, size={mask.trues})[{axis}]" for axis in range(mask.rank))
    return mask.text


def window_start(site: Site, op: Windowed) -> str:
    x, start = site.args[:2]
    length, wide = x.shape[op.axis], f'{start}.astype("int64")'
    return f"jnp.clip(jnp.where({wide} < 0, {wide} + {length}, {wide}), 0, {length - op.size})"


def as_subscript(site: Site, op: Addressed, indices: list[Operand]) -> str | None:
    """The region as the text in `x[...]`, where it can be written so."""
    x = site.args[0]
    if isinstance(op, Keyed):
        return key_text(op.key, [_mask_text(site, i) if i.dtype == "bool" else i.text for i in indices])
    if isinstance(op, Windowed):
        return subscript(op.axis % x.rank, f"{window_start(site, op)} + jnp.arange({op.size})")
    # `.at[]` has a mode for every kind of bounds, so an index is written as it is.
    items = coordinate_items(op, x, indices[0], "jnp.arange({})".format, lambda index, _: index.text)
    return listed(items) if items else None


def lax_addressing(site: Site, op: WholeSlices | IndexTuples) -> tuple[str, tuple[int, ...], tuple[int, ...]] | None:
    """For `lax.gather` and `lax.scatter`: index vectors, the axes that they index, and the region's window axes."""
    x, index = site.args[:2]
    if isinstance(op, IndexTuples) and not index.shape[-1]:
        lead = index.rank - 1
        return None if op.batch_dims else (index.text, (), tuple(range(lead, lead + x.rank)))
    # These primitives never wrap, and need every indexed axis to have an element.
    if op.bounds != "inside" or op.batch_dims or not x.size:
        return None
    if isinstance(op, IndexTuples):
        lead, depth = index.rank - 1, index.shape[-1]
        return index.text, tuple(range(depth)), tuple(range(lead, lead + x.rank - depth))
    if op.axis is None:
        return None
    axis = op.axis % x.rank
    return f"{index}[..., None]", (axis,), (*range(axis), *range(axis + index.rank, x.rank - 1 + index.rank))
