import mlx.core as mx

mx.set_default_device(mx.cpu)

i = mx.full((0, 2), 0, dtype=mx.int64)
x = mx.full((0, 2, 2), 0.0)
# raises ValueError: [scatter] Updates with shape (0,1,1,1) are too large for array with shape (0,2,2).
def body(a, b):
    return mx.vmap(lambda c, d: c[d[..., 0], d[..., 1]])(a, b)
got = mx.grad(lambda lane: body(lane, i).sum())(x)
mx.eval(got)
assert got.shape == (0, 2, 2), got.shape
