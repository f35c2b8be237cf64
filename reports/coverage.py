"""Coverage counts, arranged as heat maps."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

from reports.reading import counted, framework_of, frameworks_of
from reports.run import Run, TargetRun

MOST_NAMED = 5  # spellings, in one line
_SHADES = 5
_SHARED_SECTIONS = {"family": "Families", "operation": "Operations", "dtype": "Dtypes", "layout": "Layouts"}


class HeatCell(NamedTuple):
    state: Literal["checked", "not run", "unsupported", "n/a"]
    verdicts: int = 0
    refused: int = 0
    shade: int = 0


class HeatMap(NamedTuple):
    title: str
    targets: list[str]
    rows: dict[str, list[HeatCell]]

    def gaps(self) -> int:
        return sum(cell.state == "not run" for cells in self.rows.values() for cell in cells)


def _cell(target: TargetRun, key: str) -> HeatCell:
    verdicts, refused = target.coverage.get(key, 0), target.refused.get(key, 0)
    if verdicts > 0:
        # By order of magnitude, since targets differ 5,000-fold in pace.
        return HeatCell("checked", verdicts, refused, min(int(math.log10(verdicts)) + 1, _SHADES))
    if refused:
        return HeatCell("unsupported", refused=refused)
    return HeatCell("not run" if key in target.coverage or not target.coverage else "n/a")


def _heat_map(title: str, section: str, targets: Mapping[str, TargetRun]) -> HeatMap:
    prefix = f"{section}:"
    keys = {key for target in targets.values() for key in (*target.coverage, *target.refused) if key.startswith(prefix)}
    rows = {key.removeprefix(prefix): [_cell(target, key) for target in targets.values()] for key in sorted(keys)}
    return HeatMap(title, list(targets), rows)


def heat_maps(run: Run) -> list[HeatMap]:
    started = {name: target for name, target in run.targets.items() if target.status != "unavailable"}
    maps = [_heat_map(title, section, started) for section, title in _SHARED_SECTIONS.items()]
    for framework in frameworks_of(started):
        own = {name: target for name, target in started.items() if framework_of(name) == framework}
        maps.append(_heat_map(f"Spellings in {framework}", "spelling", own))
    return [heat_map for heat_map in maps if heat_map.rows]


def _spelling_verdicts(run: Run) -> Counter[str]:
    verdicts: Counter[str] = Counter()
    for name, target in run.targets.items():
        for key, count in target.coverage.items():
            if key.startswith("spelling:"):
                verdicts[f"{framework_of(name)} {key.removeprefix('spelling:')}"] += count
    # With one function under test, the others are not meant to run.
    return verdicts if any(verdicts.values()) and not run.own.replace else Counter()


def unrun_spellings(run: Run) -> list[str]:
    """Those that reached no verdict on any target of their framework."""
    return sorted(name for name, count in _spelling_verdicts(run).items() if not count)


def spellings_text(run: Run) -> str:
    total, never = len(_spelling_verdicts(run)), unrun_spellings(run)
    named = f": {', '.join(never)}" if 0 < len(never) <= MOST_NAMED else ""
    return f"{len(never):,} of {counted(total, 'spelling')} never ran{named}." if total else ""
