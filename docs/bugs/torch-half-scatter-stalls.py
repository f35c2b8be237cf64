import numpy as np
import torch

x = torch.tensor([0.0, 0.0], dtype=torch.bfloat16)
i = torch.zeros((400,), dtype=torch.int64)
y = torch.full((400,), 1.0, dtype=torch.bfloat16)
got = x.index_put((i,), y, accumulate=True)
np.testing.assert_allclose(got.float().numpy(), [400.0, 0.0], rtol=0, atol=42.0)  # got [256., 0.]
