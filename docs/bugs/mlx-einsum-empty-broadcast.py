import mlx.core as mx

mx.set_default_device(mx.cpu)

x = mx.array([[[1.0, 2.0], [3.0, 4.0]]])
y = mx.full((0, 2, 2), 0.0)
# raises ValueError: Cannot broadcast array of shape (0,2,2) into shape (1,2,2).
got = mx.einsum("...ik,...kj->...ij", y, x)
mx.eval(got)
assert got.shape == (0, 2, 2), got.shape
