import numpy as np
import torch

torch.set_num_threads(1)

def with_backward(forward):
    def run(x, y, i):
        y = y.detach().requires_grad_()
        results = forward(x, y, i)
        gradients = torch.autograd.grad([results[0].sum().requires_grad_()], [y], materialize_grads=True)
        [results[0]] = gradients
        return results
    return run
def f(x, y, i):
    v1 = x[i]
    def body(a, b):
        v3 = a * b
        return v3
    v2 = body(y, v1)
    x[...] += 0.25
    return [v2]

x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
y = torch.tensor(1.0)
i = torch.tensor([0, 1], dtype=torch.int32)
[got] = with_backward(torch.compile(f, fullgraph=True))(x, y, i)
np.testing.assert_array_equal(got.numpy(force=True), 10.0)  # got 11.
