"""A scatter that adds its rows in a scrambled order, as atomic additions do. Its reference and maker are NumPy."""

from typing import Any

import numpy as np
import tensorflow as tf


def scrambled_scatter(totals: Any, places: Any, rows: Any) -> Any:
    order = tf.argsort(tf.range(tf.shape(places)[0]) * 37 % 101)
    return tf.tensor_scatter_nd_add(totals, tf.gather(places, order)[:, None], tf.gather(rows, order))


def scrambled_scatter_reference(totals: Any, places: Any, rows: Any) -> Any:
    out = totals.copy()
    np.add.at(out, places, rows)
    return out


def scrambled_scatter_inputs(bins: int, count: int, width: int, dtype: Any) -> tuple[Any, ...]:
    places = np.random.randint(bins, size=count, dtype=np.int32)
    return np.random.randn(bins, width).astype(dtype), places, np.random.randn(count, width).astype(dtype)
