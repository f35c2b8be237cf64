"""The reducer knows only a predicate, remembers its answers, and stops when time is up."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from harness.reduce import arguments, cuts, lowerings, simplifications
from harness.worker.pool import OutOfTimeError
from oracles.case import Case

Edit = Callable[[Case], cuts.Candidates]
# Given the failing case and candidates, those that are seen to pass by some quicker means than trying each.
Passing = Callable[[Case, Sequence[Case]], Iterable[Case]]

CUTS: tuple[Edit, ...] = (
    cuts.fewer_calls,
    simplifications.plain_settings,
    simplifications.plain_layouts,
    cuts.earlier_ends,
    cuts.values_as_inputs,
    cuts.unwrapped,
    cuts.earlier_results,
    cuts.bypasses,
)
SIMPLIFICATIONS: tuple[Edit, ...] = (
    simplifications.plain_spellings,
    simplifications.plain_dtypes,
    simplifications.smaller_sizes,
    simplifications.plain_attributes,
    simplifications.plain_lanes,
    cuts.out_of_place,
    simplifications.plain_data,
    simplifications.without_special_values,
    lowerings.writes_as_reads,
)
# These only help the reader, so they come last.
POLISH: tuple[Edit, ...] = (simplifications.lower_ranks, simplifications.smaller_axes)
ARGUMENTS: tuple[Edit, ...] = (
    arguments.views_as_inputs,
    arguments.plain_indices,
    arguments.whole_sources,
    # With each argument an input, these show whose layout the bug needs.
    simplifications.plain_layouts,
    arguments.shorter_buffers,
    simplifications.plain_data,
)


class Reducer:
    def __init__(
        self, case: Case, fails: Callable[[Case], bool], seconds: float, passing: Passing | None = None
    ) -> None:
        self.case, self.fails, self.passing = case, fails, passing
        self.until = time.monotonic() + seconds
        self._tried = {case.digest}

    def _untried(self, edit: Edit) -> Iterator[Case]:
        for candidate in edit(self.case):
            if time.monotonic() > self.until:
                raise OutOfTimeError
            if candidate and candidate.program.inputs and candidate.digest not in self._tried:
                yield candidate

    def _takes_one_of(self, candidates: Iterable[Case]) -> bool:
        for candidate in (each for each in candidates if each.digest not in self._tried):
            self._tried.add(candidate.digest)
            if self.fails(candidate):
                self.case = candidate
                return True
        return False

    def _improves(self, edit: Edit) -> bool:
        return self._takes_one_of(self._untried(edit))

    def _rule_out(self, candidates: Iterable[Case]) -> None:
        """For when few of them are expected to fail. Otherwise the first that does would make the rest useless."""
        if self.passing:
            distinct = list({candidate.digest: candidate for candidate in candidates}.values())
            self._tried.update(candidate.digest for candidate in self.passing(self.case, distinct))

    def run(self, edits: Sequence[Edit]) -> bool:
        """Apply each edit for as long as it helps. Says whether any did."""
        before = self.case
        for edit in edits:
            while self._improves(edit):
                pass
        return self.case is not before

    def simplify(self) -> None:
        while self.run(SIMPLIFICATIONS):
            self._rule_out(candidate for edit in CUTS for candidate in self._untried(edit))
            if not self.run(CUTS):
                break

    def needs(self, holds: Callable[[Case], bool]) -> bool:
        """Whether the failure needs something that holds of the case: it does if each simplification that takes that
        away passes. The other simplifications are not tried."""
        without = [candidate for edit in SIMPLIFICATIONS for candidate in self._untried(edit) if not holds(candidate)]
        self._rule_out(without)
        return not self._takes_one_of(without)

    def try_lowering(self) -> None:
        """A lowering adds reshapes and constants, so it stays only if the cuts remove as much again."""
        before = self.case
        try:
            if self._improves(lowerings.flat_addressing):
                self.run(CUTS)
                self.simplify()
        finally:
            if len(self.case.program.operations()) > len(before.program.operations()):
                self.case = before

    def polish(self, seconds: float) -> None:
        """It gets a short while of its own, and makes way for any cut that it opens up."""
        self.until = min(self.until, time.monotonic() + seconds)
        while self.run(POLISH) and self.run((*CUTS, *SIMPLIFICATIONS)):
            pass

    def show_arguments(self, seconds: float) -> None:
        """For a user's function. It comes last, since `polish` prefers a smaller input to a plainer call."""
        self.until = time.monotonic() + seconds
        while self.run(ARGUMENTS) and self.run(SIMPLIFICATIONS):
            pass
