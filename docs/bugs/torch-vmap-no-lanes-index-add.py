import torch

x = torch.zeros((0, 2))
i = torch.zeros((0,), dtype=torch.int64)
# raises RuntimeError: stack expects a non-empty TensorList
def body(a, b):
    def body2(c, d):
        return torch.index_select(c, 0, d.flatten()).reshape(())
    return torch.func.grad(lambda lane: body2(lane, b).sum())(a)
got = torch.vmap(body)(x, i)
assert got.shape == (0, 2), got.shape
