import mlx.core as mx

mx.set_default_device(mx.cpu)

x = mx.full((0,), 0.0)
# raises ValueError: [reshape] Cannot infer the shape of an empty array
got = mx.vmap(lambda a: a.reshape(-1))(x)
mx.eval(got)
assert got.shape == (0, 1), got.shape
