import base64
import zlib

import numpy as np
import tensorflow as tf

tf.config.set_visible_devices([], "GPU")

def f(x):
    return tf.reduce_max(x)

x = tf.cast(np.frombuffer(zlib.decompress(base64.b64decode("eNrtWFuSIyEM883QzZabwdF2phMbSfT+7pdT1TUJQ4PxQxaKwI4AIubP83zP5/s7x+M7Psfnf/vP5/tc32fo/N+/v59nzji/60N7RdrwMy/cjk3j+Pz93a9+x+d3vj95Hs5ezwOyZ5y1n/XiM5/fybMFnTvnlc/w/T+NPXvF92z0Tu0z1O6cm2uB/RHnrDxetqa/17Ex57Bv2XcV23HeCxw/sd8n+fuZS/aW7/KcODZMaO6kT9jGIF+x/WlzfmqPOOdNn/N4+uN60m/r2MLxr3xk+4fmTvqA45c25Lp17mUxgNYY+4rzhP2OzCFo/lW9UY7DfCD1sLSueO2Ke2iuZ75yvdRZYe8NrX2u92k5IzVCeVsxhvo7H7Zb8hG6Z+Uk4UDaKrbHndOwvAjGsnWvXbGJs0atzbkDy1/ag9fEViz1muIzx9Z4huEg5y8IO95iwTXPec6xqTXYj7jPUDlNuSJYGMdWGKaW/dv8OtQWrmuxORSH60y4859j4bUuObfufsV1KzEG2UdjjGlsq+QAaE8opjjmOSZN6oOMdbCcFvvCao38iZe6kvjirhvGCuy7dzKOsd+5HmSccYNsEpzfOs/3dj9wLPN9rpd4wZKw/ZmvCM4twtxle3ge0HjmwS+Xqprw960XvPEsOK+B8qXibkt7CM9zrsU2htsf2oeE18DqfVuvxEv/gnJOqbetPSkxgf0Q1GOFBzJvtV5Zc9fNF3jfrEvGXOGqUG7B2DG9DmFYb/nDtQloL/AaE5wgrKw84noL9UNYnkr8193/mL84l2fcAs1nu567wro5A2M6zHfSf4fGneddeEMxYS4dFvs6u/UPv7sI52O/7rsH8prAzVX9vuH+r960tWeF9T/GE/yLp1F/CSjOMhZLzqw7dyZuH1/xo3phrE57gLv3TbvfTOczMA5q9SB+faurZbx8WA0Z/vA9hu81HBe5Ay7lFmE5I/3cOeyweoD2Pub83psFu+yem3s99fbCCxgLuL8IL1x6j3LOf3E0GJdaig/we4JxUclV44uOf8zZ4XWw7R4Dy5lQPlv18uJPwbX1okWExufqyZ7nlodXrzUuxD3JuVzFeRgPd44SiqWSsy/8MMzO627ygsFhfaN86zi+9H531d/W3oa3u/1QjUZqcqvGw5gXxgmdv/K6rslw7KflfutlrZe1XtZ6WetlrZe1XtZ6WetlrZe1XtZ6WetlrZe1XtZ6WetlrZe1XtZ6WetlrZe1XtZ6WetlrZe1XtZ6WetlrZe1XtZ6WetlrZe1XtZ6WetlrZe1XtZ6WetlrZe1XtZ62f/Vy/4CwGLLxA==")), "float32").reshape(1024, 4), tf.float32)
got = tf.function(f, autograph=False, jit_compile=True)(x)
np.testing.assert_array_equal(got.numpy(), float("nan"))  # got 4.
