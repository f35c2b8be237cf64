import torch

def f(x, y, i):
    v1 = torch.empty((2, 2, 1), dtype=torch.float32)
    torch.scatter(x, 2, i, y, out=v1)
    return v1

compiled2 = torch.compile(f, backend="aot_eager", fullgraph=True)

buffer1 = torch.tensor([3.0, -2.0, 4.0, -3.0])
x = torch.tensor([[[3.0], [-1.0]], [[2.0], [1.0]]])
y = buffer1.as_strided((2, 2, 2), (0, 2, 1))
i = torch.zeros((2, 2, 2), dtype=torch.int64)
got = compiled2(x, y, i)

x = torch.tensor([[[1.0], [-3.0]], [[0.0], [2.0]]])
y = torch.tensor([[[1.0, -1.0], [0.0, 2.0]], [[3.0, 2.0], [3.0, 4.0]]])
i = torch.zeros((2, 2, 2), dtype=torch.int64)
# raises TorchRuntimeError: Cannot call numel() on tensor with symbolic sizes/strides Exception raised from throw_cann…
got = compiled2(x, y, i)
assert got.shape == (2, 2, 1), got.shape
