"""What every operation has: a name for its result, arguments, attributes and optional spellings."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema, StrictBool, StrictInt, StringConstraints
from pydantic_core import core_schema

from oracles.dtypes import DType
from oracles.errors import InvalidCaseError
from oracles.tensor_type import TensorType


def refused_with(message: str) -> GetPydanticSchema:
    """Replaces pydantic's message, which quotes a pattern or names only the first member of a union."""
    return GetPydanticSchema(
        lambda source, handler: core_schema.custom_error_schema(handler(source), "form", custom_error_message=message)
    )


# No trailing underscore: back ends keep those names for themselves.
Name = Annotated[
    str,
    StringConstraints(pattern=r"^[A-Za-z]([A-Za-z0-9_]{0,46}[A-Za-z0-9])?$"),
    refused_with("needs a name: up to 48 letters, digits and underscores, a letter first and no underscore last"),
]
Word = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_.]{0,47}$")]
Int = Annotated[StrictInt, Field(ge=-(2**31), lt=2**31)]
Size = Annotated[StrictInt, Field(ge=0, lt=2**31)]

Family = Literal["gather", "vmap", "matmul", "update", "order", "layout", "attention", "loop", "training"]
Aliasing = Literal["copy", "view", "unspecified"]
Types = Sequence[TensorType]
# A stored case's digest is taken of its steps' repr, so a flag that came after a release shows there only when set.
_LATER_FLAGS = ("view", "disjoint", "wide")


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class Op(Frozen):
    """One step of a program. Attributes carry meaning; `spelling` only picks a framework's way of writing it."""

    op: str
    out: Name | None = None  # None: a statement that writes into its first argument
    args: tuple[Name, ...] = ()
    spelling: dict[Word, Word] = {}

    family: ClassVar[Family | None] = None
    arity: ClassVar[int | None] = 1  # None: `result` checks the count
    can_write_in_place: ClassVar[bool] = False

    def result(self, args: Types) -> TensorType:
        """The type of the result, or InvalidCaseError."""
        raise NotImplementedError

    def aliasing(self, args: Types) -> Aliasing:
        """Whether the result shares memory with its argument."""
        return "copy"

    def repeats_elements(self) -> bool:
        """Whether, as a view, it may show one element in two places, and so cannot be written."""
        return False

    def keeps_row_major(self, args: Types) -> bool:
        """Whether the result lies in memory in row-major order, without gaps, when all the arguments do."""
        return False

    def needs_row_major(self, args: Types) -> bool:
        """Whether it is a view only of an argument that lies so."""
        return False

    def products(self, args: Types) -> int:
        """How many products it sums, which the size of its arguments does not show."""
        return 0

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        return ((name, value) for name, value in super().__repr_args__() if value or name not in _LATER_FLAGS)


class MayView(Op):
    """Its result may be a view or a copy, unless `view` asks for a view."""

    view: StrictBool = False

    def aliasing(self, args: Types) -> Aliasing:
        return "view" if self.view else "unspecified"


def require_scalars(args: Types, allowed: Sequence[DType], what: str) -> None:
    if any(arg.rank or arg.dtype not in allowed for arg in args):
        raise InvalidCaseError(f"{what} must have rank 0, and be {' or '.join(allowed)}")


def common_dtype(args: Types, allowed: Sequence[DType]) -> DType:
    dtype = args[0].dtype
    if any(arg.dtype != dtype for arg in args):
        raise InvalidCaseError(f"dtypes differ ({', '.join(arg.dtype for arg in args)}); cast first")
    if dtype not in allowed:
        raise InvalidCaseError(f"not defined for {dtype}")
    return dtype
