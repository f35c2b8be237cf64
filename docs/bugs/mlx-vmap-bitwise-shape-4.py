import mlx.core as mx

mx.set_default_device(mx.cpu)

x = mx.full((0, 0), 0.0)
i = mx.full((0,), 0, dtype=mx.int64)
j = mx.full((0, 0), 0, dtype=mx.int64)
y = mx.full((0, 1), 0.0)
def body(a, b, c, d):
    v2 = mx.vmap(lambda e, a1: e, in_axes=(None, 0))(a, b)
    def body3(a2, a3, a4):
        v5 = mx.where((mx.arange(1, dtype=mx.int64) >= mx.where(a3 < 0, a3 + 1, a3)) & (mx.arange(1, dtype=mx.int64) < mx.where(a4 < 0, a4 + 1, a4)), 10.0, a2)
        return v5
    return mx.vmap(body3)(v2, c, d)
got = mx.vmap(body, in_axes=(0, 0, None, 0))(y, x, i, j)
assert got.shape == (0, 0, 1), got.shape  # got (1, 0, 1)
