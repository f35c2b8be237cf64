"""What is checked: a function, the maker of its inputs and its reference, each with its framework."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from harness.worker.own_code import Imported
from oracles.errors import InputError
from oracles.function_case import FunctionCall
from reports.finding import OwnNames
from strategies.calls import ANY_SIZE

NUMPY = "numpy"
FLOAT_DTYPES = ("float32", "float16", "bfloat16", "float64")
_USUAL_DTYPES = FLOAT_DTYPES[:3]  # few kernels take float64, and JAX does not by default


class Named(NamedTuple):
    """As the user named them."""

    function: Imported
    inputs: Imported
    reference: Imported | None = None

    def names(self) -> OwnNames:
        return OwnNames(
            function=self.function.typed,
            inputs=self.inputs.typed,
            reference=self.reference.typed if self.reference else "",
        )


class Code(NamedTuple):
    imported: Imported
    framework: str
    packages: tuple[str, ...] = ()  # the frameworks that a reproducer must seed before it imports this

    @property
    def dotted(self) -> str:
        return f"{self.imported.module}.{self.imported.name}"


@dataclass(frozen=True)
class Subject:
    function: Code
    maker: Code
    reference: Code  # the function itself, if the user named none
    argument_names: tuple[str, ...]
    sizes: Mapping[str, range]
    choices: Mapping[str, Sequence[str]]
    has_64_bits: bool = True  # JAX, by default, has not

    @property
    def is_its_own_reference(self) -> bool:
        return self.reference == self.function

    @property
    def is_port(self) -> bool:
        return self.reference.framework != self.function.framework

    def takes(self, call: FunctionCall) -> bool:
        """A stored call may be of a maker that has changed since. Any float dtype will do, whatever is drawn."""
        sized = call.sizes.keys() == self.sizes.keys() and all(call.sizes[n] in self.sizes[n] for n in self.sizes)
        chosen = call.choices.keys() == self.choices.keys()
        return (
            sized
            and chosen
            and all(text in self.choices[name] or name == "dtype" for name, text in call.choices.items())
        )


def _drawn(
    maker: Imported, parameters: Mapping[str, Any], dtypes: Sequence[str]
) -> tuple[dict[str, range], dict[str, list[str]]]:
    sizes, choices = {}, {}
    for name, kind in parameters.items():
        if name == "dtype" and "range" not in kind:
            asked = dtypes or kind.get("choices", _USUAL_DTYPES)
            choices[name] = [each for each in dict.fromkeys(asked) if each in kind.get("choices", FLOAT_DTYPES)]
        elif "choices" in kind:
            choices[name] = list(dict.fromkeys(kind["choices"]))
        else:
            allowed = range(*kind["range"]) if kind else ANY_SIZE
            sizes[name] = allowed if allowed.step > 0 else allowed[::-1]
        if not (sizes.get(name) or choices.get(name)) and not (name == "dtype" and dtypes):
            raise InputError(f"{maker}: the default of `{name}` is empty, so there is nothing to draw from")
    for dtype in (each for each in dtypes if each not in choices.get("dtype", ())):
        if "dtype" not in parameters:
            raise InputError(f"--dtype {dtype}: {maker} has no parameter `dtype` that is drawn")
        raise InputError(f"--dtype {dtype}: choose from {', '.join(parameters['dtype'].get('choices', FLOAT_DTYPES))}")
    return sizes, choices


def _frameworks(seen: Mapping[str, Any]) -> list[str]:
    return [name for name in seen["frameworks"] if name != NUMPY]


def subjects_of(
    named: Named, seen: Mapping[Imported, Any], dtypes: Sequence[str], targeted: Sequence[str]
) -> list[Subject]:
    """The likeliest first. There are several if the reference's code names no framework, as with `x @ y`."""
    function, maker = seen[named.function], seen[named.inputs]
    reference = seen[named.reference or named.function]
    for each in (each for each in named if each and seen[each]["is_class"]):
        raise InputError(f"{each}: is a class. Name a function, or an instance such as `block = {each.name}()`")
    made_in = next(iter(_frameworks(maker)), NUMPY)
    told = [*_frameworks(function), *(targeted if len(targeted) == 1 else ()), *_frameworks(maker)]
    framework = next(iter(told or (function["beside"] if len(function["beside"]) == 1 else ())), None)
    if framework is None:
        raise InputError(
            f"{named.function}: its code names none of PyTorch, JAX, TensorFlow and MLX. Say which it is with "
            "--target, such as --target 'torch:*'. A function of NumPy can be only the reference"
        )
    possible = _frameworks(reference)[:1] or [made_in, framework, NUMPY]
    if reference["frameworks"] == [NUMPY] or (not reference["frameworks"] and made_in == NUMPY):
        possible = [NUMPY, *possible]
    sizes, choices = _drawn(named.inputs, maker["parameters"], dtypes)
    checked = Code(named.function, framework, tuple(function["packages"]))
    return [
        Subject(
            checked,
            Code(named.inputs, made_in, tuple(maker["packages"])),
            Code(named.reference, each, tuple(reference["packages"])) if named.reference else checked,
            tuple(function["names"] or reference["names"]),
            sizes,
            choices,
            has_64_bits="jax" not in (framework, each) or function["has_64_bits"] or reference["has_64_bits"],
        )
        for each in dict.fromkeys(possible if named.reference else [framework])
    ]
