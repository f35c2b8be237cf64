"""Add up what several runs say about one target."""

from collections.abc import Sequence
from typing import Any

from reports.run import TargetRun, WayRun

_BEST_FIRST = ("ran", "failed", "unavailable")


def _total(values: Sequence[Any]) -> Any:
    """Numbers add up, and tables do so key by key. Of texts, the first stands."""
    if isinstance(values[0], dict):
        keys = dict.fromkeys(key for table in values for key in table)
        return {key: _total([table[key] for table in values if key in table]) for key in keys}
    return values[0] if isinstance(values[0], str) else sum(values)


def total_way(ways: Sequence[WayRun]) -> WayRun:
    return WayRun.model_validate(_total([way.model_dump() for way in ways]))


def total_target(targets: Sequence[TargetRun]) -> TargetRun:
    best_first = sorted(targets, key=lambda target: _BEST_FIRST.index(target.status))
    total = TargetRun.model_validate(_total([target.model_dump() for target in best_first]))
    # Shards meet many of the same sequences, so this is a lower bound.
    total.sequences = max(target.sequences for target in targets)
    total.nearest_to_bound = max(target.nearest_to_bound for target in targets)
    return total
