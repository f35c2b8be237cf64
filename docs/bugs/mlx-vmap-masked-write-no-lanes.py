import mlx.core as mx

mx.set_default_device(mx.cpu)

m = mx.array([True])
x = mx.full((0, 1), 0.0)
# killed by SIGFPE
def body(a, b):
    v3 = mx.array(a)
    v3[b] = 3.0
    return v3
got = mx.vmap(body, in_axes=(0, None))(x, m)
mx.eval(got)
assert got.shape == (0, 1), got.shape
