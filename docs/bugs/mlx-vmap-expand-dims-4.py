import mlx.core as mx

mx.set_default_device(mx.cpu)

x = mx.arange(1.0, 73.0).reshape(1, 3, 6, 2, 2)
def body(a):
    return mx.vjp(lambda b: b[-1, :-1, 5, 0:-1], [a], [a[0, 0, 4:, 1:]])[1][0]
got = mx.vmap(body, in_axes=(4,))(x)
assert got.shape == (2, 1, 3, 6, 2), got.shape  # got (1, 1, 3, 6, 2)
