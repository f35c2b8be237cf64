"""Programs with one deliberate mistake."""

from typing import get_args

from oracles.dtypes import DType
from oracles.ops import glue
from oracles.ops.misuse import Mistake, Misuse
from oracles.tensor_type import TensorType, with_size
from strategies.builder import Builder, Value

_DTYPES: tuple[DType, ...] = ("float32", "int32", "float64")


def _other_type(build: Builder, mistake: Mistake, x: Value) -> TensorType:
    choose, (rows, columns) = build.choose, x.shape
    match mistake:
        case "matmul":
            return TensorType(x.dtype, (columns + 1, rows))
        case "broadcast" | "lanes":
            return TensorType(x.dtype, (rows + choose.between(1, 3), columns))
        case "enlarge":
            grown = choose.pick([axis for axis, size in enumerate(x.shape) if size == 1])
            return TensorType(x.dtype, with_size(x.shape, grown, choose.between(2, 9)))
        case "dtypes":
            return TensorType(choose.pick([dtype for dtype in _DTYPES if dtype != x.dtype]), x.shape)
    return TensorType("float32" if mistake == "index" else x.dtype, x.shape)


def mistaken(build: Builder) -> Value:
    choose = build.choose
    mistake: Mistake = choose.pick(get_args(Mistake))
    # A compiler has shortcuts for small sizes, and those may skip a check.
    shape = tuple(choose.pick((1, 2, choose.between(2, 9))) for _ in range(2))
    if mistake in ("broadcast", "lanes"):
        shape = with_size(shape, 0, max(shape[0], 2))
    elif mistake == "enlarge":
        shape = with_size(shape, choose.below(2), 1)
    x, rows = build.argument(TensorType(choose.pick(_DTYPES), shape)), shape[0]
    if mistake in ("read", "write"):
        beyond = choose.pick((rows, -rows - 1, rows + 100))
        other = build.add(glue.Constant, dtype="int64", shape=(2,), values=tuple(choose.shuffled([0, beyond])))
    else:
        other = build.argument(_other_type(build, mistake, x))
    return build.add(Misuse, x, other, mistake=mistake)
