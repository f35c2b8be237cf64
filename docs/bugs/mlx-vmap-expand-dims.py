import mlx.core as mx

mx.set_default_device(mx.cpu)

x = mx.array([[1.0, 2.0], [3.0, 4.0]])
got = mx.vmap(lambda a: a[None, None], in_axes=(1,))(x)
assert got.shape == (2, 1, 1, 2), got.shape  # got (1, 1, 2, 2)
