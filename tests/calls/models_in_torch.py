"""What real models do, in a few lines each."""

import torch


class Cache:
    def __init__(self, keys):
        self.keys, self.owner, self._scratch = [keys], self, keys + 1


def with_cache(x):
    return {"cache": Cache(x * 2)}


def with_cache_wrong_when_compiled(x):
    return {"cache": Cache(x * (3 if torch.compiler.is_compiling() else 2))}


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
