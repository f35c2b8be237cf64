import numpy as np
import torch

torch.set_num_threads(1)

x = torch.tensor([[-2.0, 4.0], [-2.0, 1.0], [float("nan"), -3.0]])
i = torch.tensor([[0, 1, 2], [0, 1, 2]])
got = torch.nn.functional.embedding_bag(i, x, mode="max")
np.testing.assert_array_equal(got.numpy(force=True), [[float("nan"), 4.0], [float("nan"), 4.0]])  # got [[-2., 4.], [-2., 4.]]
