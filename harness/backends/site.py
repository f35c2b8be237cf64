"""What a spelling is given, and what it gives back."""

import cmath
import inspect
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from oracles.case import Settings
from oracles.dtypes import Array, DType
from oracles.ops import OPERATIONS
from oracles.ops.base import Op
from oracles.ops.glue import Constant
from oracles.ops.transform import Derivative, Jacobian, Transform
from oracles.program import derivatives_in
from oracles.tensor_type import Shape, TensorType

if TYPE_CHECKING:
    from harness.backends.mode import Mode


class Target(NamedTuple):
    framework: str
    device: str
    mode: str

    def __str__(self) -> str:
        return ":".join(self)


def python_literal(values: Any) -> str:
    """Source for a number, or for nested lists of numbers."""
    if isinstance(values, list):
        return f"[{', '.join(map(python_literal, values))}]"
    return repr(values) if cmath.isfinite(values) else f'{type(values).__name__}("{values}")'


@dataclass(frozen=True, slots=True)
class Operand:
    """A value in emitted source. In an f-string it is its `text`, which can take an attribute or a subscript."""

    text: str
    dtype: DType
    shape: Shape
    trues: int | None = None
    constant: Constant | None = None
    mapped: frozenset[int] = frozenset()  # the depths of the vmaps whose lanes it varies with
    selected: bool = False  # it comes from a selection by mask, so a compiler may not know its size
    split: bool = False  # it comes from a value that is split over a mesh
    transformed: bool = False  # it comes from a vmap or a derivative, so it may vary with fewer lanes than `mapped`
    differentiated: bool = False  # it is computed from what a derivative around it is taken with respect to

    def __str__(self) -> str:
        return self.text

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> TensorType:
        return TensorType(self.dtype, self.shape, self.trues)

    @property
    def size(self) -> int:
        return self.type.size

    @property
    def array(self) -> Array | None:
        return None if self.constant is None else self.constant.array()

    @property
    def scalar(self) -> str | None:
        """The Python number that it could be written as."""
        return python_literal(self.constant.array().item()) if self.constant and not self.shape else None

    def derived(self, text: str, shape: Shape | None = None, dtype: DType | None = None) -> "Operand":
        shape = self.shape if shape is None else shape
        return Operand(text, dtype or self.dtype, shape, mapped=self.mapped, differentiated=self.differentiated)


class Code(NamedTuple):
    """A spelling that needs statements. A plain string stands for an expression alone."""

    expression: str | None  # None: `before` has already set the result, or written in place
    before: tuple[str, ...] = ()
    outside: tuple[str, ...] = ()  # runs once, before the program is defined


Option = tuple[str, str | Code]
Options = Iterator[Option]
Kind = TypeVar("Kind", bound=Op)
Speller = Callable[["Site", Kind], Options]


class NoSpellingError(Exception):
    """For an operation that a spelling is built from."""


class Spellings:
    """A framework's ways of writing each operation.

    A speller yields every spelling that applies at a site, as (name, code). The first is the default. Names are
    stored in cases, so they never change.
    """

    def __init__(self, defaults: "Spellings | None" = None) -> None:
        self.spellers: dict[str, Speller[Any]] = dict(defaults.spellers) if defaults else {}
        self.names: dict[str, tuple[str, ...]] = dict(defaults.names) if defaults else {}

    def of(self, kind: type[Kind], names: str = "") -> Callable[[Speller[Kind]], Speller[Kind]]:
        def register(speller: Speller[Kind]) -> Speller[Kind]:
            if not inspect.isgeneratorfunction(speller):
                raise TypeError(f"the speller of {kind.__name__} must yield each (name, code), and not return it")
            for op in (op for op, known in OPERATIONS.items() if issubclass(known, kind)):
                self.spellers[op], self.names[op] = speller, tuple(names.split())
            return speller

        return register

    def always(self, kind: type[Op], **templates: str) -> None:
        """For spellings that apply everywhere. In a template, `{0}` is the first argument and `{args}` all of them."""

        @self.of(kind, " ".join(templates))
        def speller(site: Site, op: Op) -> Options:
            for name, template in templates.items():
                yield name, template.format(*site.args, args=listed(site.args), op=op)

        speller.__doc__ = str(templates)


class DataFacts(NamedTuple):
    non_finite: bool  # an input has NaN or infinity, or the program makes floats of bits
    nan: bool  # it has NaN, or infinity and arithmetic that can make NaN of that
    resized: bool  # the calls differ in their sizes
    resized_from_one: bool = False  # a size that differs is 1 in some call


@dataclass(slots=True)
class Site:
    """One step, in its place in a program."""

    op: Op
    args: list[Operand]
    result: TensorType
    out: str  # the name that the result is bound to
    mode: "Mode"
    data: DataFacts
    names: Container[str]  # all that the program uses
    settings: Settings
    around: tuple[Transform, ...] = ()
    lanes: tuple[int, ...] = ()  # of each vmap around it
    in_place: bool = False  # only in a framework with views
    body: str = ""  # for a transform, the name of its emitted function
    returned: TensorType | None = None  # and what that returns

    @property
    def target(self) -> Target:
        return self.mode.target

    @property
    def mesh(self) -> Shape:
        return self.settings.mesh

    @property
    def differentiating(self) -> bool:
        return any(isinstance(outer, Derivative) for outer in self.around)

    @property
    def order(self) -> int:
        """How many times it is differentiated."""
        return derivatives_in(self.around)

    @property
    def forward_mode(self) -> bool:
        return any(isinstance(outer, Derivative) and outer.is_forward for outer in self.around)

    @property
    def reverse_mode(self) -> bool:
        return any(isinstance(outer, Derivative) and not outer.is_forward for outer in self.around)

    @property
    def batching(self) -> bool:
        """Whether it runs under a vmap, the one inside a Jacobian included."""
        return bool(self.lanes) or any(isinstance(outer, Jacobian) for outer in self.around)

    def temporary(self, purpose: str) -> str:
        name = f"{self.out.rstrip('_')}_{purpose}"
        return name + "_" * (name in self.names)

    def usual_options(self) -> Options:
        """The framework's spellings, for a mode's speller that adds to them."""
        return self.mode.backend.spellings.spellers[self.op.op](self, self.op)

    def expression(self, op: Op, *args: Operand) -> Operand:
        """Another operation, in its first spelling that is a plain expression."""
        result = op.result([arg.type for arg in args])
        site = replace(self, op=op, args=list(args), result=result, in_place=False)
        options = speller(site, op) if (speller := self.mode.speller(op.op)) else ()
        if (text := next((code for _, code in options if isinstance(code, str)), None)) is None:
            raise NoSpellingError
        mapped, differentiated = frozenset().union(*(x.mapped for x in args)), any(x.differentiated for x in args)
        return Operand(text, result.dtype, result.shape, mapped=mapped, differentiated=differentiated)


def keywords(**given: object) -> str:
    """`, name=value` for each that is not None."""
    return "".join(f", {name}={value}" for name, value in given.items() if value is not None)


def listed(items: Iterable[object]) -> str:
    """Operands or texts, joined by commas."""
    return ", ".join(map(str, items))
