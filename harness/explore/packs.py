"""Run several programs in one compilation or one build, and give each its own verdict."""

import re
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple, TypeVar

from harness.backends import backends
from harness.backends.backend import Switch, UnsupportedError
from harness.backends.emit import Source, emit, switched
from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.check.case import built_quickly, check_source
from harness.explore.declines import Fact
from harness.explore.skipping import Frequent
from harness.worker.judge import Verdict, judge, run_calls
from harness.worker.pool import OutOfTimeError, WorkerPool
from oracles.case import Case
from oracles.errors import InvalidCaseError
from oracles.reference import Expectation
from oracles.rewrite import packed, packed_name
from oracles.verdict import CallResult, Mismatch

_PLACE_IN_PACK = re.compile(r"\bp(\d+)_")
# How many packs' worth may wait. Past this, the fullest and the oldest take turns to run as they are.
_WAITING_PACKS = 4
# Compile time can grow much faster than a pack does. One that takes longer is given up, and its programs run alone.
SLOW_SECONDS = 40.0
# Of a shared build. A program waits once for its first graph, and again for a backward pass or for other sizes.
_ROUNDS = 4

Item = TypeVar("Item")


@dataclass(eq=False)
class Spelled:
    """A program that is ready to run."""

    source: Source
    expected: list[Expectation]
    digest: int
    keys: set[str]  # of the coverage map
    resembles: list[Frequent]  # the frequent findings that it may well meet again
    facts: Collection[Fact] = ()  # by which a user's function may decline it
    pack_key: object = None  # equal for programs that can share a pack; None for one that is to run alone
    quickly: bool = False  # it has the mode's quick build even if it runs alone


class Judged(NamedTuple):
    program: Spelled
    verdict: Verdict
    pack: Case | None  # what it ran in, if not alone


class PackFailure(NamedTuple):
    """A pack raised, crashed or hung, and none of its parts did."""

    pack: Case
    mismatch: Mismatch


class WaitingPacks:
    """Programs wait here, across batches, until there are enough of one sort to fill a pack."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._by_sort: dict[object, list[Spelled]] = defaultdict(list)
        self._early_turns = cycle((False, True))

    def add(self, sort: object, program: Spelled) -> None:
        self._by_sort[sort].append(program)

    def due(self, room: int) -> list[Spelled]:
        """The next pack to run, or none. `room` is how many more programs are wanted."""
        sort = max(self._by_sort, key=lambda each: len(self._by_sort[each]), default=None)
        waiting = sum(map(len, self._by_sort.values()))
        if sort is None or (len(self._by_sort[sort]) < self.size and waiting < min(room, _WAITING_PACKS * self.size)):
            return []
        if len(self._by_sort[sort]) < self.size and next(self._early_turns):
            sort = next(iter(self._by_sort))
        return self._by_sort.pop(sort)[:room]


def _part_of(seen: CallResult, place: int) -> CallResult:
    """One program's share of a pack's result, under its own names."""
    prefix = packed_name(place, "")

    def own(part: dict[str, Item]) -> dict[str, Item]:
        return {name.removeprefix(prefix): value for name, value in part.items() if name.startswith(prefix)}

    return CallResult(own(seen.outputs), own(seen.after), own(seen.addresses), tuple(own(dict.fromkeys(seen.moved))))


def _split(programs: Sequence[Spelled], trace: str) -> tuple[Sequence[Spelled], Sequence[Spelled]]:
    """A traceback that quotes a line names its program, which saves halving the pack."""
    named = [int(number) for number in _PLACE_IN_PACK.findall(trace)[-1:] if int(number) < len(programs)]
    first = [programs[named[0]]] if named else programs[: len(programs) // 2]
    return first, [program for program in programs if program not in first]


def run_alone(pool: WorkerPool, target: Target, program: Spelled, switch: Switch | None = None) -> Judged:
    """A hang here is only suspected. Triage waits the whole timeout for it, when the run can afford that."""
    source = built_quickly(program.source, target) if program.quickly else program.source
    source = switched(source, switch) if switch else source
    with pool.within(pool.patience(target)):
        verdict = check_source(pool, source, target, program.expected, exploring=True)
    return Judged(program, verdict, None)


def _run_with_shared_build(pool: WorkerPool, target: Target, programs: Sequence[Spelled]) -> Iterator[Judged]:
    """An error or a lateness may be due to another program's part of the build, so it counts only if it comes alone."""
    waiting, doubtful = {uuid.uuid4().hex: program for program in programs}, []
    for _ in range(_ROUNDS):
        for ticket, program in list(waiting.items()):
            with pool.within(pool.patience(target)):
                results = pool.run(program.source, target, ticket)
            if not results:
                continue
            del waiting[ticket]
            if (failure := results[-1].failure) and failure.kind != "crash":
                doubtful.append(program)
            else:
                yield Judged(program, judge(program.source, program.expected, results), None)
    yield from (run_alone(pool, target, program) for program in (*doubtful, *waiting.values()))


def run_pack(
    pool: WorkerPool, target: Target, programs: Sequence[Spelled], halve: bool = False
) -> Iterator[Judged | PackFailure]:
    """A pack that raises, crashes or hangs is split until the program to blame runs alone."""
    if len(programs) == 1:
        yield run_alone(pool, target, programs[0])
        return
    if all(mode_of(target).shared_build(program.source.case.settings) for program in programs):
        yield from _run_with_shared_build(pool, target, programs)
        return
    together = packed([program.source.case for program in programs])
    try:
        source = emit(together, backends()[target.framework], target)
    except (InvalidCaseError, UnsupportedError):  # together they are past a cap, or meet a limit
        for part in _split(programs, ""):
            yield from run_pack(pool, target, part)
        return
    with pool.within(SLOW_SECONDS):
        results = run_calls(pool, source, target)
    failure = results[-1].failure
    if failure and failure.kind == "hang" and pool.options.timeout(target) > SLOW_SECONDS:
        yield from (run_alone(pool, target, program) for program in programs)
        return
    if failure is None:
        for number, program in enumerate(programs):
            parts = [_part_of(seen, number) for seen in results]
            yield Judged(program, judge(program.source, program.expected, parts), together)
        return
    whole = Verdict.of_failure(source, results)
    unexplained = [PackFailure(together, mismatch) for mismatch in whole.mismatches]
    try:
        for place, part in enumerate(_split(programs, "" if halve else failure.trace)):
            # If the program that the traceback named passes alone, tracebacks mislead here, and the rest is halved.
            misled = halve or bool(place and unexplained)
            for outcome in run_pack(pool, target, part, misled):
                if isinstance(outcome, PackFailure) or any(seen.failure for seen in outcome.verdict.results):
                    unexplained = []
                yield outcome
    except OutOfTimeError:
        # Nobody is to blame yet. An exception is cheap to meet again, but a run may have time for one hang only.
        if failure.kind != "exception":
            yield from unexplained
        raise
    yield from unexplained
