import mlx.core as mx

mx.set_default_device(mx.cpu)

i = mx.array([0, 1, 2], dtype=mx.int64)
x = mx.array(1.0)
y = mx.arange(1.0, 25.0).reshape(2, 3, 2, 2)
# raises ValueError: [broadcast_shapes] Shapes (3,2,2) and (2,3,2) cannot be broadcast.
got = mx.array(y)
got[..., i, :, -2] += x
mx.eval(got)
