import numpy as np
import torch

x = torch.tensor([[1.0]], dtype=torch.bfloat16)
i = torch.tensor([0, 0])
# raises RuntimeError: iter.ninputs() == traits::arity INTERNAL ASSERT FAILED at "/__w/pytorch/pytorch/aten/src/ATen/n…
got = x.index_reduce(0, i, torch.tensor(2.0, dtype=torch.bfloat16).expand(2, 1), "prod")
np.testing.assert_array_equal(got.float().numpy(), [[4.0]])
