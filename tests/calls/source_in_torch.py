"""Functions of PyTorch, written in the ways that a recording must follow."""

import functools

import torch
import torch.nn.functional as F
from torch import nn


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return 2 * x

    @staticmethod
    def backward(context, gradient):
        return 2 * gradient


class Scaled(nn.Linear):
    def __init__(self):
        super().__init__(4, 4)
        self.__scale = 0.5
        self.register_buffer("calls", torch.zeros(1))

    def forward(self, x, *, shift=0):
        with torch.no_grad():
            self.calls += 1
        return super().forward(x) * self.__scale + shift


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList([Scaled(), nn.Sequential(nn.Tanh(), nn.LayerNorm(4))])
        self.layers[1].register_forward_hook(lambda module, given, result: -result)

    def forward(self, x):
        h = functools.partial(self.layers[0], shift=-1)(x)
        first, *others = self.layers[1](h)
        peak, _ = h.max(dim=-1)
        h = Doubled.apply(h).clone()
        h[1:, ::2] += sum(F.relu(row)[:2] for row in others)
        return {"h": h.view(x.shape[0] * 2, 2), "parts": [first, torch.vmap(lambda row: row * peak[0])(h)]}


model = Model()


def inputs(rows):
    return torch.randn(rows + 2, 4)


def two_views(whole, window):
    h = torch.tanh(whole.sum(0))
    whole.mul_(0.5)
    return h * 2, window[1]


def overlapping(rows):
    whole = torch.randn(rows + 4, 3)
    return whole, whole[2:]


def regrouped(x):
    return x.view(x.shape[0] * 2, 2).sin()
