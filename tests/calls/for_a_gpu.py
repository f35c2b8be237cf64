"""Functions whose verdicts depend on what a GPU does differently."""

import torch
from torch.nn import functional


def matrix(rows, columns):
    return torch.randn(rows, columns)


def with_positions(x):
    return x + torch.arange(x.shape[1], device=x.device)


def with_positions_on_the_cpu(x):
    return x + torch.arange(x.shape[1])


def images(channels):
    return torch.randn(2, channels, 16, 16), torch.randn(channels, channels, 3, 3)


def convolved(x, weight):
    return functional.conv2d(x, weight)


def overlapping(length):
    whole = torch.randn(2 * length + 2)
    return whole[2::2], whole[:-2:2]


def doubled_then_read(later, earlier):
    later *= 2
    return earlier.clone()


def read_then_doubled(later, earlier):
    read = earlier.clone()
    later *= 2
    return read
