"""The first stage: the programs of a batch, drawn or enumerated, that are worth the target's time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from random import Random

from harness.backends.mode import Effort
from harness.backends.targets import mode_of
from harness.check.slowness import TOO_SLOW
from harness.explore.declines import Declines, facts_of_batch
from harness.explore.focus import Focus
from harness.explore.identity import structure_digest
from harness.explore.methods import Method
from harness.explore.selection import ProgramPicker
from harness.explore.turn import Batch
from oracles.case import Case
from strategies import batches
from strategies.choices import Choices
from strategies.draft import Draft
from strategies.features import Features
from strategies.kernels import for_kernel
from strategies.mixing import favouring, focused, without
from strategies.recipe import RECIPES
from strategies.sharding import choose_mesh, sharded
from strategies.wirings import for_wirings, wired_batch

_OFFERS = 200  # of features for a user's function, which may decline nearly all
_FAVOURED_SHARE = 33  # percent of the batches


def _seed(batch: Batch) -> int:
    """Screening has a stream of its own, or it would repeat the programs that the real target runs."""
    turn = batch.turn
    if turn.methods != Method.SCREENING:
        return turn.seed
    return Random(f"{turn.methods.stored_name} {turn.seed}").getrandbits(62)


def _choices(purpose: str, batch: Batch) -> Choices:
    return Choices(Random(f"{purpose} {_seed(batch)} {batch.number}").randrange)


class Drawer:
    def __init__(self, effort: Effort, declines: Declines, affords: Callable[[Case], bool]) -> None:
        """`affords` says whether the target has time for a program of this size."""
        self.effort, self.declines, self.affords = effort, declines, affords
        self.picker = ProgramPicker(effort)

    def _for_own_function(self, batch: Batch, focus: Focus, features: Features) -> Features:
        choose, in_place = _choices("kernel", batch), all(each.in_place for each in self.declines.functions)
        for _ in range(_OFFERS):
            offer = for_kernel(choose, features, focus.hosts, focus.dtypes, in_place)
            if batch.aim or self.declines.wants(facts_of_batch(offer), batch.rng):
                break
        return offer

    def _favouring(self, batch: Batch, features: Features) -> Features:
        """A target that has a cheap stage for its passes leaves this to that stage."""
        turn, choose = batch.turn, _choices("favours", batch)
        if turn.focus or turn.methods != (Method.SCREENING if mode_of(turn.target).screen else Method.NONE):
            return features
        favoured = [name for name in self.effort.favours if RECIPES[name].family in turn.families]
        return favouring(features, [choose.pick(favoured)]) if favoured and choose.chance(_FAVOURED_SHARE) else features

    def _features(self, batch: Batch) -> Features:
        turn = batch.turn
        features = batches.batch_features(_seed(batch), batch.number, turn.families)
        if Method.ENUMERATION in turn.methods:
            features = for_wirings(_choices("wirings", batch), features)
        if Method.SCREENING in turn.methods:  # the cheap stage keeps nothing from one layout or size to the next
            features = replace(features, later_calls="data", settings=features.settings.replace(dynamic=False))
        features = without(self._favouring(batch, features), self.effort.leaves_out)
        for focus in turn.focus:
            if focus.replaced:
                features = self._for_own_function(batch, focus, features)
            else:
                features = replace(focused(features, focus.hosts, focus.dtypes), lengths=Features.lengths)
        return replace(features, layouts=True, misuse=False) if batch.aim else features

    def _wants(self, batch: Batch, draft: Draft) -> bool:
        turn, declines = batch.turn, self.declines
        if draft.features.misuse and Method.SCREENING in turn.methods:
            return False
        return (
            declines.wants(declines.facts_of_program(draft.blank), batch.rng, facts_of_batch(draft.features))
            and all(focus.can_be_met(draft.with_zeros(), turn.target) for focus in turn.focus)
            and self.picker.keeps(draft)
        )

    def drafts(self, batch: Batch) -> Iterator[tuple[int, Draft]]:
        """Each with the digest of its structure."""
        turn, mesh = batch.turn, choose_mesh(_choices("mesh", batch))
        make = wired_batch if Method.ENUMERATION in turn.methods else batches.batch
        drafts = make(_seed(batch), batch.number, self._features(batch))
        for structure, draft in {structure_digest(draft.program): draft for draft in drafts}.items():
            if not self._wants(batch, draft):
                continue
            if Method.SCREENING not in turn.methods and not self.affords(draft.blank):
                batch.counts.add_limit(TOO_SLOW)
            elif mode_of(turn.target).sharded:
                yield structure, sharded(draft, Choices(batch.rng.randrange), mesh, self.effort.uneven)
            else:
                yield structure, draft
