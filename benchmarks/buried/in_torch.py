"""Bugs of PyTorch's compiler. Each model is `Buried` around one function, and is followed by its maker."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch._higher_order_ops.scan import scan

WIDTH = 32
Made = tuple[Tensor, ...]


class Stem(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.norm, self.mix = nn.Linear(8, WIDTH), nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        h = self.embed(x)
        skip = h
        h = self.norm(h)
        h = self.mix(h)
        h = F.gelu(h)
        h = 0.5 * h
        return skip + h


def rms_norm(h: Tensor) -> Tensor:
    power = h.pow(2).mean(-1, keepdim=True)
    return h * torch.rsqrt(power + 1e-5)


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gated, self.out = nn.Linear(WIDTH, 2 * WIDTH), nn.Linear(WIDTH, 4)

    def forward(self, h: Tensor) -> Tensor:
        h = rms_norm(h)
        value, gate = self.gated(h).chunk(2, dim=-1)
        h = value * F.silu(gate)
        logits = self.out(h)
        return F.log_softmax(logits, dim=-1)


class Buried(nn.Module):
    def __init__(self, middle: Callable[..., Any]) -> None:
        super().__init__()
        self.stem, self.middle, self.head = Stem(), middle, Head()

    def forward(self, x: Tensor, *state: Tensor) -> dict[str, Tensor]:
        h = self.stem(x)
        h = self.middle(h, *state)
        h, extra = h if isinstance(h, tuple) else (h, None)
        scores = self.head(h)
        return {"scores": scores} if extra is None else {"scores": scores, "extra": extra}


def inputs(batch: int, tokens: int) -> Made:
    return (torch.randn(batch, tokens, 8),)


def heads_of(h: Tensor) -> Tensor:
    return h.unflatten(-1, (4, -1)).transpose(1, 2)


@Buried
def bucket_totals(h: Tensor, bucket: Tensor) -> Tensor:
    rows = h.flatten(0, 1)
    totals = h.new_zeros(3).index_put((bucket.expand(rows.shape),), rows * 2, accumulate=True)
    return h + totals.tanh().mean()


def bucket_totals_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randint(3, (batch * tokens, 1))


@Buried
def ignored_bias(h: Tensor, scratch: Tensor, down: Tensor) -> Tensor:
    pooled = h.mean((0, 1))[None, :4]
    return h + torch.addmm(scratch, pooled, down, beta=0.0).sum()


def ignored_bias_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.full((2,), torch.nan), torch.randn(4, 2)


@Buried
def two_counters(h: Tensor, written: Tensor, read: Tensor) -> Tensor:
    written.add_(1)
    return h + read * 2


def two_counters_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randn(WIDTH), torch.randn(WIDTH)


@Buried
def window_row(h: Tensor, whole: Tensor, window: Tensor) -> Made:
    whole.mul_(0.5)
    return h + whole.mean(0), window[1]


def window_row_inputs(batch: int, tokens: int) -> Made:
    whole = torch.randn(6, WIDTH)
    return *inputs(batch, tokens), whole, whole[2:]


@Buried
def expert_sums(h: Tensor, expert: Tensor) -> Tensor:
    sums = h.new_zeros(1, WIDTH).expand(4, WIDTH).index_add(0, expert, h[0])
    return h + sums[expert]


def expert_sums_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randint(4, (tokens,))


@Buried
def integer_product(h: Tensor, codes: Tensor, table: Tensor) -> Tensor:
    product = torch.bmm(codes, table)
    return h + product.float().mean(-1, keepdim=True) / 64


def integer_product_inputs(batch: int, tokens: int) -> Made:
    codes, table = (torch.randint(-100, 100, shape, dtype=torch.int8) for shape in ((batch, 1, 3), (batch, 3, 2)))
    return *inputs(batch, tokens), codes, table


@Buried
def patched_state(h: Tensor, state: Tensor) -> Made:
    fresh = torch.slice_scatter(state, h.detach()[0, 0, :2], 0, 1, 3)
    state.copy_(fresh)
    return h, fresh


def state_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randn(WIDTH)


@Buried
def delay_line(h: Tensor, state: Tensor) -> Tensor:
    state[1:] = state[:-1].clone()
    return h.flip(1)


@Buried
def copied_then_decayed(h: Tensor, saved: Tensor, live: Tensor) -> Tensor:
    saved[0:, :] = live[0:, :]
    live.mul_(0.9)
    return h + live.mean(0)


def copied_then_decayed_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.zeros(3, WIDTH), torch.randn(3, WIDTH)


@Buried
def sensitivities(h: Tensor, gains: Tensor) -> Tensor:
    slopes = torch.vmap(torch.func.jacfwd(lambda gain, row: gain.view(1) * row))(gains, h[:, 0])
    return h + slopes[:, None]


def sensitivities_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randn(batch)


@Buried
def tiled_window(h: Tensor, gain: Tensor) -> Tensor:
    tiled = gain.repeat(4, 2)
    window = tiled[:, ::2].as_strided((4, 2), (2, 1))
    return h + window.flatten().repeat(4)


def tiled_window_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randn(1, 1)


@Buried
def column_attention(h: Tensor) -> Tensor:
    q, k, v = heads_of(h), heads_of(h.sin()), heads_of(h.cos())
    weights = torch.softmax((q @ k.transpose(-2, -1)) / 2.0, dim=-2)
    return h + (weights @ v).transpose(1, 2).flatten(2)


@Buried
def tempered_attention(h: Tensor, temperature: Tensor, bias: Tensor) -> Tensor:
    q, k, v = heads_of(h), heads_of(h.sin()), heads_of(h.cos())
    weights = torch.softmax(q @ k.transpose(-2, -1) / temperature + bias, dim=-1)
    return h + (weights @ v).transpose(1, 2).flatten(2)


def tempered_attention_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.tensor(2.0), torch.randn(1, 1, tokens, tokens)


@Buried
def first_padding(h: Tensor, is_padding: Tensor) -> Tensor:
    lengths = torch.stack([is_padding.max(1).indices, (~is_padding).min(1).indices]).sum(0)
    return h + lengths[:, None, None] / 40


def first_padding_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.arange(40) >= torch.randint(1, 40, (batch, 1))


@Buried
def two_scans(h: Tensor, first: Tensor, second: Tensor) -> Tensor:
    steps = h.transpose(0, 1).contiguous()
    for w in (first, second):

        def cell(state: Tensor, step: Tensor, w: Tensor = w) -> Made:
            state = state + 0.1 * (step * w[0] - torch.sin(state + w[1]) * w[2])
            return state.clone(), state.clone()

        steps = scan(cell, torch.zeros(len(h), WIDTH), steps)[1]
    return steps.transpose(0, 1)


def two_scans_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randn(3, WIDTH), torch.randn(3, WIDTH)


@Buried
def counted_positions(h: Tensor, table: Tensor) -> Tensor:
    positions = torch.ones(len(h), 4, dtype=torch.bool).cumsum(1, dtype=table.dtype)
    return h + (positions @ table)[:, None]


def counted_positions_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randn(4, WIDTH)


@Buried
def mirrored_grid(h: Tensor, grid: Tensor) -> Made:
    return h, (grid * 2).flatten().repeat_interleave(2).flip(0)


def mirrored_grid_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randn(tokens, tokens)


@Buried
def symmetrised(h: Tensor, filters: Tensor) -> Tensor:
    torch._foreach_add_([filters], [filters.flip(0)])
    return h.flip(1)


def symmetrised_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randn(4, 8)


@Buried
def ticking_clock(h: Tensor, clock: Tensor) -> Tensor:
    h = h * (clock[1:] * 2).sin()
    clock.add_(1)
    return h


def ticking_clock_inputs(batch: int, tokens: int) -> Made:
    return torch.randn(batch, tokens, 8, requires_grad=True), torch.randn(WIDTH + 1)


@Buried
def span_mask(h: Tensor, span: Tensor) -> Tensor:
    mask = torch.zeros(1, WIDTH, WIDTH)
    start, stop = span[0], span[1]
    mask[:, start:stop, start:stop] = 1
    return h + h @ mask


def span_mask_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randint(WIDTH, (2,)).sort().values


@Buried
def padded_products(h: Tensor, image: Tensor) -> Made:
    features, more = image * (1 + image.erf()), image.shape[2] - image.shape[1]
    left = F.pad(features, (0, 0, 0, 0, 0, more), value=1.0)
    return h, left @ F.pad(features.permute(3, 2, 1, 0), (0, 0, 0, more), value=1.0)


def padded_products_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randn(1, 66, 66, 8).permute(0, 3, 1, 2)


@torch.library.custom_op("buried::reorder", mutates_args=("out",))
def reorder(rows: Tensor, order: Tensor, out: Tensor) -> None:
    for place, source in enumerate(order.tolist()):
        out[place] = rows[source]


@Buried
def reordered_beams(h: Tensor, cache: Tensor, order: Tensor) -> Tensor:
    reorder(cache.clone(), order, cache)
    return h + cache[:, None] * 2


def reordered_beams_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randn(batch, WIDTH), torch.randperm(batch)


@Buried
def looped_scatter(h: Tensor, table: Tensor, index: Tensor) -> Tensor:
    def step(count: Tensor, state: Tensor) -> Made:
        return count + 1, state.clone().scatter(0, index, table)

    return h + torch.while_loop(lambda count, _: count < 2, step, (torch.tensor(0), table))[1].mean(0)


def looped_scatter_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randn(4, WIDTH), torch.randperm(4)[:, None]


@Buried
def wide_bias(h: Tensor, bias: Tensor) -> Tensor:
    """Eager mode refuses it, as it should."""
    return h + torch.addmm(bias, h[0, :1, :3], h[0, :1, 3:6].T).mean()


def wide_bias_inputs(batch: int, tokens: int) -> Made:
    return *inputs(batch, tokens), torch.randn(5, 1)
