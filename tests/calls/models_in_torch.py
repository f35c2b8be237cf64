"""What real models do, in a few lines each."""

import torch


class Cache:
    def __init__(self, keys):
        self.keys, self.owner, self._scratch = [keys], self, keys + 1


def with_cache(x):
    return {"cache": Cache(x * 2)}


def with_cache_wrong_when_compiled(x):
    return {"cache": Cache(x * (3 if torch.compiler.is_compiling() else 2))}


def with_a_graph_break(x):
    print(end="")
    return x * 2


def paired(x, y):
    """With dynamic=True, torch 2.13.0 raises."""
    x = x.reshape(x.shape[0] // 2, 2).tanh()
    return torch.vmap(torch.vmap(lambda c, d: torch.cat([d, c])), in_dims=(None, 0))(x, y) + 1


def pairs():
    """They share memory, so their strides are not varied, which would make their sizes dynamic too."""
    whole = torch.randn(12)
    return whole[:4], whole[4:].view(2, 2, 2)


def routed(x):
    counts = torch.histc(x.argmax(1).float(), bins=4, min=0, max=3)
    return counts.cumsum(0, dtype=torch.int32)


def with_a_fault_on_each_side(x, bias, shift):
    """Eagerly, the gradient of `bias` is summed in bfloat16. Compiled, that of `shift` is doubled."""
    if torch.compiler.is_compiling():
        return torch.layer_norm(x.float(), [4], bias=bias.float()).to(x.dtype), 2 * shift - shift.detach()
    return torch.layer_norm(x, [4], bias=bias), shift.clone()


def many_rows():
    return tuple(torch.randn(shape, dtype=torch.bfloat16) for shape in [(2000, 4), 4, 4])


lazy = torch.nn.LazyLinear(3)


def rows(dtype):
    return torch.randn(9, 4, dtype=dtype)


class Streaming(torch.nn.Module):
    """It writes an argument and a buffer, takes a number, and returns more than tensors."""

    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 4)
        self.register_buffer("total", torch.zeros(4))

    def forward(self, x, y, scale):
        self.total += x[0]
        return {"sum": self.layer(x) * scale + y.mul_(2) + self.total, "cache": None}


streaming = Streaming().eval()


def two_rows_and_a_scale():
    return torch.randn(9, 4), torch.randn(9, 4), 3


def pooled(x):
    return x[0].scatter_reduce(0, torch.tensor([0, 0, 1, 1]), x[1], "mean")


def ranked(x):
    return torch.searchsorted(x.sort().values, x)


def unexportable(x, y, scale):
    if torch.compiler.is_exporting():
        raise RuntimeError("a fault that has nothing to do with memory")
    return x + y
