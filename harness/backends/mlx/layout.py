"""MLX spellings of padding, diagonals and strides."""

import math

from harness.backends.mlx.table import SPELLINGS, standard
from harness.backends.site import Options, Site, keywords
from oracles.ops import layout


@SPELLINGS.of(layout.Pad, "pad concat")
def pad(site: Site, op: layout.Pad) -> Options:
    (x,) = site.args
    widths = [(op.before, op.after) if axis == op.axis % x.rank else (0, 0) for axis in range(x.rank)]
    if op.mode == "constant" or not (op.before or op.after):
        yield "pad", f"mx.pad({x}, {widths}{keywords(constant_values=op.value or None)})"
    elif op.mode != "wrap":
        yield "pad", f'mx.pad({x}, {widths}, "{op.mode}")'
    yield from standard(site)


SPELLINGS.always(layout.Diagonal, diagonal="mx.diagonal({0}, {op.offset}, {op.axes[0]}, {op.axes[1]})")


@SPELLINGS.of(layout.Strided, "as_strided take")
def strided(site: Site, op: layout.Strided) -> Options:
    if not site.batching:  # it has no rule for vmap
        yield (
            "as_strided",
            f"mx.as_strided({site.args[0]}, {op.shape}, {op.strides}{keywords(offset=op.offset or None)})",
        )
    yield from standard(site)


@SPELLINGS.of(layout.Unfold, "as_strided take")
def unfold(site: Site, op: layout.Unfold) -> Options:
    (x,), axis = site.args, op.axis % site.args[0].rank
    if not site.batching:
        strides = [math.prod(x.shape[later + 1 :]) for later in range(x.rank)]
        windows = (*strides[:axis], strides[axis] * op.step, *strides[axis + 1 :], strides[axis])
        yield "as_strided", f"mx.as_strided({x}, {site.result.shape}, {windows})"
    yield from standard(site)
