import numpy as np
import torch

def with_backward(forward):
    def run(x, y, z):
        y = y.detach().requires_grad_()
        results = forward(x, y, z)
        gradients = torch.autograd.grad([results[0].sum().requires_grad_()], [y], materialize_grads=True)
        [results[0]] = gradients
        return results
    return run
def f(x, y, z):
    v1 = torch.sin(x)
    def body(a, b):
        return a * b
    v2 = body(y, v1)
    x[...] += z
    return [v2]

x = torch.tensor(1.0)
y = torch.tensor(1.0)
z = torch.tensor(1.0)
[got] = with_backward(torch.compile(f, backend="aot_eager", fullgraph=True))(x, y, z)
np.testing.assert_allclose(got.numpy(), 0.8414709848, rtol=0, atol=6.6e-07)  # got 0.9092974
