"""Arrays as source, in the shortest exact form."""

import base64
import zlib

import numpy as np

from harness.backends.notation import Notation, reshaping
from harness.backends.site import python_literal
from oracles.dtypes import Array, DType

_FEW = 4  # elements; no shorthand is plainer than these
_LARGEST_LITERAL = 400


def _digits(array: Array) -> str:
    """The shortest that give the same float32, rather than those of its float64 value."""
    narrow = array.dtype in (np.float32, np.float16) and not (np.rint(array) == array).all()
    return python_literal((array.astype(str).astype(float) if narrow else array).tolist())


def _is_uniform(array: Array) -> bool:
    return array.size > _FEW and bool((array == array.flat[0]).all())


def _counting_from(array: Array) -> int | None:
    flat = array.ravel()
    if flat.size <= _FEW or array.dtype.kind == "b" or not abs(flat[0].item()) < 2**24:
        return None
    start = int(flat[0].real)
    return start if (flat == np.arange(start, start + flat.size)).all() else None


def _period(array: Array) -> int | None:
    flat = array.ravel()
    repeats = np.flatnonzero(flat[1 : min(_LARGEST_LITERAL, flat.size // 3)] == flat[0]) + 1
    return next((int(period) for period in repeats if (flat[period:] == flat[:-period]).all()), None)


def _shorthand(array: Array) -> str | None:
    """NumPy's, with the right values in whatever dtype."""
    if _is_uniform(array):
        return f"np.full({array.shape}, {python_literal(array.flat[0].item())})"
    if (start := _counting_from(array)) is not None:
        return f"np.arange({start}, {start + array.size}){reshaping(array.shape)}"
    if array.size > 4 * _FEW and (period := _period(array)):
        return f"np.resize({numpy_text(array.ravel()[:period])}, {array.shape})"
    if array.size <= _LARGEST_LITERAL:
        return None
    packed = base64.b64encode(zlib.compress(array.tobytes(), 9)).decode()
    return f'np.frombuffer(zlib.decompress(base64.b64decode("{packed}")), "{array.dtype.name}"){reshaping(array.shape)}'


def numpy_text(array: Array) -> str:
    """Something that NumPy takes for exactly these values."""
    digits = _digits(array) if array.size <= _LARGEST_LITERAL else ""
    exact = not digits or digits == python_literal(array.tolist())
    return _shorthand(array) or (digits if exact else f"np.{array.dtype.name}({digits})")


def tensor_text(array: Array, dtype: DType, notation: Notation) -> str:
    if not array.size or _is_uniform(array):
        return notation.filled(array.shape, _digits(np.array(array.flat[0] if array.size else 0, array.dtype)), dtype)
    if (start := _counting_from(array)) is not None and dtype in ("float32", "float64", "int32", "int64"):
        return notation.counting(start, start + array.size, array.shape, dtype)
    if shorthand := _shorthand(array):
        return notation.from_numpy(shorthand, dtype)
    return notation.literal(_digits(array), dtype)
