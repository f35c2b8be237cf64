import mlx.core as mx

mx.set_default_device(mx.cpu)

x = mx.full((0,), 0.0)
i = mx.full((0,), 0, dtype=mx.int64)
y = mx.array(1.0)
# raises ValueError: [scatter] Updates with shape (0,1) are too large for array with shape (0).
v1_flat = x.flatten()
v1_flat[mx.broadcast_to(mx.arange(0).reshape((0,))[...], (0,))] = mx.broadcast_to(y, (0,))
got = v1_flat.reshape((0,))
mx.eval(got)
assert got.shape == (0,), got.shape
