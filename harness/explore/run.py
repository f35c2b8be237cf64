"""The third stage: run programs on the real target, count their verdicts, and keep their mismatches."""

import time
from collections.abc import Sequence
from dataclasses import replace

from harness.backends.site import Target
from harness.check.slowness import TOO_SLOW, work_of
from harness.experiments.sample import as_far_as, sample_of, separate_mismatches
from harness.explore.coverage import spelling_keys
from harness.explore.declines import Declines
from harness.explore.identity import sequence_digest
from harness.explore.packs import Judged, Spelled, run_pack
from harness.explore.sizes import SizeBudget
from harness.explore.skipping import Skipping
from harness.explore.turn import Batch
from harness.own.verdict import NOT_CALLED
from harness.worker.pool import WorkerPool
from oracles.case import Case
from oracles.verdict import Mismatch


class Runner:
    """It also keeps what the results teach, which the two earlier stages go by."""

    def __init__(self, pool: WorkerPool, target: Target) -> None:
        self.pool, self.target = pool, target
        self.declines = Declines(pool.options.own.replacements_in(target.framework))
        self.skipping, self.sizes = Skipping(), SizeBudget()

    def _own_steps(self, case: Case) -> frozenset[str]:
        """Each of the user's functions has its own speed."""
        return self.declines.operations.intersection(step.op for step in case.program.operations())

    def affords(self, case: Case) -> bool:
        return self.sizes.affords(self._own_steps(case), work_of(case))

    def run(self, batch: Batch, pack: Sequence[Spelled]) -> list[Spelled]:
        """Returns those that reached a verdict."""
        began, timed, checked = time.monotonic() - self.pool.start_up_seconds(), True, []
        for outcome in run_pack(self.pool, self.target, pack):
            if not isinstance(outcome, Judged):
                self._keep(batch, outcome.pack, outcome.mismatch, None)
                continue
            program, verdict, _ = outcome
            self.skipping.note(program.resembles, verdict.mismatches)
            self.declines.note(program.facts, taken=verdict.limit in (None, TOO_SLOW))
            # A refusal is quick, and a failure slow, whatever the size.
            timed = timed and verdict.limit in (None, TOO_SLOW) and not verdict.mismatches
            if not verdict.limit:
                checked.append(program)
                self._count(batch, outcome)
            elif verdict.limit is not NOT_CALLED:  # the program had no use for the user's function
                batch.counts.add_limit(verdict.limit)
        if timed:
            largest = max((program.source.case for program in pack), key=work_of)
            seconds = time.monotonic() - self.pool.start_up_seconds() - began
            self.sizes.note(self._own_steps(largest), work_of(largest), seconds, len(pack) - 1)
        return checked

    def _count(self, batch: Batch, judged: Judged) -> None:
        (program, verdict, pack), counts = judged, batch.counts
        case, operations = program.source.case, program.source.case.program.operations()
        if all(type_.size for type_ in case.typing.types.values()):  # any function is right about an empty tensor
            counts.replaced.update(verdict.replaced)
        counts.trimmed.update(verdict.refused[:1])
        counts.programs[program.digest] = len(operations)
        counts.sequences.add(sequence_digest(operations))
        counts.executions += min(len(verdict.results), len(case.calls))
        counts.coverage.update(program.keys | spelling_keys(program.source))
        for mismatch in separate_mismatches(case, verdict):
            self._keep(batch, case, mismatch, pack)

    def _keep(self, batch: Batch, case: Case, mismatch: Mismatch, pack: Case | None) -> None:
        sample = sample_of("explored", as_far_as(case, mismatch), self.target, mismatch)
        batch.mismatches.append(replace(sample, pack=pack))
