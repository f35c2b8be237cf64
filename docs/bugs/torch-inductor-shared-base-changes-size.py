import numpy as np
import torch

def f(x, y, i, z, j):
    v1 = torch.gather(y, 0, j)
    x.index_copy_(0, i.flatten(), z.reshape(1))
    return v1

compiled2 = torch.compile(f, fullgraph=True)

buffer1 = torch.tensor([1.0, 2.0, 3.0])
x = buffer1.as_strided((2,), (1,))
y = buffer1.as_strided((2,), (1,))
i = torch.tensor(0)
z = torch.tensor(1.0)
j = torch.tensor([0, 1])
got = compiled2(x, y, i, z, j)

buffer1 = torch.tensor([-0.5705752, -0.7573169, -0.260376, 0.29037216])
x = buffer1.as_strided((2,), (1,))
y = buffer1.as_strided((2,), (1,), 1)
i = torch.tensor(0)
z = torch.tensor(1.0)
j = torch.tensor([0, 1])
# raises AssertionError: expected size 4==3, stride 1==1 at dim=0 Error in op: input This error most often comes from …
got = compiled2(x, y, i, z, j)
np.testing.assert_array_equal(got.numpy(), np.float32([-0.7573169, -0.260376]))
