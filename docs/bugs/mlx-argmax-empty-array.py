import mlx.core as mx

mx.set_default_device(mx.cpu)

x = mx.full((0, 2), 0.0)
# raises ValueError: [argmax] Cannot argmax reduce zero size array.
got = mx.argmax(x, 1).astype(mx.int64)
mx.eval(got)
assert got.shape == (0,), got.shape
