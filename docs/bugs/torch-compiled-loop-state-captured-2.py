import numpy as np
import torch

def f(x, y):
    def body(a, b, c):
        return b
    def body2(carry, lane):
        carry = body(carry, y, lane)
        return (carry.clone(memory_format=torch.contiguous_format), carry.clone())
    return torch._higher_order_ops.scan(body2, y, x)[1]

x = torch.tensor([1.0, 2.0])
y = torch.tensor(1.0)
# raises RuntimeError: scan might be aliasing the input or the output!
got = torch.compile(f, backend="aot_eager", fullgraph=True)(x, y)
np.testing.assert_array_equal(got.numpy(), [1.0, 1.0])
