"""Explore one target: draw programs, spell them, run them alone or in packs, and collect what mismatches."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from random import Random

from harness.backends import backends
from harness.backends.backend import Limit, UnsupportedError
from harness.backends.emit import Source, data_facts, emit
from harness.backends.site import Target
from harness.campaign import coverage
from harness.campaign.avoidance import Avoidance
from harness.campaign.identity import sequence_digest, spelled_digest, structure_digest
from harness.campaign.packs import Judged, Member, WaitingPacks, run_pack
from harness.campaign.selection import ProgramPicker, SpellingPicker
from harness.campaign.stretch import Stretch, Suspect, Tally
from harness.check import Verdict, missing_from_release
from harness.triage.cuts import sliced_to
from harness.triage.signature import Cause, recognise, signature_of
from harness.worker.pool import OutOfTimeError, WorkerPool
from oracles.case import Case
from oracles.verdict import Mismatch
from strategies.batches import batch, batch_features
from strategies.draft import Draft

# Once compiled, a further data set costs almost nothing.
DATA_SETS = {False: 5, True: 9}
# Users compile one program at a time, and without the quick settings, so this share of the programs runs that way.
_UNPACKED_SHARE = 0.03


class Explorer:
    """One target's explorer in one job. It keeps what it has seen from stretch to stretch."""

    def __init__(self, pool: WorkerPool, target: Target) -> None:
        self.pool, self.target, self.backend = pool, target, backends()[target.framework]
        self.pace = self.backend.paces[target.mode]
        self.programs, self.spellings = ProgramPicker(self.pace), SpellingPicker()
        self.avoidance, self.waiting = Avoidance(), WaitingPacks(self.pace.pack)
        self.rng, self.tally = Random(), Tally()
        self.causes: Sequence[Cause] = ()

    def explore(self, stretch: Stretch) -> Tally:
        self.tally, self.causes = Tally(), stretch.causes
        until, pending = time.monotonic() + stretch.seconds, list(stretch.batches)
        with contextlib.suppress(OutOfTimeError):
            while pending and time.monotonic() < until and not self.tally.suspects and self._room(stretch) > 0:
                self._run_batch(stretch, pending.pop(0))
        self.tally.remaining = tuple(pending)
        return self.tally

    def _room(self, stretch: Stretch) -> int:
        return 10**9 if stretch.programs is None else stretch.programs - len(self.tally.programs)

    def _run_batch(self, stretch: Stretch, number: int) -> None:
        self.rng = self.spellings.rng = Random(f"spellings {stretch.seed} {number}")
        features = batch_features(stretch.seed, number, stretch.families)
        distinct = {structure_digest(draft.program): draft for draft in batch(stretch.seed, number, features)}
        quick = self.rng.random() < self.pace.quick
        for structure, draft in distinct.items():
            if not self.programs.keeps(draft, self.rng):
                continue
            packing = self.pace.pack > 1 and not features.misuse and self.rng.random() >= _UNPACKED_SHARE
            for member in self._members(structure, draft, quick and packing):
                case = member.source.case
                sort = self.backend.pack_sort(self.target, case) if packing and not member.resembles else None
                if sort is not None:
                    # A change of sizes, strides or steering inputs compiles the whole pack again.
                    self.waiting.add((sort, case.settings, features.later_calls, self._holds_steering(draft)), member)
                else:
                    self._run([member])
                if self._room(stretch) > 0 and (pack := self.waiting.due(self._room(stretch))):
                    self._run(pack)
                # After a crash the rest of the batch is likely to do the same, and each time costs a worker.
                if self._room(stretch) <= 0 or any(s.mismatch.kind in ("crash", "hang") for s in self.tally.suspects):
                    return

    def _holds_steering(self, draft: Draft) -> bool:
        return self.pace.specialises and bool(draft.steering)

    def _spell(self, case: Case) -> Source:
        """Some limits are on later sizes or on special values. The calls that have neither can still run."""
        try:
            return emit(case, self.backend, self.target, self.spellings)
        except UnsupportedError as refusal:
            plain = [call for call in case.calls if not any(data_facts(case.with_calls([call])))]
            if len(plain) in (0, len(case.calls)):
                raise
            source = emit(case.with_calls(plain), self.backend, self.target, self.spellings)
            self.tally.trimmed[f"{refusal.limit.name}, some calls only: {refusal.limit.reason}"] += 1
            return source

    def _members(self, structure: int, draft: Draft, quick: bool) -> Iterator[Member]:
        data_sets = DATA_SETS[self.target.compiled]
        expanded = draft.expand(data_sets, layouts=self.backend.has_views, hold_steering=self._holds_steering(draft))
        if expanded is None:
            return
        case, expected = expanded[0], dict(zip(expanded[0].calls, expanded[1], strict=True))
        case = case.with_settings(self.backend.explored_settings(self.target, case.settings))
        if quick:
            case = case.with_settings(self.backend.quick_settings(self.target, case, self.pool.release(self.target)))
        keys, digests = coverage.case_keys(case, self.backend.has_views), set()
        suspects = len(self.tally.suspects)
        for _ in range(self.pace.spellings):
            if len(self.tally.suspects) > suspects:
                return
            try:
                source = self._spell(case)
            except UnsupportedError as refusal:
                self._count_limit(refusal.limit, refusal.operation)
                return
            if limit := missing_from_release(self.pool, source, self.target):
                self._count_limit(limit)
                continue
            resembles = self.avoidance.resembled(source, self.target, self.causes)
            digest = spelled_digest(structure, source)
            if digest not in digests and not self.avoidance.skips(self.rng, resembles):
                digests.add(digest)
                yield Member(source, [expected[call] for call in source.case.calls], digest, keys, resembles)

    def _count_limit(self, limit: Limit, operation: str = "") -> None:
        self.tally.limits[f"{limit.name}: {limit.reason}"] += 1
        if operation:
            self.tally.refused[f"operation:{operation}"] += 1

    def _run(self, pack: list[Member]) -> None:
        for outcome in run_pack(self.pool, self.target, pack):
            if isinstance(outcome, Judged):
                self._record(*outcome)
            else:
                self._suspect(*outcome, None)

    def _record(self, member: Member, verdict: Verdict, pack: Case | None) -> None:
        tally, case = self.tally, member.source.case
        self.avoidance.note(member.resembles, bool(verdict.observations[-1].failure))
        if verdict.limit:
            self._count_limit(verdict.limit)
            return
        operations = case.program.operations()
        tally.programs[member.digest] = len(operations)
        tally.sequences.add(sequence_digest(operations))
        tally.executions += min(len(verdict.observations), len(case.calls))
        tally.coverage.update(member.keys | coverage.spelling_keys(member.source))
        # Later outputs mostly repeat the first one's fault, but a known bug must not hide a second.
        for mismatch in _firsts(verdict):
            if not self._suspect(case, mismatch, pack):
                break

    def _suspect(self, case: Case, mismatch: Mismatch, pack: Case | None) -> bool:
        """Says whether the mismatch was recognised."""
        whole = case.with_calls(case.calls[: mismatch.call + 1])
        sliced = (
            sliced_to(whole, [name for name in (mismatch.name, mismatch.partner) if name]) if mismatch.name else whole
        )
        suspect = Suspect(self.target, sliced, mismatch, signature_of(sliced, self.target, mismatch), whole, pack)
        if cause := recognise(self.causes, self.target, mismatch.kind, suspect.signature):
            self.tally.hits[cause.id] += 1
            self.tally.repeats[cause.id] = suspect
        else:
            self.tally.suspects.append(suspect)
        return cause is not None


def _firsts(verdict: Verdict) -> list[Mismatch]:
    """The first mismatch of each value."""
    firsts: dict[str | None, Mismatch] = {}
    for mismatch in verdict.mismatches:
        firsts.setdefault(mismatch.name, mismatch)
    return list(firsts.values())
