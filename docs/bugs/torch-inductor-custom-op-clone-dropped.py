import numpy as np
import torch

@torch.library.custom_op("case::put_22b651", mutates_args=["a"])
def put_22b651(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
    a.index_copy_(0, b, c)
def f(x, i):
    put_22b651(x, i, x.clone())

x = torch.tensor([1.0, 2.0])
i = torch.tensor([1, 0])
# raises RuntimeError: unsupported operation: some elements of the input tensor and the written-to tensor refer to a…
torch.compile(f, fullgraph=True)(x, i)
np.testing.assert_array_equal(x.numpy(), [2.0, 1.0])
