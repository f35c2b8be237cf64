"""A small transformer of torch's own layers, and a fault to plant in one of inductor's lowerings with `--setup`."""

import torch
from torch import Tensor, nn

VOCABULARY, WIDTH, LONGEST = 50, 32, 64


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words, self.places = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(LONGEST, WIDTH)
        layer = nn.TransformerEncoderLayer(WIDTH, 4, 2 * WIDTH, 0.0, "gelu", batch_first=True, norm_first=True)
        self.layers = nn.TransformerEncoder(layer, 2, nn.LayerNorm(WIDTH), enable_nested_tensor=False)
        self.out = nn.Linear(WIDTH, VOCABULARY)

    def forward(self, tokens: Tensor) -> Tensor:
        length = tokens.shape[1]
        h = self.words(tokens) + self.places(torch.arange(length, device=tokens.device))
        h = self.layers(h, nn.Transformer.generate_square_subsequent_mask(length, h.device), is_causal=True)
        return self.out(h)


transformer = Transformer()


def inputs(batch: int, length: int = range(1, LONGEST + 1)) -> Tensor:  # type: ignore[assignment]
    return torch.randint(VOCABULARY, (batch, length))


def plant() -> None:
    """erf, into which GELU is decomposed, becomes tanh."""
    from torch._inductor.lowering import lowerings

    lowerings[torch.ops.aten.erf.default] = lowerings[torch.ops.aten.tanh.default]
    torch.compiler.config.cache_key_tag += "a planted fault"
