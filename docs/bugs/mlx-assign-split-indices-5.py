import mlx.core as mx

mx.set_default_device(mx.cpu)

i = mx.array([0, 1], dtype=mx.int64)
x = mx.array([1.0, 2.0, 3.0])
y = mx.arange(1.0, 37.0).reshape(3, 2, 3, 2)
# raises ValueError: [broadcast_shapes] Shapes (3) and (2,3,2) cannot be broadcast.
got = mx.array(y)
got[2, :, :, i] = x
mx.eval(got)
