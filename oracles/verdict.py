"""Judge what a framework did against what the reference expects."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from oracles.caps import MAX_ELEMENTS
from oracles.dtypes import INEXACT, Array
from oracles.reference import Estimate, Expectation

Kind = Literal["value", "shape", "dtype", "mutation", "alias", "exception", "missing-error", "crash", "hang"]
_SHOWN_CANDIDATES = 4


def symptom(kind: Kind) -> Kind:
    """A wrong value in an output and in an input are one symptom; reduction may turn one into the other."""
    return "value" if kind == "mutation" else kind


class Tensor(NamedTuple):
    dtype: str
    array: Array


class Failure(NamedTuple):
    """A call that did not return."""

    kind: Literal["exception", "crash", "hang"]
    summary: str  # one line: the root cause's type and message, or the signal
    origin: str = ""  # the framework's file and function that raised, or the innermost of a crash
    trace: str = ""
    classes: tuple[str, ...] = ()  # the exception's class and its bases, with their modules
    frames: tuple[tuple[str, str], ...] = ()  # under a user's function: each one's module, and what it was doing
    innermost: str = ""  # `origin`, unless the program's own line called the native code that raised
    is_fatal: bool = False  # an exception after which the device no longer answers, which is how a GPU crashes


@dataclass
class CallResult:
    """What one call gave."""

    outputs: dict[str, Tensor] = field(default_factory=dict)
    after: dict[str, Tensor] = field(default_factory=dict)  # inputs, and buffers where the framework has views
    # Where the framework has views: the storage of each output, input and buffer that is not empty.
    addresses: dict[str, int] = field(default_factory=dict)
    moved: tuple[str, ...] = ()  # inputs whose address changed during the call
    failure: Failure | None = None
    notes: frozenset[str] = frozenset()  # words that the source has added to its set `notes` so far


@dataclass(frozen=True, eq=False)
class Mismatch:
    kind: Kind
    call: int
    message: str
    name: str | None = None  # the output, input or buffer that is wrong
    expected: Estimate | None = None
    got: Tensor | None = None
    failure: Failure | None = None
    partner: str | None = None  # for an alias, the other value


def _within(got: Array, value: Array, error: Array | float) -> Array:
    with np.errstate(all="ignore"):  # even comparing a signalling NaN warns
        same = (got == value) | ((got != got) & (value != value))
        if got.dtype.kind not in "fc":
            return np.asarray(same | (error == np.inf))
        return np.asarray(same | (np.abs(got - value) <= error) | (error == np.inf))


def wrong_elements(expected: Estimate, got: Array) -> Array:
    """Where `got`, which has the right shape, is not a right result. The sign of zero is not judged."""
    wrong = np.array(~_within(got, expected.value, 0.0 if expected.error is None else expected.error))
    if expected.candidates is not None:
        for place, candidates in np.ndenumerate(expected.candidates):
            if candidates:
                values, errors = map(np.array, zip(*candidates, strict=True))
                wrong[place] = not _within(np.asarray(got[place]), values, errors).any()
    return wrong


def allowed_at(expected: Estimate, place: tuple[int, ...]) -> tuple[str, float]:
    """What one element may be, in words, and the rounding bound around that."""
    candidates = None if expected.candidates is None else expected.candidates[place]
    if not candidates:
        return str(expected.value[place]), float(expected.errors()[place])
    values = list(dict.fromkeys(str(value) for value, _ in candidates))
    others = ["another of the duplicates"] * (len(values) > _SHOWN_CANDIDATES)
    return " or ".join(values[:_SHOWN_CANDIDATES] + others), max(error for _, error in candidates)


def _difference(name: str, expected: Estimate, got: Tensor) -> tuple[Kind, str] | None:
    if got.array.shape != expected.shape:
        return "shape", f"{name} has shape {list(got.array.shape)}, not {list(expected.shape)}"
    if got.dtype != expected.dtype:
        return "dtype", f"{name} has dtype {got.dtype}, not {expected.dtype}"
    with np.errstate(all="ignore"):  # for a signalling NaN
        if expected.candidates is None and (got.array == expected.value).all():
            return None
    wrong = wrong_elements(expected, got.array)
    if not wrong.any():
        return None
    place = tuple(int(coordinate) for coordinate in np.argwhere(wrong)[0])
    value, bound = allowed_at(expected, place)
    allowed = f" (within {bound:.3g})" if bound and expected.dtype in INEXACT else ""
    first = f"{name}{list(place) or ''} is {got.array[place]}, not {value}{allowed}"
    return "value", f"{first}; {wrong.sum()} of {wrong.size} elements differ"


def _portable(got: Tensor) -> Tensor | None:
    """A mismatch is sent between processes, and a corrupted shape can stand for terabytes."""
    return got if got.array.size <= MAX_ELEMENTS else None


def _aliasing(expected: Expectation, seen: CallResult, call: int) -> Iterator[Mismatch]:
    for name in seen.moved:
        yield Mismatch("alias", call, f"{name} moved to another address", name)
    memory = expected.typing.memory
    names = [name for name in (*expected.after, *expected.outputs) if name in seen.addresses and name in memory.roots]
    for place, name in enumerate(names):
        for other in names[:place] if name in expected.outputs else ():
            shares = seen.addresses[name] == seen.addresses[other]
            if shares != memory.shared(name, other) and memory.uncertain.isdisjoint((name, other)):
                message = f"{name} {'shares' if shares else 'does not share'} memory with {other}"
                yield Mismatch("alias", call, message, name, partner=other)


def mismatches(expected: Expectation, seen: CallResult, call: int) -> Iterator[Mismatch]:
    """Everything wrong with one call: shape, dtype and values of outputs, then the inputs, then aliasing."""
    if seen.failure:
        if not (expected.raises and seen.failure.kind == "exception"):
            yield Mismatch(seen.failure.kind, call, seen.failure.summary, failure=seen.failure)
        return
    if expected.raises:
        yield Mismatch("missing-error", call, "the invalid program returned a result")
        return
    for name, estimate in expected.outputs.items():
        if found := _difference(name, estimate, seen.outputs[name]):
            yield Mismatch(found[0], call, found[1], name, estimate, _portable(seen.outputs[name]))
    for name, got in seen.after.items():
        if found := _difference(name, expected.after[name], got):
            yield Mismatch("mutation", call, f"after the call, {found[1]}", name, expected.after[name], _portable(got))
    yield from _aliasing(expected, seen, call)
