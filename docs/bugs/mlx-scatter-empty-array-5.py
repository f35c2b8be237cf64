import mlx.core as mx

mx.set_default_device(mx.cpu)

x = mx.full((2, 0), 0.0)
# raises ValueError: [scatter] Updates with shape (0,1) are too large for array with shape (0).
def body(a):
    return mx.as_strided(a, (1, 0, 2), (0, 1, 0))
got = mx.grad(lambda lane: body(lane).sum())(x)
mx.eval(got)
assert got.shape == (2, 0), got.shape
