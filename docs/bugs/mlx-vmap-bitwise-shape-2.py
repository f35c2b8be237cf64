import mlx.core as mx

mx.set_default_device(mx.cpu)

x = mx.array([1.0, 2.0])
i = mx.array([0, 1], dtype=mx.int64)
j = mx.array(0, dtype=mx.int64)
def body(a, b, c):
    v3 = mx.where((mx.arange(2, dtype=mx.int64) >= mx.where(b < 0, b + 2, b)) & (mx.arange(2, dtype=mx.int64) < mx.where(c < 0, c + 2, c)), 1.0, a)
    return v3
got = mx.vmap(body, in_axes=(None, None, 0))(x, j, i)
assert got.shape == (2, 2), got.shape  # got (1, 2)
