import torch

def f(x):
    return torch.nn.functional.dropout(x, training=False)

x = torch.tensor(1.0)
got = torch.compile(f, backend="aot_eager", fullgraph=True)(x)
assert got.untyped_storage().data_ptr() == x.untyped_storage().data_ptr(), "got must share memory with x"
