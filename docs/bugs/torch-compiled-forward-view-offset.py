import numpy as np
import torch

def f(x):
    return torch.func.jacfwd(lambda a: a[...])(x.contiguous())

buffer1 = torch.tensor([-2.0, 0.0, 4.0, 3.0, 7.0, -4.0, -3.0, 1.0, -1.0, 5.0, 6.0, 8.0, 2.0, -2.0, 0.0, 4.0, 3.0, 4.0, 8.0, 0.0, 7.0, -2.0, 6.0, 3.0, -1.0, -4.0, 5.0, -3.0, 1.0, 2.0, 4.0, 8.0, 0.0, 7.0])
x = buffer1.as_strided((2,), (1,), 17)
# raises RuntimeError: !this_view_meta->has_fw_view() INTERNAL ASSERT FAILED at "/__w/pytorch/pytorch/torch/csrc/autog…
got = torch.compile(f, backend="aot_eager", fullgraph=True)(x)
np.testing.assert_array_equal(got.numpy(), [[1.0, 0.0], [0.0, 1.0]])
