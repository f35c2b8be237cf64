"""Functions, references and makers for the tests of `check`."""

import numpy as np
import torch
from torch.nn import functional


def matrix(rows, columns, dtype):
    return torch.randn(rows, columns, dtype=dtype)


def pair(rows, inner, dtype):
    return torch.randn(rows, inner, dtype=dtype), torch.randn(inner, 3, dtype=dtype)


def arrays(rows, inner):
    return np.random.randn(rows, inner), np.random.randn(inner, 3)


def product(a, b):
    return a @ b


def product_in_halves(a, b):
    half = len(b) // 2
    return (a[:, half:].double() @ b[half:].double() + (a[:, :half] @ b[:half]).double()).to(a.dtype)


def product_without_last_term(a, b):
    return torch.matmul(a[:, :-1], b[:-1])


def product_in_numpy(a, b):
    return np.einsum("ij,jk", a, b)


def flipped(x):
    return x.flip(0)


def flipped_nearly(x):
    return torch.nextafter(x.flip(0), x.new_ones(()))


def total(x):
    return x.abs().sum(1)


def total_one_by_one(x):
    return sum(x.abs().unbind(1))


def quantised(x):
    return (x / 0.03).round().to(torch.int32)


def quantised_by_a_product(x):
    return (x.float() * (1 / 0.03)).round().to(torch.int32)


def gelu(x):
    return functional.gelu(4 * x)


def gelu_by_erf(x):
    return 2 * x * (1 + torch.erf(4 * x / 2**0.5))


def only_noise(x):
    return (x + 1000) - 1000 - x


def only_noise_again(x):
    return only_noise(x)


def dropped_out(x):
    return functional.dropout(x.flip(0))


def flipped_if_contiguous(x):
    assert x.is_contiguous()
    return x.flip(0)


def flipped_on_a_gpu(x):
    assert x.is_cuda
    return x.flip(0)


def broken(x):
    raise ValueError("my own mistake")


def broken_maker(rows):
    return torch.randn(rows) / undefined  # noqa: F821


def odd_sizes(rows, dtype, columns=range(8, 64, 8), side=("left", "right")):
    if rows % 2 == 0:
        raise NotImplementedError
    return {"x": torch.randn(rows, columns, dtype=dtype)}


def fresh_data(rows, columns):
    return torch.from_numpy(np.random.default_rng().standard_normal((rows, columns)))


def flipped_by_indices(x):
    return x[torch.arange(len(x) - 1, -1, -1)]


class _Square(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(context, given):
        return (2 * context.saved_tensors[0].flatten() * given.view(-1)).view(given.shape)


def square_with_a_view(x):
    return _Square.apply(x)


def square(x):
    return x * x


def shared_pool(rows):
    pool = torch.randn(2, rows, 4)
    return pool[1], pool[1, 0]


def doubled_then_read(layer, first_row):
    layer *= 2
    return first_row + 0


def read_then_doubled(layer, first_row):
    before = first_row + 0
    layer *= 2
    return before


def uncompiled(x):
    return torch.compiler.disable(torch.sin)(x)


layers = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4), torch.nn.GELU())


def features(rows, dtype):
    return torch.randn(rows + 2, 4, dtype=dtype)


def total_through_torch(x):
    """The operator that it calls is made to misread a far tensor, as a library with 32-bit offsets would."""
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("abs", lambda y: (y * y).sqrt() + (y.stride(0) > 2**20), "CPU")
        return total(x)


def marked(rows):
    return torch.randn(rows, 3, requires_grad=True)


def square_detached(x):
    return square(x.detach())


def square_unless_trained(x):
    return x[len(x)] if x.requires_grad else square(x)


def bytes_(rows):
    return torch.randint(-127, 128, (rows,), dtype=torch.int8)


def dequantised(q):
    return torch.div(q, 127)


def dequantised_by_a_product(q):
    return torch.mul(q, 1 / 127)


def cached(rows):
    return {"cache": {"keys": torch.randn(rows, 2)}, "offset": (torch.randn(1, 2), torch.randn(2, 2)), "seed": 1}


def appended(cache, offset, seed):
    cache["keys"] = torch.cat([cache["keys"], *offset])


def appended_if_dense(cache, offset, seed):
    cache["keys"] = torch.cat([cache["keys"], offset[0], offset[1].as_strided((2, 2), (2, 1))])


class Gain(torch.nn.Module):
    def __init__(self, factor):
        super().__init__()
        self.weight, self.factor = torch.nn.Parameter(torch.ones(3)), factor

    def forward(self, x):
        return x * (self.factor * self.weight - (self.factor - 1) * self.weight.detach())


gain, gain_again, gain_with_a_wrong_gradient = Gain(1), Gain(1), Gain(3)


def scattered(count, dtype):
    return torch.randn(count, 64, dtype=dtype), torch.randint(2, (count,))


def added_in_places(rows, places):
    return torch.zeros(2, 64).index_add(0, places, rows.float()).to(rows.dtype)


def added_as_atomics_do(rows, places):
    return torch.stack([sum(rows[places == place], rows.new_zeros(64)) for place in (0, 1)])


def flipped_losing_its_device(x):
    """As after a bad address on a GPU: it raises, and so does every later transfer."""
    if not x.is_contiguous():
        torch.tensor = None
        raise RuntimeError("an illegal instruction was encountered")
    return x.flip(0)


def named_like_helpers():
    names = ("x", "types", "mmap", "ctypes", "ctypes_", "fenced", "max", "got")
    return {name: torch.randn(2, 3) for name in names}


def sum_of_all(**tensors):
    return sum(tensors.values())


def sum_of_some(**tensors):
    return sum_of_all(**tensors) - tensors["types"]
