"""Every wiring of two to four copies, views and writes, in turn. Only the details of each step are drawn.

A bug in how a compiler tracks memory needs the right few steps on the right few values. Drawing repeats the common
wirings long before it has met the rare ones.
"""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

from oracles.dtypes import COMPLEXES, NUMBERS
from oracles.ops import glue
from oracles.ops.gather import Index
from oracles.tensor_type import with_size
from strategies.assembly import Assembly
from strategies.batches import BATCH_SIZE, drawn_by
from strategies.builder import Builder, Value, need
from strategies.choices import Choices
from strategies.draft import Draft
from strategies.features import SIZE_CLASSES, Features, LaterCalls
from strategies.operands import carved, scalar
from strategies.views import any_part, assign_within, view, write_from

_INPUTS = 2
# Whether a step gives a new value, and whether it has a source beside its subject.
_KINDS = {
    "copy": (True, False),
    "view": (True, False),
    "updated_from": (True, True),
    "write_from": (False, True),
    "write_number": (False, False),
}


class Wire(NamedTuple):
    """One step. Values are numbered as they come: the two inputs, then each result."""

    kind: str
    subject: int
    source: int | None


Wiring = tuple[Wire, ...]


def _any_copy(build: Builder, x: Value) -> Value:
    if x.dtype in NUMBERS and build.choose.chance(35):
        return build.add(glue.Binary, x, scalar(build, x.dtype), fn=build.choose.pick(("add", "mul")))
    if x.rank and build.choose.chance(25):  # a compiler that reads through it reads other elements than it writes
        return build.add(glue.Flip, x, axis=build.choose.below(x.rank))
    return build.add(glue.Copy, x)


def _any_view(build: Builder, x: Value) -> Value:
    need(x.rank and all(x.shape))
    choose = build.choose
    form = choose.weighted({"part": 12, "transposed": 3 * (x.rank > 1), "reshaped": 1, "expanded": 2, "other": 9})
    if form == "other":
        return view(build, x, any_family=True)
    if form == "transposed":
        return build.add(glue.Transpose, x, axes=tuple(range(x.rank))[::-1])
    if form == "reshaped":
        return build.add(glue.Reshape, x, shape=x.shape[::-1])
    if form == "expanded":
        return build.add(glue.Broadcast, carved(build, x, with_size(x.shape, choose.below(x.rank), 1)), shape=x.shape)
    return any_part(build, x)


def _fitted(build: Builder, source: Value, x: Value) -> Value:
    """`source` with the rank and dtype of `x`, which a view may have changed."""
    need(all(source.shape) and (source.dtype in COMPLEXES) <= (x.dtype in COMPLEXES))
    if extra := source.rank - x.rank:
        source = build.add(Index, source, key=(0,) * extra + (None,) * -extra)
    return source if source.dtype == x.dtype else build.add(glue.Cast, source, dtype=x.dtype)


def _step(build: Builder, x: Value, kind: str, source: Value | None) -> Value:
    if source == x and kind == "write_from" and build.choose.chance(25):
        return assign_within(build, x)
    if source:
        return write_from(build, x, _fitted(build, source, x), in_place=kind == "write_from")
    if kind == "write_number":
        return write_from(build, x, scalar(build, x.dtype), in_place=True)
    return _any_copy(build, x) if kind == "copy" else _any_view(build, x)


def _extended(wiring: Wiring, values: int, length: int) -> Iterator[Wiring]:
    if len(wiring) == length:
        yield wiring
        return
    for name, (gives_value, has_source) in _KINDS.items():
        for subject in range(values) if wiring else (0,):  # the inputs are alike, so the first step takes the first
            for source in range(values) if has_source else (None,):
                yield from _extended((*wiring, Wire(name, subject, source)), values + gives_value, length)


def _is_connected(wiring: Wiring) -> bool:
    """Steps that share no value are two shorter wirings."""
    groups: list[set[int | None]] = []
    made = _INPUTS
    for name, subject, source in wiring:
        touched = {subject, source, made if _KINDS[name][0] else None} - {None}
        made += _KINDS[name][0]
        joined = touched.union(*(group for group in groups if group & touched))
        groups = [*(group for group in groups if not group & touched), joined]
    return len(groups) == 1


@functools.cache
def wirings(length: int) -> list[Wiring]:
    return list(filter(_is_connected, _extended((), _INPUTS, length)))


@functools.lru_cache(maxsize=3)
def _shuffled(run_seed: int, length: int) -> list[Wiring]:
    return Random(f"wirings {run_seed}").sample(wirings(length), len(wirings(length)))


def wiring_at(run_seed: int, place: int) -> Wiring:
    """Of every eight, one has two steps, five have three and two have four. Each length starts again at its end."""
    turn, rest = divmod(place, 8)
    length, share, first = (2, 1, 0) if rest < 1 else (3, 5, 1) if rest < 6 else (4, 2, 6)
    order = _shuffled(run_seed, length)
    return order[(turn * share + rest - first) % len(order)]


def for_wirings(choose: Choices, features: Features) -> Features:
    """Small tensors. Inputs that share memory, in every call or only in later ones, are wirings too."""
    later_calls: LaterCalls = "layout" if choose.chance(25) else "data"
    return replace(
        features,
        long_sizes=SIZE_CLASSES["vector"] if choose.chance(20) else (),
        common_size=choose.pick((3, 4, 4, 5)),
        empty=False,
        misuse=False,
        special_values=False,
        layouts=later_calls == "layout" or choose.chance(25),
        later_calls=later_calls,
        settings=features.settings.replace(dynamic=False),
    )


def wired(choose: Choices, features: Features, wiring: Wiring) -> Draft | None:
    assembly = Assembly(choose, features, ranks={2: 1, 1: 1})
    build = assembly.build
    assembly.add(lambda build, x: build.argument(x.type), build.pool[0])
    values = build.pool[:]
    for kind, subject, source in wiring:
        # A reshape may be a view or a copy, so it cannot be used once its source has been written.
        if any(values[number] not in build.pool for number in (subject, source) if number is not None):
            return None
        step = functools.partial(_step, kind=kind, source=None if source is None else values[source])
        if not (result := assembly.add(step, values[subject], returned=choose.chance(40))):
            return None
        values += [result] if _KINDS[kind][0] else []
    return assembly.draft()


def wired_batch(run_seed: int, number: int, features: Features) -> list[Draft]:
    # Hypothesis starts each batch with its simplest example, which is left out. The one before the batch stands in.
    places = itertools.count(number * (BATCH_SIZE - 1) - 1)
    key = f"wirings {run_seed} {number}"
    return drawn_by(lambda choose: wired(choose, features, wiring_at(run_seed, next(places))), key)
