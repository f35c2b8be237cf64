import mlx.core as mx

mx.set_default_device(mx.cpu)

x = mx.full((2, 0, 2, 2, 2), 0.0)
y = mx.full((2, 0, 2, 2, 2), 0.0)
# raises ValueError: [argmin] Cannot argmin reduce zero size array.
got = mx.jvp(lambda a: a.min(axis=(2, 4)), [x], [y])[1][0]
mx.eval(got)
assert got.shape == (2, 0, 2), got.shape
