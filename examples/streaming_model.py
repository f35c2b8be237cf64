"""A model that torch 2.13 compiles wrongly.

tensorparity check examples/streaming_model.py:model --inputs examples/streaming_model.py:inputs
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTH, REMEMBERED = 16, 8


class Memory(nn.Module):
    """Adds what the last few calls have seen."""

    history: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("history", torch.randn(REMEMBERED, WIDTH))

    def forward(self, h: Tensor) -> Tensor:
        past = self.history.mean(0)
        self.history[1:] = self.history[:-1].clone()
        return h + past


class Streaming(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolution, self.norm = nn.Conv1d(4, WIDTH, 3, padding=1), nn.LayerNorm(WIDTH)
        self.memory, self.out = Memory(), nn.Linear(WIDTH, 10)

    def forward(self, sound: Tensor) -> Tensor:
        h = F.gelu(self.convolution(sound)).transpose(1, 2)
        h = self.norm(self.memory(h))
        return F.log_softmax(self.out(h), dim=-1)


model = Streaming()


def inputs(batch: int, length: int) -> Tensor:
    return torch.randn(batch, 4, length)
