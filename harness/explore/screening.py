"""Run programs through a cheap part of the compiler, and on the real target only those that it gets wrong.

What the cheap part says is no verdict, good or bad.
"""

import time
from dataclasses import replace

from harness.backends import backends
from harness.backends.backend import Switch
from harness.backends.emit import emit
from harness.explore.leads import Leads, essence
from harness.explore.packs import Spelled, run_alone
from harness.explore.run import Runner
from harness.explore.skipping import Skipping
from harness.explore.turn import Batch
from oracles.reference import expectations
from oracles.verdict import Mismatch


class Screening:
    def __init__(self, real: Runner, switch: Switch) -> None:
        self.pool, self.target, self.real, self.switch = real.pool, real.target, real, switch
        self.skipping = Skipping()  # its own, since many bugs of the real target do not show here
        self.leads = Leads()

    def run(self, batch: Batch, program: Spelled) -> None:
        verdict = run_alone(self.pool, self.target, program, self.switch).verdict
        if not verdict.limit:
            batch.counts.screened.add(program.digest)
            self.skipping.note(program.resembles, verdict.mismatches)
        if verdict.mismatches:
            began = time.thread_time() + self.pool.framework_seconds
            batch.counts.leads += 1
            self._follow(batch, program, verdict.mismatches[0])
            batch.counts.following_cpu += time.thread_time() + self.pool.framework_seconds - began

    def _follow(self, batch: Batch, program: Spelled, mismatch: Mismatch) -> None:
        """The real target gets only the steps that the mismatch needs, and only if they are worth its time."""
        case = essence(self.pool, self.target, self.switch, program.source.case, mismatch)
        source = emit(case, backends()[self.target.framework], self.target)
        resembles = self.real.skipping.resembled(source, batch.turn.frequent)
        if finding := self.real.skipping.reason_to_skip(batch.rng, resembles):
            batch.counts.skipped[finding.id] += 1
        elif self.leads.follows(batch.rng, source, mismatch):
            batch.counts.followed += 1
            lead = replace(program, source=source, expected=expectations(case), resembles=resembles, quickly=True)
            self.real.run(batch, [lead])
