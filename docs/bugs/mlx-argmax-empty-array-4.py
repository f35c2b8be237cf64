import mlx.core as mx

mx.set_default_device(mx.cpu)

x = mx.full((0, 2), 0.0)
# raises ValueError: [argmin] Cannot argmin reduce zero size array.
got = mx.vmap(lambda a: mx.argmin(a, 0).astype(mx.int64))(x)
mx.eval(got)
assert got.shape == (0,), got.shape
