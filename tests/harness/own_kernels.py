"""Functions for the tests of `--replace` and `--setup`."""

import os

import numpy as np
import torch


def right(x, dim, index, source):
    return x.index_add(dim, index, source)


def in_place(x, dim, index, source):
    x.index_add_(dim, index, source)


def in_place_twice(x, dim, index, source):
    x.index_add_(dim, index, source, alpha=2)


def subtracts(x, dim, index, source):
    return x.index_add(dim, index, source, alpha=-1)


def through_numpy(x, dim, index, source):
    """It can be neither mapped nor traced, and its result has no derivative."""
    if x.dtype != torch.float32:
        raise NotImplementedError("float32 only")
    out = x.detach().clone()
    out.data_ptr()
    np.add.at(np.moveaxis(out.detach().numpy(), dim, 0), index.numpy(), np.moveaxis(source.detach().numpy(), dim, 0))
    return out


def through_numpy_until_it_aborts(x, dim, index, source):
    return through_numpy(x, dim, index, source) if source.sum() < 10 else os.abort()


class _Doubled(torch.autograd.Function):
    @staticmethod
    def forward(x):
        return x.clone()

    @staticmethod
    def setup_context(ctx, inputs, output):
        pass

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad


def wrong_backward(x, dim, index, source):
    return x.index_add(dim, index, _Doubled.apply(source))


def sums_wider(x, dim, index, source):
    """In forward mode, torch itself leaves the tangent of this copy in the wider dtype."""
    return torch.empty_like(x).copy_(x.double().index_add(dim, index, source.double()))


def declines(*_):
    raise NotImplementedError("not today")


def declines_nan_and_subtracts_the_rest(x, dim, index, source):
    if source.isnan().any():
        raise NotImplementedError("NaN")
    return x.index_add(dim, index, source, alpha=1 if source.sum() < 10 else -1)


def takes_three(x, dim, index):
    return x


def miscalls_a_helper(x, dim, index, source):
    return takes_three(x, dim, index, source)


def aborts(*_):
    os.abort()


def leaves_zeros_unwritten(x, dim, index, source):
    out, values = torch.empty_like(x), x.index_add(dim, index, source)
    out[values != 0] = values[values != 0]
    return out


def adds_in_half(a, b):
    return sum(a[:, k, None] * b[k] for k in range(len(b)))


def adds_in_float32(a, b):
    return adds_in_half(a.float(), b.float()).to(a.dtype)


def override_flip():
    library = torch.library.Library("aten", "IMPL")
    library.impl("flip", lambda x, dims: x.clone(), "CPU")
    return library


def compile_with_a_negating_backend():
    torch.compiler.set_stance(force_backend=lambda graph, _: lambda *inputs: [-each for each in graph(*inputs)])


def fails_to_start():
    raise OSError("no such device")


NOT_A_FUNCTION = 3
