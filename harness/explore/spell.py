"""The second stage: give a drawn program its data, and write it in the target's framework, once or several times."""

import contextlib
from collections.abc import Iterator

from harness.backends import backends
from harness.backends.backend import UnsupportedError
from harness.backends.emit import Chooser, Source, data_facts, emit
from harness.backends.mode import Effort
from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.check.case import missing_from_release
from harness.explore import coverage
from harness.explore.declines import Declines, facts_of_batch, facts_of_source
from harness.explore.focus import FocusedSpelling
from harness.explore.identity import spelled_digest
from harness.explore.packs import Spelled
from harness.explore.selection import SpellingPicker
from harness.explore.skipping import Skipping
from harness.explore.turn import Batch
from harness.worker.pool import WorkerPool
from oracles.case import Case
from strategies.draft import HELD_CALLS, Draft

_EAGER_DATA_SETS = 5
_COMPILED_DATA_SETS = 9  # once compiled, a further data set costs almost nothing
_PLAIN_DATA_SETS = 3  # without NaN and infinity, there are only as many styles of data
# Users compile one program at a time, and without the quick settings, so this share of the programs runs that way.
_UNPACKED_SHARE = 0.03
_SLOW_CODE_SHARE = 0.1
# A program that raises makes its whole pack run again. One that is expected to cost more reruns than this runs alone.
_MOST_RERUNS = 2


class Speller:
    def __init__(
        self, pool: WorkerPool, target: Target, effort: Effort, declines: Declines, skipping: Skipping
    ) -> None:
        self.pool, self.target, self.backend = pool, target, backends()[target.framework]
        self.effort, self.declines, self.skipping = effort, declines, skipping
        self.picker = SpellingPicker()

    def programs(self, batch: Batch, structure: int, draft: Draft, quick: bool) -> Iterator[Spelled]:
        """With `quick`, a program that is to be packed gets the settings under which packs compile faster."""
        alone = draft.features.misuse or batch.rng.random() < _UNPACKED_SHARE or self.effort.pack == 1
        quick, has_views = quick and not alone, self.backend.has_views
        expanded = draft.expand(self._data_sets(draft, quick), layouts=has_views, hold_steering=self._steers(draft))
        if expanded is None:
            return
        case, expected = self._with_settings(expanded[0], quick), dict(zip(expanded[0].calls, expanded[1], strict=True))
        keys = coverage.case_keys(case, has_views)
        for digest, source, dtypes in self._spellings(batch, structure, case):
            facts = facts_of_source(source) if self.declines.functions else set()
            if not self.declines.wants(facts, batch.rng):
                continue
            if facts:
                facts |= facts_of_batch(draft.features) | self.declines.facts_of_program(case)
            resembles = self.skipping.resembled(source, batch.turn.frequent)
            if finding := self.skipping.reason_to_skip(batch.rng, resembles):
                batch.counts.skipped[finding.id] += 1
                if not finding.needs_special_values or not (plain := self._with_finite_data(source.case)):
                    continue
                source, resembles = plain, []
            wanted = [expected[call] for call in source.case.calls]
            program = Spelled(source, wanted, digest, keys | coverage.dtype_keys(case, dtypes), resembles, facts)
            if not alone:
                program.pack_key, program.quickly = self._pack_key(program, draft), True
            yield program

    def _steers(self, draft: Draft) -> bool:
        """Whether it has inputs, such as a mask, for each value of which the target compiles again."""
        return self.effort.specialises and bool(draft.steering)

    def _data_sets(self, draft: Draft, quick: bool) -> int:
        if quick and self._steers(draft):
            return HELD_CALLS
        if not mode_of(self.target).compiled and not draft.features.special_values:
            return _PLAIN_DATA_SETS
        return self.effort.data_sets or (_COMPILED_DATA_SETS if mode_of(self.target).compiled else _EAGER_DATA_SETS)

    def _with_settings(self, case: Case, quick: bool) -> Case:
        case = case.with_settings(mode_of(self.target).explored_settings(case.settings))
        if not quick:
            return case
        pools = filter(None, (self.pool, self.pool.other))
        settings = {mode_of(self.target).quick_settings(case, pool.release(self.target)) for pool in pools}
        # Settings that only one of two builds has would leave the other unable to run the case.
        return case.with_settings(settings.pop()) if len(settings) == 1 else case

    def _spellings(self, batch: Batch, structure: int, case: Case) -> Iterator[tuple[int, Source, set[str]]]:
        """Distinct ones, each with its digest and the dtypes of its steps that meet the run's focus."""
        self.picker.rng, met, digests = batch.rng, len(batch.mismatches), set[int]()
        for _ in range(self.effort.spellings):
            if len(batch.mismatches) > met:  # another spelling would mostly repeat it
                return
            narrowed: list[FocusedSpelling] = []
            choose: Chooser = self.picker
            for focus in reversed(batch.turn.focus):
                narrowed.append(choose := FocusedSpelling(focus, choose))
            try:
                source = self._emit(batch, case, choose)
            except UnsupportedError as refusal:
                batch.counts.add_limit(refusal.limit, refusal.operation)
                return
            if not all(each.met for each in narrowed):  # with this data, the wanted spelling does not apply
                return
            if limit := missing_from_release(self.pool, source, self.target):
                batch.counts.add_limit(limit)
                continue
            if any(each in source.program for each in self.effort.slow_code) and batch.rng.random() >= _SLOW_CODE_SHARE:
                continue
            if (digest := spelled_digest(structure, source)) not in digests:
                digests.add(digest)
                yield digest, source, narrowed[-1].dtypes if narrowed else set()

    def _emit(self, batch: Batch, case: Case, choose: Chooser) -> Source:
        """Some limits are on later sizes or on special values. The calls that have neither can still run."""
        met = {call: mode_of(self.target).limit_met_by(case, call) for call in case.calls}
        if limit := next(filter(None, met.values()), None):
            if not any(not met[call] and case.program_for(call) is case.program for call in case.calls):
                raise UnsupportedError(limit)
            case = case.with_calls([call for call in case.calls if not met[call]])
            batch.counts.trimmed[f"{limit.name}: {limit.reason}"] += 1
        try:
            return emit(case, self.backend, self.target, choose)
        except UnsupportedError as refusal:
            plain = [call for call in case.calls if not any(data_facts(case.with_calls([call])))]
            if len(plain) in (0, len(case.calls)):
                raise
            source = emit(case.with_calls(plain), self.backend, self.target, choose)
            batch.counts.trimmed[f"{refusal.limit.name}: {refusal.limit.reason}"] += 1
            return source

    def _with_finite_data(self, case: Case) -> Source | None:
        calls = [call for call in case.calls if not data_facts(case.with_calls([call])).non_finite]
        with contextlib.suppress(UnsupportedError):
            return emit(case.with_calls(calls), self.backend, self.target) if calls[:1] == [case.calls[0]] else None
        return None

    def _pack_key(self, program: Spelled, draft: Draft) -> object:
        case = program.source.case
        if shared := mode_of(self.target).shared_build(case.settings):  # each is compiled by itself, so any go together
            return shared.workaround
        risky = self.skipping.chance_of_failing(program.resembles) * self.effort.pack > _MOST_RERUNS
        if risky or (sort := mode_of(self.target).pack_key(case)) is None:
            return None
        # A change of sizes, strides or steering inputs compiles the whole pack again.
        return sort, case.settings, draft.features.later_calls, self._steers(draft) and len(case.calls) > HELD_CALLS
