"""A case: a program, the settings that it runs under, and an ordered list of calls."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import AfterValidator, ConfigDict, Field, StrictBool, StrictInt, model_validator

from oracles import caps
from oracles.dtypes import Array
from oracles.errors import InvalidCaseError, require
from oracles.ops.base import Frozen, Op, Word, refused_with
from oracles.program import Program
from oracles.tensor_type import Shape, TensorType
from oracles.validate import Typing, validate

MESHES: tuple[Shape, ...] = ((2,), (3,), (4,), (2, 2))


def _known_mesh(mesh: Shape) -> Shape:
    if mesh not in MESHES:
        raise ValueError(f"choose from {', '.join(str(list(each)) for each in MESHES)}")
    return mesh


# Earlier releases wrote these out, set or not, and took digests of that text. So the table never changes.
_ONCE_WRITTEN = {"threads": 1, "onednn": None, "dynamic": False, "cpp_wrapper": False, "quick_codegen": False}
_Flag = Annotated[StrictBool, refused_with("is not threads, dynamic or mesh, so it needs true or false")]


class Settings(Frozen):
    """What changes the code that a framework runs. Any other name is a flag of some back end, which defines it."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[Word, _Flag] = Field(init=False)

    threads: Annotated[StrictInt, Field(ge=1, le=256)] = 1
    dynamic: StrictBool = False  # compile for unknown sizes from the first call
    mesh: Annotated[tuple[StrictInt, ...], AfterValidator(_known_mesh)] = MESHES[0]  # the devices of a sharded target

    @model_validator(mode="before")
    @classmethod
    def _without_unset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value is not _ONCE_WRITTEN.get(name, ...)}

    @property
    def flags(self) -> dict[str, bool]:
        return self.__pydantic_extra__

    def get(self, flag: str) -> bool | None:
        return self.flags.get(flag)

    def replace(self, **changes: Any) -> Self:
        return self.model_validate(self.model_dump() | changes)

    def only(self, flag: str) -> "Settings":
        return Settings.model_validate({flag: True} if self.get(flag) else {})

    def plainer(self) -> list["Settings"]:
        """These settings, each time with one of them unset."""
        given = self.model_dump(exclude_defaults=True)
        return [Settings(**{name: given[name] for name in given if name != unset}) for unset in given]

    def digested(self) -> str:
        values = _ONCE_WRITTEN | dict(sorted(self.model_dump(exclude={"mesh"}).items()))
        return f"Settings({', '.join(f'{name}={value}' for name, value in values.items())})"


class View(NamedTuple):
    """An input that is a strided window on a flat buffer. Offset and strides count elements."""

    buffer: str
    shape: Shape
    strides: Shape
    offset: int = 0

    def positions(self) -> Array:
        grids = np.indices(self.shape, sparse=True)
        start = np.full(self.shape, self.offset)
        return np.asarray(sum((grid * stride for grid, stride in zip(grids, self.strides, strict=True)), start))

    def is_row_major(self) -> bool:
        return np.array_equal(self.positions().ravel() - self.offset, np.arange(math.prod(self.shape)))

    def end(self) -> int:
        """The length of the shortest buffer that holds it."""
        reach = sum((size - 1) * stride for size, stride in zip(self.shape, self.strides, strict=True))
        return self.offset + (0 if 0 in self.shape else reach + 1)


@dataclass(frozen=True, eq=False)
class Call:
    inputs: dict[str, Array | View]
    buffers: dict[str, Array] = field(default_factory=dict)

    def views(self) -> dict[str, View]:
        return {name: given for name, given in self.inputs.items() if isinstance(given, View)}

    def array(self, name: str) -> Array:
        given = self.inputs[name]
        return np.asarray(self.buffers[given.buffer][given.positions()]) if isinstance(given, View) else given

    def contiguous(self) -> "Call":
        """The same values, each input in memory of its own."""
        return Call({name: self.array(name) for name in self.inputs}) if self.buffers else self


@dataclass(frozen=True, eq=False)
class Case:
    """All calls go through one compiled function. Later calls may differ in sizes, strides and sharing."""

    program: Program
    calls: tuple[Call, ...]
    settings: Settings = field(default_factory=Settings)
    note: str = ""

    @cached_property
    def typing(self) -> Typing:
        """The types for the declared inputs, which are those of the first call."""
        return validate(self.program)

    @cached_property
    def digest(self) -> str:
        """Equal for cases that differ at most in their notes."""
        digest = hashlib.blake2b(f"({self.program!r}, {self.settings.digested()})".encode(), digest_size=8)
        if self.settings.mesh != MESHES[0]:
            digest.update(bytes(self.settings.mesh))
        for call in self.calls:
            for name, given in sorted((*call.inputs.items(), *call.buffers.items())):
                digest.update(repr((name, given.shape)).encode())
                digest.update(repr(given).encode() if isinstance(given, View) else given.tobytes())
        return digest.hexdigest()

    def _typed_alike(self, **changes: Any) -> "Case":
        case = replace(self, **changes)
        vars(case)["typing"] = self.typing
        return case

    def with_calls(self, calls: Sequence[Call]) -> "Case":
        return self._typed_alike(calls=tuple(calls))

    def with_settings(self, settings: Settings) -> "Case":
        return self._typed_alike(settings=settings)

    def respelled(self, steps: tuple[Op, ...]) -> "Case":
        """With `steps` that differ from the program's only in their spellings."""
        return self._typed_alike(program=self.program.replace(steps=steps))

    def program_for(self, call: Call) -> Program:
        """The program with the input sizes of `call`."""
        declared = self.program.inputs
        if all(call.inputs[name].shape == type_.shape for name, type_ in declared.items()):
            return self.program
        sized = {name: TensorType(t.dtype, call.inputs[name].shape, t.trues) for name, t in declared.items()}
        return self.program.replace(inputs=sized)

    def typing_for(self, call: Call) -> Typing:
        program = self.program_for(call)
        if program is self.program and not call.buffers:
            return self.typing
        views = call.views()
        typing = validate(program, {name: view.buffer for name, view in views.items()})
        for name in sorted(typing.memory.needed_row_major.intersection(views)):
            require(views[name].is_row_major(), f"a view needs {name} in row-major order")
        return typing

    def check_calls(self) -> None:
        """Check that the calls fit the program. The reference checks the rest, such as indices, as it runs."""
        require(1 <= len(self.calls) <= caps.MAX_CALLS, f"calls: needs from 1 to {caps.MAX_CALLS}")
        elements = 0
        for number, call in enumerate(self.calls):
            try:
                self._check_call(call, first=number == 0)
                elements += self.typing_for(call).elements
                require(elements <= caps.MAX_CASE_ELEMENTS, f"more than {caps.MAX_CASE_ELEMENTS} elements in all calls")
            except InvalidCaseError as error:
                raise InvalidCaseError(f"calls[{number}]: {error}") from None

    def _check_call(self, call: Call, first: bool) -> None:
        require(call.buffers.keys().isdisjoint(self.typing.types), "a buffer has the name of a value")
        for name, type_ in self.program.inputs.items():
            given = call.inputs[name]
            fits = given.shape == type_.shape or (not first and len(given.shape) == type_.rank)
            require(fits, f"{name} has shape {list(given.shape)}, not {list(type_.shape)}")
            if isinstance(given, View):
                require(len(given.strides) == type_.rank, f"{name} needs one stride for each axis")
                require(given.end() <= call.buffers[given.buffer].size, f"{name} reaches past the end of its buffer")
        for name, type_ in self.program.inputs.items():
            if type_.trues is not None:
                require(call.array(name).sum() == type_.trues, f"{name} must have {type_.trues} True elements")
