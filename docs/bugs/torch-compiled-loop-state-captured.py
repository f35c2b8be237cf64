import numpy as np
import torch

def f(x):
    def body(a, b, k):
        return a + b
    y = torch.while_loop(lambda position, carry: position < 2, lambda position, carry: (position + 1, body(carry, x, position).contiguous()), (torch.tensor(0, dtype=torch.int64), x))[1]
    return y

x = torch.tensor([1.0, 2.0])
# raises RuntimeError: cond_fn might be aliasing the input or the output!
got = torch.compile(f, backend="aot_eager", fullgraph=True)(x)
np.testing.assert_array_equal(got.numpy(), [3.0, 6.0])
