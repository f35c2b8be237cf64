import numpy as np
import torch

@torch.library.custom_op("case::assign_97b6d9", mutates_args=["out"])
def assign_97b6d9(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor) -> None:
    result = a.clone()
    result[...] = b
    out.copy_(result)
def f(x, y):
    v1 = y.new_empty(())
    assign_97b6d9(y, x, v1)
    return v1

x = torch.tensor((1+0j))
y = torch.tensor((1+0j))
# raises AssertionError: auto_functionalized_v2 was not removed
got = torch.compile(f, fullgraph=True)(x, y)
np.testing.assert_array_equal(got.numpy(force=True), (1+0j))
