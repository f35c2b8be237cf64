import torch

i = torch.zeros((0, 1), dtype=torch.int64)
x = torch.zeros((0, 2, 5))
# raises RuntimeError: Function IndexCopyBackward0 returned an invalid gradient at index 0 - got [2, 0] but expected s…
def body(a, b):
    def body2(c, d):
        return c.index_copy(1, d, c[:, 2:-2])
    return torch.func.grad(lambda lane: body2(lane, b).sum())(a)
got = torch.vmap(body)(x, i)
assert got.shape == (0, 2, 5), got.shape
