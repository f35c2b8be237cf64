"""The experiment that names one part of a compiler, within the switches that cure a case."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from harness.backends.backend import Switch
from harness.backends.finer import Tried, finer_cures
from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.check.case import check_case
from harness.experiments.rerun import Experiment
from harness.experiments.sample import Sample, sample_of
from harness.triage.sameness import fails_alike_in
from harness.worker.pool import WorkerPool


@dataclass(frozen=True)
class Narrow(Experiment):
    simplest: Target  # the one on which the switches were tried
    cures: tuple[str, ...]

    def _tried(self, pool: WorkerPool, switch: Switch) -> Tried:
        assert self.subject.mismatch
        with pool.within(pool.patience(self.simplest)):
            verdict = check_case(pool, self.subject.case, self.simplest, switch, quickly=True)
        passes = not (verdict.limit or verdict.mismatches)
        alike = any(fails_alike_in(found, self.subject.mismatch) for found in verdict.mismatches)
        return Tried(passes, {note for result in verdict.results for note in result.notes}, not (passes or alike))

    def run(self, pool: WorkerPool) -> Iterator[Sample]:
        """A lost worker cannot tell which parts it used, and the user's functions have notes of their own."""
        assert self.subject.mismatch
        if self.subject.mismatch.kind in ("crash", "hang") or pool.options.own.replacements_in(self.target.framework):
            return
        for name, switch in finer_cures(mode_of(self.simplest), self.cures, partial(self._tried, pool)).items():
            fields = {"of": self.subject.observation.id, "switch": name, "detail": switch.workaround}
            yield sample_of("narrowed", self.subject.case, self.simplest, None, **fields)
