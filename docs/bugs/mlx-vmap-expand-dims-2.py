import mlx.core as mx

mx.set_default_device(mx.cpu)

i = mx.full((2, 3, 0), 0, dtype=mx.int64)
x = mx.array([[1.0, 2.0], [3.0, 4.0]])
# raises ValueError: [broadcast_shapes] Shapes (1,2,1,2) and (2,3,1,2) cannot be broadcast.
def body(a, b):
    return mx.broadcast_to(a[None, None, ...], (2, 3, 2))
got = mx.vmap(body, in_axes=(1, None))(x, i)
mx.eval(got)
