import mlx.core as mx

mx.set_default_device(mx.cpu)

i = mx.array(0, dtype=mx.int64)
j = mx.array([0, 1], dtype=mx.int64)
x = mx.array([1.0])
def body(a, b, c):
    v2 = mx.where((mx.arange(1, dtype=mx.int64) >= mx.where(b < 0, b + 1, b)) & (mx.arange(1, dtype=mx.int64) < mx.where(c < 0, c + 1, c)), a, mx.array(0.0, mx.float32)).sum(axis=(0,))
    return v2
got = mx.vmap(body, in_axes=(None, None, 0))(x, i, j)
assert got.shape == (2,), got.shape  # got (1,)
