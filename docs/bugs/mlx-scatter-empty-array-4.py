import mlx.core as mx

mx.set_default_device(mx.cpu)

x = mx.full((0, 2, 2), 0.0)
y = mx.full((0, 2, 2), 0.0)
# raises ValueError: [scatter] Updates with shape (0,1,2,2) are too large for array with shape (0,2,2).
def body(a, b):
    return mx.gather_mm(b, a, rhs_indices=mx.arange(0))
got = mx.grad(lambda lane: body(lane, x).sum())(y)
mx.eval(got)
assert got.shape == (0, 2, 2), got.shape
