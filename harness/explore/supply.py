"""The programs of one batch: drawn or enumerated."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from random import Random

from harness.backends.targets import pace_of
from harness.explore.turn import Turn
from harness.explore.ways import DRAWN
from harness.worker.own_code import OwnCode
from strategies.batches import BATCH_SIZE, batch, batch_features, drawn_by
from strategies.choices import Choices
from strategies.draft import Draft
from strategies.features import Features
from strategies.kernels import for_kernel
from strategies.mixing import focused, without
from strategies.wirings import for_wirings, wired, wiring_at

_OFFERS = 200  # of features for a user's function, which may decline nearly all


def _choices(purpose: str, turn: Turn, number: int) -> Choices:
    return Choices(Random(f"{purpose} {turn.seed} {number}").randrange)


def _suited(features: Features, turn: Turn) -> Features:
    left_out = pace_of(turn.target).leaves_out
    if turn.way.screened:  # the cheap stage keeps nothing from one layout or size to the next
        features = replace(features, later_calls="data", settings=features.settings.replace(dynamic=False))
    return without(features, left_out) if left_out else features


def _features(turn: Turn, number: int, own: OwnCode, wants: Callable[[Features], bool]) -> Features:
    features = _suited(batch_features(turn.seed, number, turn.families), turn)
    for focus in turn.focus:
        if focus.replaced:
            in_place = all(each.in_place for each in own.replacements_in(turn.target.framework))
            choose = _choices("kernel", turn, number)
            for _ in range(_OFFERS):
                offer = for_kernel(choose, features, focus.hosts, focus.dtypes, in_place)
                if turn.opening or wants(offer):
                    break
            features = offer
        else:
            features = replace(focused(features, focus.hosts, focus.dtypes), lengths=Features.lengths)
    return replace(features, layouts=True, misuse=False) if turn.opening else features


def _wirings(turn: Turn, number: int, features: Features) -> list[Draft]:
    features = _suited(for_wirings(_choices("wirings", turn, number), features), turn)
    # Hypothesis starts with its simplest example, which is left out.
    places = itertools.count(number * (BATCH_SIZE - 1) - 1)
    return drawn_by(
        lambda drawn: wired(drawn, features, wiring_at(turn.seed, next(places))), f"wirings {turn.seed} {number}"
    )


def supply(turn: Turn, number: int, own: OwnCode, wants: Callable[[Features], bool]) -> list[Draft]:
    """`wants` chooses among the batches for a user's function."""
    if turn.way.origin == "enumerated":
        return _wirings(turn, number, _features(turn, number, own, wants))
    if turn.way != DRAWN:  # each way has programs of its own
        turn = replace(turn, seed=Random(f"{turn.way} {turn.seed}").getrandbits(62))
    return batch(turn.seed, number, _features(turn, number, own, wants))
