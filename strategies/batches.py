"""The campaign's stream: numbered batches of distinct drafts, each decided by a seed and its number."""

from collections.abc import Collection
from random import Random

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings

from oracles.ops.base import Family
from strategies.choices import Choices
from strategies.draft import Draft
from strategies.features import Features
from strategies.mixing import choose_features
from strategies.programs import drafts

# Small, so that the features change often. Hypothesis starts each batch with its simplest example.
BATCH_SIZE = 20
_HUGE_BATCH_SIZE = 8  # each of these programs costs as much as fifty small ones

_EXPLORE = settings(
    phases=[Phase.generate],
    database=None,
    deadline=None,
    derandomize=False,
    suppress_health_check=list(HealthCheck),
    verbosity=Verbosity.quiet,
)


def batch_features(run_seed: int, number: int, families: Collection[Family]) -> Features:
    return choose_features(Choices(Random(f"features {run_seed} {number}").randrange), families)


def batch(run_seed: int, number: int, features: Features) -> list[Draft]:
    drawn: list[Draft] = []

    @seed(f"programs {run_seed} {number}")
    @settings(_EXPLORE, max_examples=_HUGE_BATCH_SIZE if features.max_elements > 10_000 else BATCH_SIZE)
    @given(drafts(features, quick=True))
    def collect(draft: Draft) -> None:
        drawn.append(draft)

    collect()
    return drawn[1:]
