"""The campaign's stream: numbered batches of distinct drafts, each decided by a seed and its number."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from random import Random
from typing import Any, TypeVar

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir, storage_directory

from oracles.ops.base import Family
from strategies.choices import Choices
from strategies.draft import Draft
from strategies.features import Features
from strategies.mixing import choose_features
from strategies.programs import new_draft

Drawn = TypeVar("Drawn")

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


@contextlib.contextmanager
def _storing_in_the_cache() -> Iterator[None]:
    """Hypothesis would write to the working folder. The caller's own tests keep the folder that they have."""
    theirs: Any = storage_directory(intent_to_write=False)
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    set_hypothesis_home_dir(Path(cache, "tensorparity", "hypothesis"))
    try:
        yield
    finally:
        set_hypothesis_home_dir(getattr(theirs, "path", theirs))  # older releases give the path itself


def batch_features(run_seed: int, number: int, families: Collection[Family]) -> Features:
    return choose_features(Choices(Random(f"features {run_seed} {number}").randrange), families)


def examples(strategy: st.SearchStrategy[Drawn], key: str, count: int) -> list[Drawn]:
    """Those that Hypothesis draws for the seed `key`, the simplest first."""
    drawn: list[Drawn] = []

    @seed(key)
    @settings(_EXPLORE, max_examples=count)
    @given(strategy)
    def collect(example: Drawn) -> None:
        drawn.append(example)

    with _storing_in_the_cache():
        collect()
    return drawn


def drawn_by(make: Callable[[Choices], Draft | None], key: str, count: int = BATCH_SIZE) -> list[Draft]:
    """What `make` builds from the choices that Hypothesis draws for the seed `key`."""
    drafts = st.composite(lambda draw: make(Choices.drawn_in_blocks(draw)))()
    return list(filter(None, examples(drafts, key, count)[1:]))


def batch(run_seed: int, number: int, features: Features) -> list[Draft]:
    count = _HUGE_BATCH_SIZE if features.max_elements > 10_000 else BATCH_SIZE
    return drawn_by(lambda choose: new_draft(choose, features), f"programs {run_seed} {number}", count)
