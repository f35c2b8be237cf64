"""The maker that the three blocks share."""

from typing import Any

import numpy as np


def block_inputs(tokens: int, width: int, dtype: Any, heads: Any = (1, 2, 4)) -> tuple[Any, ...]:
    hidden = heads * width
    shapes = dict.fromkeys(("query", "key", "value", "out"), (hidden, hidden))
    shapes |= {"up": (hidden, 4 * hidden), "down": (4 * hidden, hidden)}
    weights = {name: np.random.randn(*shape) / shape[0] ** 0.5 for name, shape in shapes.items()}
    for norm in ("first", "second"):
        weights[f"{norm}_gain"] = 1 + 0.1 * np.random.randn(hidden)
        weights[f"{norm}_bias"] = 0.1 * np.random.randn(hidden)
    x = np.random.randn(tokens, hidden)
    return x.astype(dtype), {name: weight.astype(dtype) for name, weight in weights.items()}, heads
