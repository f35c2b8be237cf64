"""Add up what several runs say about one target."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from reports.run import TargetRun, WayRun

_SUMMED = (
    "programs",
    "executions",
    "unsupported",
    "operations",
    "cpu_seconds",
    "framework_seconds",
    "explore_seconds",
    "triage_seconds",
    "old_seconds",
)
_SUMMED_BY_KEY = ("limits", "trimmed", "replaced", "coverage", "refused", "skipped")
_BEST_FIRST = ("ran", "failed", "unavailable")


def _sum_by_key(tallies: Iterable[Mapping[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for tally in tallies:
        total.update(tally)  # unlike `+`, this keeps the zeros, which mean "never ran"
    return dict(total)


def total_way(ways: Iterable[WayRun]) -> WayRun:
    return WayRun.model_validate(_sum_by_key(way.model_dump() for way in ways))


def total_target(targets: Sequence[TargetRun]) -> TargetRun:
    best = min(targets, key=lambda target: _BEST_FIRST.index(target.status))
    ways = dict.fromkeys(name for target in targets for name in target.ways)
    return best.model_copy(
        update={
            **{field: sum(getattr(target, field) for target in targets) for field in _SUMMED},
            **{field: _sum_by_key(getattr(target, field) for target in targets) for field in _SUMMED_BY_KEY},
            "ways": {name: total_way(each.ways[name] for each in targets if name in each.ways) for name in ways},
            # Shards meet many of the same sequences, so this is a lower bound.
            "sequences": max(target.sequences for target in targets),
        }
    )
