"""Explore one target: take each batch of a turn through the stages, until the turn's time or programs are used up."""

import contextlib
import time
from random import Random
from typing import NamedTuple

from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.experiments.sample import Sample
from harness.explore.counts import Counts
from harness.explore.draw import Drawer
from harness.explore.methods import Method
from harness.explore.opening import Opening, aimed
from harness.explore.packs import Spelled, WaitingPacks
from harness.explore.run import Runner
from harness.explore.screening import Screening
from harness.explore.spell import Speller
from harness.explore.turn import Batch, Turn
from harness.worker.pool import OutOfTimeError, WorkerPool

_SCREENED_KEEP = 0.7
_SCREENED_DATA_SETS = 4  # one of each style, since a graph pass does not look at the data


class _Stages(NamedTuple):
    """Of one mix of methods. A program that screening has seen is still new to the real target."""

    drawer: Drawer
    speller: Speller
    waiting: WaitingPacks


class Explorer:
    """One target's explorer in one job. It keeps what it has seen from turn to turn."""

    def __init__(self, pool: WorkerPool, target: Target) -> None:
        self.runner, screen = Runner(pool, target), mode_of(target).screen
        self.screening = Screening(self.runner, screen) if screen else None
        self._stages: dict[Method, _Stages] = {}
        self._opening: Opening | None = None  # until the first turn has told of the focus

    def _new_stages(self, methods: Method) -> _Stages:
        runner, effort, skipping = self.runner, mode_of(self.runner.target).effort, self.runner.skipping
        if runner.declines.functions:
            # Programs for the user's function differ in sizes and not in steps, and a decline would spoil a pack.
            effort = effort._replace(keep=1.0, pack=1, spellings=1, slow_code=())
        if self.screening and Method.SCREENING in methods:
            effort = effort._replace(keep=_SCREENED_KEEP, pack=1, data_sets=_SCREENED_DATA_SETS)
            skipping = self.screening.skipping
        if Method.ENUMERATION in methods:  # every wiring is wanted
            effort = effort._replace(keep=1.0)
        speller = Speller(runner.pool, runner.target, effort, runner.declines, skipping)
        return _Stages(Drawer(effort, runner.declines, runner.affords), speller, WaitingPacks(effort.pack))

    def explore(self, turn: Turn, counts: Counts, mismatches: list[Sample]) -> None:
        """Fills `counts` and `mismatches` as it goes, so that an error loses nothing of either."""
        if turn.methods not in self._stages:
            self._stages[turn.methods] = self._new_stages(turn.methods)
        opening = self._opening = self._opening or Opening(turn)
        began, counts.remaining = time.monotonic(), list(turn.batches)
        with contextlib.suppress(OutOfTimeError):
            while counts.remaining and not mismatches and turn.room(counts) > 0:
                if (now := time.monotonic()) >= began + turn.seconds:
                    break
                number, aim = counts.remaining.pop(0), "" if turn.methods else opening.next_aim()
                rng = Random(f"spellings {turn.seed} {number}")
                batch = Batch(aimed(turn, aim), number, rng, counts, mismatches, aim)
                self._explore(batch, opening, began + turn.longest)
                self.runner.sizes.earn(time.monotonic() - now)

    def _explore(self, batch: Batch, opening: Opening, until: float) -> None:
        turn = batch.turn
        drawer, speller, waiting = self._stages[turn.methods]
        quick, ran = batch.rng.random() < speller.effort.quick and batch.number >= speller.effort.quick_from, 0
        for structure, draft in drawer.drafts(batch):
            for program in speller.programs(batch, structure, draft, quick):
                if batch.aim and batch.aim not in program.keys:
                    continue
                ran += 1
                if program.pack_key is not None:
                    waiting.add(program.pack_key, program)
                # One that waits counts already, or the opening would go on until its pack is full.
                if program.pack_key is not None or self._run(batch, [program]):
                    opening.note(program.keys)
                if (room := turn.room(batch.counts)) > 0 and (pack := waiting.due(room)):
                    self._run(batch, pack)
                # After a crash the rest of the batch is likely to do the same, and each time costs a worker.
                crashed = any(each.mismatch and each.mismatch.kind in ("crash", "hang") for each in batch.mismatches)
                if crashed or turn.room(batch.counts) <= 0 or time.monotonic() > until:
                    return
            if batch.aim and opening.ends_batch(batch.aim, ran):
                return

    def _run(self, batch: Batch, pack: list[Spelled]) -> list[Spelled]:
        """Returns those that reached a verdict."""
        if self.screening and Method.SCREENING in batch.turn.methods:
            self.screening.run(batch, pack[0])
            return []
        return self.runner.run(batch, pack)
