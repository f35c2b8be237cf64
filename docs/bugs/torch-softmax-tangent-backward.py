import numpy as np
import torch

x = torch.tensor([1.0, 2.0])
t = torch.tensor([1.0, 0.0])
# raises RuntimeError: one of the variables needed for gradient computation has been modified by an inplace operation:…
def body(a, u):
    def body2(b):
        return torch.softmax(b, -1)
    with torch.autograd.forward_ad.dual_level():
        d_dual = torch.autograd.forward_ad.unpack_dual(body2(torch.autograd.forward_ad.make_dual(a.contiguous(), u.contiguous())))
    return torch.zeros_like(d_dual[0]) if d_dual[1] is None else d_dual[1]
y_leaf = x.detach().requires_grad_()
y_result = body(y_leaf, t)
got = torch.autograd.grad(y_result.sum(), y_leaf, materialize_grads=True)[0] if y_result.requires_grad else torch.zeros_like(y_leaf)
np.testing.assert_allclose(got.numpy(), [0.0, 0.0], rtol=0, atol=3.3e-06)
