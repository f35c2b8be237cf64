import numpy as np
import torch

def f(m, x, y):
    def body(a, b, c):
        return a.index_put((b,), c)
    return torch.vmap(body, in_dims=(0, None, None))(y, m, x)

m = torch.tensor([True, True])
x = torch.tensor(1.0)
y = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
# raises InternalTorchDynamoError: PendingUnbackedSymbolNotFound: Pending unbacked symbols {u0} not in returned output…
got = torch.compile(f, backend="aot_eager", fullgraph=True)(m, x, y)
np.testing.assert_array_equal(got.numpy(), [[1.0, 1.0], [1.0, 1.0]])
