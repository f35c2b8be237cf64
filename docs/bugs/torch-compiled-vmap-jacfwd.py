import numpy as np
import torch

def f(scales, rows):
    def body(scale, row):
        return torch.func.jacfwd(lambda s, v: s.view(1) * v)(scale.contiguous(), row)
    return torch.vmap(body)(scales, rows)

scales = torch.tensor([2.0, 4.0, 6.0])
rows = torch.arange(1.0, 7.0).reshape(3, 2)
# raises TorchRuntimeError: InferenceMode::is_enabled() && self.is_inference() INTERNAL ASSERT FAILED at "/__w/pytorch…
got = torch.compile(f, backend="aot_eager", fullgraph=True)(scales, rows)
np.testing.assert_array_equal(got.numpy(), np.arange(1, 7).reshape(3, 2))
