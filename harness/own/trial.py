"""One case run with the user's functions, and on demand with the framework's own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from harness.backends import backends
from harness.backends.backend import UnsupportedError
from harness.backends.emit import Source, emit
from harness.backends.site import Target
from harness.backends.targets import mode_of, simpler_modes
from harness.own.accuracy import with_wide_sums
from harness.own.errors import Raised
from harness.own.frameworks import Framework, Variation, framework_of
from harness.own.guards import Guard
from harness.own.rewrite import Rewritten, rewritten
from harness.worker.error_words import error_key
from harness.worker.helpers import STANDARD_MODULES
from harness.worker.judge import run_calls
from harness.worker.pool import WorkerPool
from oracles.case import Case
from oracles.errors import InvalidCaseError
from oracles.reference import Estimate, Expectation, expectations
from oracles.verdict import CallResult, Failure, Mismatch, mismatches, wrong_elements

_IMPORTS = f"import {', '.join(STANDARD_MODULES)}\nfrom unittest import mock"  # for the poison and the guards


def is_same(found: Mismatch, rival: Mismatch) -> bool:
    """Whether `found` is wrong only as `rival` is: by the same error, or with the same values in the same places."""
    if (found.kind, found.partner) != (rival.kind, rival.partner):
        return False
    if found.failure:
        return error_key(found.failure) == error_key(rival.failure)
    if not (found.got and rival.got and found.expected):
        return found.got is rival.got
    got, theirs = found.got.array, rival.got.array
    if (found.got.dtype, got.shape) != (rival.got.dtype, theirs.shape):
        return False
    if got.shape != found.expected.shape:
        return True
    error = None if found.expected.error is None else 2 * found.expected.error
    apart = wrong_elements(Estimate(found.expected.dtype, theirs, error), got)
    return not (apart & wrong_elements(found.expected, got)).any()


@dataclass
class Trial:
    pool: WorkerPool
    emitted: Source
    target: Target
    reference: Sequence[Expectation]
    variation: Variation | None = None
    guard: Guard | None = None

    @property
    def case(self) -> Case:
        return self.emitted.case

    @property
    def framework(self) -> Framework:
        return framework_of(self.target.framework)

    @cached_property
    def source(self) -> Source:
        poison, settings = self.framework.poison, self.framework.settings_for(self.case)
        added = [_IMPORTS, self.guard.source(self.target) if self.guard else "", poison, settings]
        source = replace(self.emitted, prelude="\n".join([self.emitted.prelude, *added, ""]))
        return self.variation.applied_to(source) if self.variation else source

    @cached_property
    def own(self) -> Rewritten:
        replacements = self.pool.options.own.replacements_in(self.target.framework)
        return rewritten(self.source, self.target, replacements, self.guard.name if self.guard else "")

    @cached_property
    def hosts(self) -> set[str]:
        return {host for each in self.own.called for host in each.hosts}

    @cached_property
    def expected(self) -> Sequence[Expectation]:
        return with_wide_sums(self.case, self.hosts, self.reference)

    @cached_property
    def results(self) -> list[CallResult]:
        return run_calls(self.pool, self.own.source, self.target)

    @cached_property
    def theirs(self) -> list[CallResult]:
        control = self.guard and rewritten(self.source, self.target, self.own.called, self.guard.name, control=True)
        return run_calls(self.pool, control.source if control else self.source, self.target)

    @cached_property
    def found(self) -> list[Mismatch]:
        """Everything that went wrong, whoever is to blame."""
        if (failure := self.results[-1].failure) and failure.kind != "exception":
            # A lost worker cannot say which call it was in, so all of them are kept.
            return [Mismatch(failure.kind, len(self.case.calls) - 1, failure.summary, failure=failure)]
        pairs = enumerate(zip(self.expected, self.results, strict=False))
        return [found for call, pair in pairs for found in mismatches(*pair, call)]

    def rivals(self, found: Mismatch) -> list[Mismatch]:
        """What is wrong with the same value of the same call, when the framework's own functions run."""
        call = min(found.call, len(self.theirs) - 1)  # after an error there are no more
        theirs = mismatches(self.expected[call], self.theirs[call], call)
        return [each for each in theirs if each.name is None or each.name == found.name]

    def is_right_with_dense_results(self, found: Mismatch) -> bool:
        """Any strides are right for a result, but a later step of the framework's may mishandle them."""
        if not self.framework.dense or len(self.case.program.operations()) < 2:
            return False
        source = rewritten(self.source, self.target, self.own.called, wrapper="dense").source
        results = run_calls(self.pool, replace(source, prelude=source.prelude + self.framework.dense), self.target)
        if not results[-1].notes:  # nothing was changed, so a pass could only be luck
            return False
        call = min(found.call, len(results) - 1)
        return not any(each.name in (None, found.name) for each in mismatches(self.expected[call], results[call], call))

    def raised(self, failure: Failure) -> Raised:
        return Raised(failure, self.framework)

    def eagerly(self, case: Case) -> "Trial | None":
        """Another case in eager mode on the same device, if it can run there and calls one of the functions."""
        eager, *_ = *simpler_modes(self.target), self.target
        if mode_of(eager).compiled:
            return None
        try:
            trial = Trial(self.pool, emit(case, backends()[eager.framework], eager), eager, expectations(case))
        except (UnsupportedError, InvalidCaseError):
            return None
        return trial if trial.own.called else None
