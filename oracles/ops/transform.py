"""Operations that hold a sub-program, and of those vmap and the derivatives."""

from collections.abc import Collection
from typing import TYPE_CHECKING, ClassVar, Literal

from oracles.dtypes import FLOATS
from oracles.errors import require
from oracles.ops.base import Aliasing, Frozen, Int, Name, Op, Types
from oracles.tensor_type import TensorType, with_axis, without_axis

if TYPE_CHECKING:
    Step = Op  # at run time the package supplies the name, once it knows every operation


class Body(Frozen):
    """A function. It sees only its parameters, and writes nothing in place."""

    params: tuple[Name, ...]
    steps: tuple["Step", ...] = ()
    result: Name


class Transform(Op):
    body: Body
    arity = None

    def passed(self) -> tuple[int, ...]:
        """Which argument each parameter of the body comes from."""
        return tuple(range(len(self.args)))

    def needed(self, used: Collection[int]) -> set[int]:
        """The places of the parameters that must stay, given those that the body uses."""
        return {0, *used}

    def parameters(self, args: Types) -> list[TensorType]:
        raise NotImplementedError

    def repeats(self, args: Types, returned: TensorType) -> int:
        """How many times the reference goes through the body."""
        return 1

    def outcome(self, args: Types, returned: TensorType) -> TensorType:
        """The type of the result, given the type that the body returns."""
        raise NotImplementedError

    def aliasing(self, args: Types) -> Aliasing:
        return "unspecified"


class Vmap(Transform):
    """Run the body on each slice along `in_axes`, and stack on `out_axis`. A null axis passes the whole argument."""

    op: Literal["vmap"] = "vmap"
    in_axes: tuple[Int | None, ...]
    out_axis: Int = 0
    family = "vmap"

    def parameters(self, args: Types) -> list[TensorType]:
        require(len(self.in_axes) == len(args), "in_axes needs one entry for each argument")
        return [
            arg if axis is None else TensorType(arg.dtype, without_axis(arg.shape, axis))
            for arg, axis in zip(args, self.in_axes, strict=True)
        ]

    def needed(self, used: Collection[int]) -> set[int]:
        mapped = [place for place, axis in enumerate(self.in_axes) if axis is not None]
        return {*used, *(mapped[:1] if set(mapped).isdisjoint(used) else ())}  # one must give the number of lanes

    def repeats(self, args: Types, returned: TensorType) -> int:
        return self.lanes(args)

    def lanes(self, args: Types) -> int:
        sizes = {arg.shape[axis] for arg, axis in zip(args, self.in_axes, strict=True) if axis is not None}
        require(len(sizes) == 1, "needs at least one mapped axis, and all of one size")
        return sizes.pop()

    def outcome(self, args: Types, returned: TensorType) -> TensorType:
        return TensorType(returned.dtype, with_axis(returned.shape, self.out_axis, self.lanes(args)))


class Derivative(Transform):
    """A derivative of the body with respect to its first parameter. It may hold one more."""

    seeded: ClassVar[bool] = False  # whether the last argument is a tangent or cotangent, which the body never sees

    @property
    def is_forward(self) -> bool:
        return self.op == "jvp" or vars(self).get("mode") == "forward"

    def passed(self) -> tuple[int, ...]:
        return tuple(range(len(self.args) - self.seeded))

    def parameters(self, args: Types) -> list[TensorType]:
        require(len(args) > self.seeded and args[0].dtype in FLOATS, "the first argument must be a real float")
        return [args[place] for place in self.passed()]

    def repeats(self, args: Types, returned: TensorType) -> int:
        return 2

    def outcome(self, args: Types, returned: TensorType) -> TensorType:
        require(returned.dtype == args[0].dtype, "the body must return the dtype of its first parameter")
        return self.derivative_type(args, returned)

    def derivative_type(self, args: Types, returned: TensorType) -> TensorType:
        return args[0]


class Grad(Derivative):
    """The gradient of the sum of the body's result."""

    op: Literal["grad"] = "grad"


class Vjp(Derivative):
    """Reverse mode. The last argument is the cotangent."""

    op: Literal["vjp"] = "vjp"
    seeded = True

    def derivative_type(self, args: Types, returned: TensorType) -> TensorType:
        require(args[-1] == returned, f"the cotangent must be {returned}")
        return args[0]


class Jvp(Derivative):
    """Forward mode. The last argument is the tangent."""

    op: Literal["jvp"] = "jvp"
    seeded = True

    def derivative_type(self, args: Types, returned: TensorType) -> TensorType:
        require(args[-1] == args[0], f"the tangent must be {args[0]}")
        return returned


class Jacobian(Derivative):
    """The result's axes, then the first argument's."""

    op: Literal["jacobian"] = "jacobian"
    mode: Literal["reverse", "forward"] = "reverse"

    def repeats(self, args: Types, returned: TensorType) -> int:
        return max(returned.size, args[0].size)

    def derivative_type(self, args: Types, returned: TensorType) -> TensorType:
        require(returned.size and args[0].size, "the Jacobian must not be empty")
        return TensorType(returned.dtype, returned.shape + args[0].shape)


class Backward(Derivative):
    """A training step's gradient: the body is part of the program, and is differentiated once that has returned."""

    op: Literal["backward"] = "backward"
    family = "training"
