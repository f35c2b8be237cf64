import numpy as np
import torch

x = torch.arange(1.0, 9.0).reshape(1, 2, 2, 2)
y = torch.arange(1.0, 9.0).reshape(1, 2, 2, 2)
z = torch.tensor([[[[3.0, 3.8807971], [4.0, 0.6041065]], [[float("nan"), float("nan")], [3.0, 1.6416426]]]])
got = torch.nn.functional.scaled_dot_product_attention(z, x, y, scale=8.0)
np.testing.assert_allclose(got.numpy(), [[[[3.0, 4.0], [3.0, 4.0]], [[float("nan"), float("nan")], [7.0, 8.0]]]], rtol=0, atol=0.0056)  # got [[[[3., 4.], [3., 4.]], [[0., 0.], [7., 8.]]]]
