"""The cheap stage of a target. What it says is no verdict, good or bad."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from random import Random

from harness.backends import backends
from harness.backends.backend import Switch
from harness.backends.emit import emit
from harness.backends.site import Target
from harness.explore.counts import Counts
from harness.explore.leads import Leads, essence
from harness.explore.packs import Judged, Member, run_alone
from harness.explore.skipping import Nuisance, Skipping
from harness.worker.pool import WorkerPool
from oracles.reference import expectations
from oracles.verdict import Mismatch


@dataclass
class Screening:
    pool: WorkerPool
    target: Target
    switch: Switch
    real_skipping: Skipping
    skipping: Skipping = field(default_factory=Skipping)  # many bugs of the real target pass this stage
    leads: Leads = field(default_factory=Leads)

    def run(self, member: Member, counts: Counts) -> Judged:
        judged = run_alone(self.pool, self.target, member, (self.switch,))
        if not judged.verdict.limit:
            counts.screened.add(member.digest)
            self.skipping.note(member.resembles, judged.verdict.mismatches)
        return judged

    def to_follow(
        self, member: Member, lead: Mismatch, nuisances: Sequence[Nuisance], rng: Random, counts: Counts
    ) -> Member | None:
        """What the real target is to run, if the lead is worth its time."""
        counts.leads += 1
        case = essence(self.pool, self.target, self.switch, member.source.case, lead)
        source = emit(case, backends()[self.target.framework], self.target)
        resembles = self.real_skipping.resembled(source, nuisances)
        if nuisance := self.real_skipping.reason_to_skip(rng, resembles):
            counts.skipped[nuisance.id] += 1
            return None
        if not self.leads.follows(rng, case, lead):
            return None
        counts.followed += 1
        return replace(member, source=source, expected=expectations(case), resembles=resembles)
