import mlx.core as mx

mx.set_default_device(mx.cpu)

i = mx.array(0, dtype=mx.int64)
x = mx.full((2, 0, 2), 0.0)
y = mx.array(1.0)
# raises ValueError: [scatter] Updates with shape (0,1,1,1) are too large for array with shape (2,0,2).
got = mx.array(x)
got[i, :, i] = y
mx.eval(got)
assert got.shape == (2, 0, 2), got.shape
