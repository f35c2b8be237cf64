"""A deliberate mistake, which the framework promises to reject."""

from typing import Literal

from oracles.dtypes import FLOATS, NUMBERS
from oracles.errors import require
from oracles.ops.base import Op, Types, common_dtype
from oracles.tensor_type import TensorType, broadcasts_to

Mistake = Literal[
    "read", "write", "assign", "matmul", "broadcast", "lanes", "enlarge", "dtypes", "index", "axis", "beyond"
]


class Misuse(Op):
    """The last step of a program that must raise. `x` is a matrix that is not empty.

    read, write: `(x, i)` uses rows `i` (rank 1), one of them outside [-n, n).
    assign: `(x, y)` runs `x[0] = y[0]` on an immutable tensor of the same type.
    matmul: `(x, y)` multiplies matrices whose inner sizes differ.
    broadcast, lanes: `(x, y)` adds, or maps over, matrices with different numbers of rows.
    enlarge: `(x, y)` needs `y` to broadcast to the shape of `x`, where only the reverse holds.
    dtypes: `(x, y)` gives two dtypes to a function that promotes none.
    index: `(x, y)` uses floats as an index or a mask.
    axis, beyond: `(x, y)` names an axis that is not there, or one twice; or asks for more elements than there are.
    """

    op: Literal["misuse"] = "misuse"
    mistake: Mistake
    arity = 2

    def result(self, args: Types) -> TensorType:
        x, y = args
        require(x.rank == 2 and x.size and y.size, "needs a matrix, and no empty argument")
        if self.mistake in ("read", "write"):
            require(y.dtype == "int64" and y.rank == 1, "the index must be int64, of rank 1")
            return TensorType(common_dtype((x,), NUMBERS), x.shape)
        require(y.rank == 2, "needs two matrices")
        if self.mistake not in ("dtypes", "index"):
            common_dtype(args, NUMBERS)
        elif self.mistake == "dtypes":
            require(x.dtype != y.dtype and {x.dtype, y.dtype} <= {*NUMBERS}, "needs two dtypes of numbers")
        else:
            common_dtype((y,), FLOATS)
        if self.mistake == "matmul":
            require(x.shape[1] != y.shape[0], "the product is valid")
        elif self.mistake in ("broadcast", "lanes"):
            require(x.shape[1] == y.shape[1] and 1 != x.shape[0] != y.shape[0] != 1, "needs unequal rows, above 1")
        elif self.mistake == "enlarge":
            require(x.shape != y.shape and broadcasts_to(x.shape, y.shape), f"{x} must broadcast to a larger matrix")
        else:
            require(x.shape == y.shape, "the types differ")
        return TensorType(x.dtype, x.shape)
