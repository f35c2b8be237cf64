import mlx.core as mx

mx.set_default_device(mx.cpu)

x = mx.array([[[[1.0, 2.0]]]])
i = mx.array(0, dtype=mx.int64)
j = mx.array([0, 0], dtype=mx.int64)
got = x[:, j, ..., i, :]
assert got.shape == (2, 1, 2), got.shape  # got (1, 2, 2)
