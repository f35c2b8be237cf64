"""Explore one target: draw programs, spell them, run them alone or in packs, and collect what mismatches."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from harness.backends import backends
from harness.backends.backend import Limit, UnsupportedError
from harness.backends.emit import Chooser, Source, data_facts, emit
from harness.backends.site import Target
from harness.check.case import missing_from_release
from harness.check.slowness import TOO_SLOW, work_of
from harness.experiments.sample import Sample, as_far_as, sample_of, separate_mismatches
from harness.explore import coverage
from harness.explore.counts import Counts
from harness.explore.declines import Declines, facts_of_batch, facts_of_program, facts_of_source
from harness.explore.focus import Focus, FocusedSpelling
from harness.explore.identity import sequence_digest, spelled_digest, structure_digest
from harness.explore.opening import MOST_PROGRAMS, Opening, aimed
from harness.explore.packs import Judged, Member, WaitingPacks, run_pack
from harness.explore.screening import Screening
from harness.explore.selection import ProgramPicker, SpellingPicker
from harness.explore.sizes import SizeBudget
from harness.explore.skipping import Nuisance, Skipping
from harness.explore.supply import supply
from harness.explore.turn import Turn
from harness.explore.ways import DRAWN, Way
from harness.own.verdict import NOT_CALLED
from harness.worker.judge import Verdict
from harness.worker.pool import OutOfTimeError, WorkerPool
from oracles.case import Case
from oracles.verdict import Mismatch
from strategies.choices import Choices
from strategies.draft import HELD_CALLS, Draft
from strategies.sharding import choose_mesh, sharded

# Once compiled, a further data set costs almost nothing.
DATA_SETS = {False: 5, True: 9}
# Users compile one program at a time, and without the quick settings, so this share of the programs runs that way.
_UNPACKED_SHARE = 0.03
_SLOW_CODE_SHARE = 0.1
_LIKELY_TO_SPOIL = 2  # programs that one is expected to make run again, past which it runs alone
_PLAIN_DATA_SETS = 3  # without NaN and infinity, there are only as many styles of data
_OPENING_PROGRAMS = 4  # of each dtype and layout, where a run is about one function and programs are cheap
_SCREENED_KEEP = 0.7
_SCREENED_DATA_SETS = 3  # a graph pass does not look at the data


@dataclass
class Shared:
    """What the ways of searching one target learn together."""

    skipping: Skipping = field(default_factory=Skipping)
    screening: Screening | None = None
    sizes: SizeBudget = field(default_factory=SizeBudget)


class Explorer:
    """One target's explorer in one job, for one way. It keeps what it has seen from turn to turn."""

    def __init__(self, pool: WorkerPool, target: Target, way: Way = DRAWN, shared: Shared | None = None) -> None:
        self.pool, self.target, self.backend = pool, target, backends()[target.framework]
        self.pace = self.backend.paces[target.mode]
        if pool.options.own.replacements_in(target.framework):
            # Its programs differ in sizes and not in steps, and a decline would spoil a pack.
            self.pace = self.pace._replace(keep=1.0, pack=1, spellings=1, slow_code=())
        if way.screened:
            self.pace = self.pace._replace(keep=_SCREENED_KEEP, pack=1, data_sets=_SCREENED_DATA_SETS)
        if way.origin == "enumerated":  # the enumeration has done the choosing
            self.pace = self.pace._replace(keep=1.0)
        self.shared = shared or Shared()
        if not self.shared.screening and (screen := self.backend.screen(target)):
            self.shared.screening = Screening(pool, target, screen, self.shared.skipping)
        self.screening = self.shared.screening if way.screened else None
        self.programs, self.spellings = ProgramPicker(self.pace), SpellingPicker()
        self.skipping, self.waiting = (self.screening or self.shared).skipping, WaitingPacks(self.pace.pack)
        self.rng, self.counts = Random(), Counts()
        self.mismatches: list[Sample] = []
        self.nuisances: Sequence[Nuisance] = ()
        self.way, self.declines = way, Declines()
        self.hosts = {host for each in pool.options.own.replacements_in(target.framework) for host in each.hosts}
        self.opening: Opening | None = None  # once the first turn has told of the focus

    def explore(self, turn: Turn, counts: Counts, mismatches: list[Sample]) -> None:
        """Fills `counts` and `mismatches` as it goes, so that an error loses nothing of either."""
        self.counts, self.mismatches, self.nuisances = counts, mismatches, turn.nuisances
        began, counts.remaining = time.monotonic(), list(turn.batches)
        if not self.opening:
            keys = coverage.reachable_keys(self.target, turn.focus) if self.way == DRAWN else ()
            self.opening = Opening(keys, _OPENING_PROGRAMS if turn.focus and not self.target.compiled else 1)
        with contextlib.suppress(OutOfTimeError):
            while counts.remaining and not mismatches and self._room(turn) > 0:
                if (now := time.monotonic()) >= began + turn.seconds:
                    break
                self._run_batch(turn, counts.remaining.pop(0), self.opening, began + turn.longest)
                self.shared.sizes.earn(time.monotonic() - now)

    def _room(self, turn: Turn) -> int:
        return 10**9 if turn.programs is None else turn.programs - len(self.counts.programs)

    def _kind(self, case: Case) -> frozenset[str]:
        """Each of the user's functions has its own speed."""
        return frozenset(step.op for step in case.program.operations() if step.op in self.hosts)

    def _drafts(self, turn: Turn, number: int) -> Iterator[tuple[int, Draft]]:
        """Those of a batch that are worth the target's time, with their digests."""
        drafts = supply(
            turn, number, self.pool.options.own, lambda offer: self.declines.wants(facts_of_batch(offer), self.rng)
        )
        for structure, draft in {structure_digest(draft.program): draft for draft in drafts}.items():
            if not self.declines.wants(
                facts_of_program(draft.blank, self.hosts), self.rng, facts_of_batch(draft.features)
            ):
                continue
            wanted = all(focus.can_be_met(draft.with_zeros(), self.target) for focus in turn.focus)
            if not wanted or (draft.features.misuse and self.screening) or not self.programs.keeps(draft):
                continue
            if self.screening or self.shared.sizes.affords(self._kind(draft.blank), work_of(draft.blank)):
                yield structure, draft
            else:
                self._count_limit(TOO_SLOW)

    def _run_batch(self, turn: Turn, number: int, opening: Opening, until: float) -> None:
        self.rng = self.spellings.rng = Random(f"spellings {turn.seed} {number}")
        aim, ran = opening.next_aim(), 0
        aiming, quick = aimed(turn, aim), self.rng.random() < self.pace.quick
        mesh = choose_mesh(Choices(Random(f"mesh {turn.seed} {number}").randrange))
        for structure, draft in self._drafts(aiming, number):
            if self.target.sharded:
                draft = sharded(draft, Choices(self.rng.randrange), mesh, self.pace.uneven)
            alone = draft.features.misuse or self.rng.random() < _UNPACKED_SHARE
            packing = self.pace.pack > 1 and not alone
            members = self._members(structure, draft, quick and packing, aiming.focus)
            for member in (each for each in members if not aim or aim in each.keys):
                ran += 1
                if (sort := self._pack_sort(member, draft) if packing else None) is not None:
                    self.waiting.add(sort, member)
                    opening.note(member.keys)
                else:
                    self._run([member])
                if self._room(turn) > 0 and (pack := self.waiting.due(self._room(turn))):
                    self._run(pack)
                # After a crash the rest of the batch is likely to do the same, and each time costs a worker.
                if self._room(turn) <= 0 or self._lost_a_worker() or time.monotonic() > until:
                    return
            if aim and (opening.has_reached(aim) or ran >= MOST_PROGRAMS):
                return

    def _pack_sort(self, member: Member, draft: Draft) -> object:
        """Equal for programs that can share a pack. None for one that is to run alone."""
        case = member.source.case
        spoils = self.skipping.chance_of_failing(member.resembles) * self.pace.pack > _LIKELY_TO_SPOIL
        if spoils or (sort := self.backend.pack_sort(self.target, case)) is None:
            return None
        # A change of sizes, strides or steering inputs compiles the whole pack again.
        steers = self._holds_steering(draft) and len(case.calls) > HELD_CALLS
        return sort, case.settings, draft.features.later_calls, steers

    def _lost_a_worker(self) -> bool:
        return any(each.mismatch and each.mismatch.kind in ("crash", "hang") for each in self.mismatches)

    def _holds_steering(self, draft: Draft) -> bool:
        return self.pace.specialises and bool(draft.steering)

    def _spell(self, case: Case, choose: Chooser) -> Source:
        """Some limits are on later sizes or on special values. The calls that have neither can still run."""
        try:
            return emit(case, self.backend, self.target, choose)
        except UnsupportedError as refusal:
            plain = [call for call in case.calls if not any(data_facts(case.with_calls([call])))]
            if len(plain) in (0, len(case.calls)):
                raise
            source = emit(case.with_calls(plain), self.backend, self.target, choose)
            self.counts.trimmed[f"{refusal.limit.name}: {refusal.limit.reason}"] += 1
            return source

    def _quickly(self, case: Case) -> Case:
        pools = filter(None, (self.pool, self.pool.other))
        settings = {self.backend.quick_settings(self.target, case, pool.release(self.target)) for pool in pools}
        # Settings that only one of two builds has would leave the other unable to run the case.
        return case.with_settings(settings.pop()) if len(settings) == 1 else case

    def _data_sets(self, draft: Draft, quick: bool) -> int:
        if quick and self._holds_steering(draft):
            return HELD_CALLS
        if not self.target.compiled and not draft.features.special_values:
            return _PLAIN_DATA_SETS
        return self.pace.data_sets or DATA_SETS[self.target.compiled]

    def _members(self, structure: int, draft: Draft, quick: bool, foci: Sequence[Focus]) -> Iterator[Member]:
        data_sets = self._data_sets(draft, quick)
        expanded = draft.expand(data_sets, layouts=self.backend.has_views, hold_steering=self._holds_steering(draft))
        if expanded is None:
            return
        case, expected = expanded[0], dict(zip(expanded[0].calls, expanded[1], strict=True))
        case = case.with_settings(self.backend.explored_settings(self.target, case.settings))
        case = self._quickly(case) if quick else case
        keys, digests = coverage.case_keys(case, self.backend.has_views), set()
        met = len(self.mismatches)
        for _ in range(self.pace.spellings):
            if len(self.mismatches) > met:
                return
            narrowed: list[FocusedSpelling] = []
            for focus in reversed(foci):
                narrowed.append(FocusedSpelling(focus, narrowed[-1] if narrowed else self.spellings))
            try:
                source = self._spell(case, narrowed[-1] if narrowed else self.spellings)
            except UnsupportedError as refusal:
                self._count_limit(refusal.limit, refusal.operation)
                return
            if not all(each.met for each in narrowed):  # with this data, the spelling does not apply
                return
            if limit := missing_from_release(self.pool, source, self.target):
                self._count_limit(limit)
                continue
            if any(each in source.program for each in self.pace.slow_code) and self.rng.random() >= _SLOW_CODE_SHARE:
                continue
            if (digest := spelled_digest(structure, source)) in digests:
                continue
            digests.add(digest)
            facts = facts_of_source(source) if self.hosts else set()
            if not self.declines.wants(facts, self.rng):
                continue
            if self.hosts:
                facts |= facts_of_batch(draft.features) | facts_of_program(case, self.hosts)
            resembles = self.skipping.resembled(source, self.nuisances)
            if nuisance := self.skipping.reason_to_skip(self.rng, resembles):
                self.counts.skipped[nuisance.id] += 1
                if not nuisance.needs_special_values or not (plain := self._with_finite_data(source.case)):
                    continue
                source, resembles = plain, []
            reached = keys | coverage.dtype_keys(case, narrowed[-1].dtypes if narrowed else ())
            wanted = [expected[call] for call in source.case.calls]
            yield Member(source, wanted, digest, reached, resembles, frozenset(facts))

    def _with_finite_data(self, case: Case) -> Source | None:
        calls = [call for call in case.calls if not data_facts(case.with_calls([call])).non_finite]
        with contextlib.suppress(UnsupportedError):
            return emit(case.with_calls(calls), self.backend, self.target) if calls[:1] == [case.calls[0]] else None
        return None

    def _count_limit(self, limit: Limit, operation: str = "") -> None:
        self.counts.limits[f"{limit.name}: {limit.reason}"] += 1
        if operation:
            self.counts.refused[f"operation:{operation}"] += 1

    def _run(self, pack: list[Member]) -> None:
        if self.screening:
            self._screen(pack[0], self.screening)
        else:
            self._check(pack)

    def _screen(self, member: Member, screening: Screening) -> None:
        judged = screening.run(member, self.counts)
        if found := judged.verdict.mismatches:
            began = time.thread_time() + self.pool.framework_seconds
            if lead := screening.to_follow(member, found[0], self.nuisances, self.rng, self.counts):
                self._check([lead])
            self.counts.following_cpu += time.thread_time() + self.pool.framework_seconds - began

    def _check(self, pack: list[Member]) -> None:
        began, timed = time.monotonic() - self.pool.start_up_seconds(), True
        for outcome in run_pack(self.pool, self.target, pack):
            if isinstance(outcome, Judged):
                self._record(outcome.member, outcome.verdict, outcome.pack)
                # A refusal is quick, and a failure slow, whatever the size.
                timed = timed and outcome.verdict.limit in (None, TOO_SLOW) and not outcome.verdict.mismatches
            else:
                self._keep(*outcome, None)
        if timed:
            largest = max((member.source.case for member in pack), key=work_of)
            seconds = time.monotonic() - self.pool.start_up_seconds() - began
            self.shared.sizes.note(self._kind(largest), work_of(largest), seconds, len(pack) - 1)

    def _record(self, member: Member, verdict: Verdict, pack: Case | None) -> None:
        counts, case = self.counts, member.source.case
        self.shared.skipping.note(member.resembles, verdict.mismatches)
        self.declines.note(member.facts, taken=not verdict.limit or verdict.limit is TOO_SLOW)
        if verdict.limit:
            if verdict.limit is not NOT_CALLED:  # such as the form that is out of place, of a function that is not
                self._count_limit(verdict.limit)
            return
        if self.opening and not pack:
            self.opening.note(member.keys)
        if all(type_.size for type_ in case.typing.types.values()):  # any function is right about an empty tensor
            counts.replaced.update(verdict.replaced)
        operations = case.program.operations()
        counts.programs[member.digest] = len(operations)
        counts.sequences.add(sequence_digest(operations))
        counts.executions += min(len(verdict.results), len(case.calls))
        counts.coverage.update(member.keys | coverage.spelling_keys(member.source))
        for mismatch in separate_mismatches(case, verdict):
            self._keep(case, mismatch, pack)

    def _keep(self, case: Case, mismatch: Mismatch, pack: Case | None) -> None:
        sample = sample_of("explored", as_far_as(case, mismatch), self.target, mismatch)
        self.mismatches.append(replace(sample, pack=pack))
