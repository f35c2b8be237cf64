"""What a run checked, as heat maps, and what it did not, in words."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from reports.reading import counted, framework_of, frameworks_of, listed, percent
from reports.run import Run, TargetRun

_MOST_NAMED = 5  # spellings, in one line
REFUSED_VARIATION = "refused-variation: "  # begins a reason among a target's `trimmed`
_MOST_REASONS = 8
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


def is_dtype_or_layout(key: str) -> bool:
    return key.startswith(("dtype:", "layout:"))


def _cell(target: TargetRun, key: str) -> HeatCell:
    verdicts, refused = target.coverage.get(key, 0), target.refused.get(key, 0)
    if verdicts > 0:
        # By order of magnitude, since one target checks 5,000 times as many programs as another.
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


def _spellings_text(run: Run) -> str:
    """Those that reached no verdict on any target of their framework."""
    verdicts: Counter[str] = Counter()
    for name, target in run.targets.items():
        for key, count in target.coverage.items():
            if key.startswith("spelling:"):
                verdicts[f"{framework_of(name)} {key.removeprefix('spelling:')}"] += count
    if (
        run.own.replace or run.own.function or not verdicts.total()
    ):  # with one function under test, the others are not meant to run
        return ""
    never = sorted(name for name, count in verdicts.items() if not count)
    named = f": {', '.join(never)}" if len(never) <= _MOST_NAMED else ""
    return f"{len(never):,} of {counted(len(verdicts), 'spelling')} never ran{named}." if never else ""


def _unreached_lines(run: Run) -> list[str]:
    """The dtypes and layouts with no verdict. Targets that lack the same ones share a line."""
    lacking = defaultdict(list)
    for name in run.versions():
        counts = run.targets[name].coverage
        if counts and not any(counts.values()):
            lacking["any drawn program"].append(name)
        elif gaps := [key.partition(":")[2] for key in counts if not counts[key] and is_dtype_or_layout(key)]:
            lacking[f"{', '.join(gaps)} tensors"].append(name)
    return [f"No verdict on {listed(names)} for {gaps}." for gaps, names in lacking.items()]


class Exclusion(NamedTuple):
    target: str
    how: Literal["unsupported", "no verdict", "some data sets left out", "skipped"]
    programs: int
    reason: str


def exclusions(run: Run) -> list[Exclusion]:
    """Every reason for which programs did not run whole. A target's `unsupported` rows add up to its figure."""
    rows = []
    for name, target in run.targets.items():
        rows += [
            Exclusion(name, "no verdict" if run.own.function else "unsupported", count, why)
            for why, count in Counter(target.limits).most_common()
        ]
        rows += [Exclusion(name, "some data sets left out", count, why) for why, count in target.trimmed.items()]
        rows += [Exclusion(name, "skipped", count, f"it resembles {id}") for id, count in target.skipped.items()]
    return rows


def _excused_text(run: Run) -> str:
    totals: Counter[str] = Counter()
    limits: Counter[str] = Counter()
    for _, how, count, reason in exclusions(run):
        totals[how] += count
        if how == "unsupported":
            limits[reason.partition(":")[0]] += count  # a reason begins with its limit's name
    drawn = sum(target.programs for target in run.targets.values()) + limits.total() + totals["skipped"]
    named = [f"{name} {count:,}" for name, count in limits.most_common(_MOST_REASONS)]
    phrases = {
        "unsupported": f"met a limit (chiefly {', '.join(named)})",
        "skipped": "resembled a finding, and were skipped",
        "some data sets left out": "ran without some data sets",
    }
    parts = [
        f"{totals[how]:,} ({percent(totals[how], drawn)}) {phrase}" for how, phrase in phrases.items() if totals[how]
    ]
    return f"Of {counted(drawn, 'program')}, {'; '.join(parts)}." if parts else ""


def unchecked_lines(run: Run) -> list[str]:
    """What the run says nothing about, in brief."""
    if run.own.function:  # its notes and `own_code_lines` say it
        return []
    return list(filter(None, [*_unreached_lines(run), _excused_text(run), _spellings_text(run)]))


def _precision_lines(run: Run) -> Iterator[str]:
    targets = run.targets.values()
    if elements := sum(target.elements for target in targets):
        left_open = sum(target.open_elements for target in targets)
        yield f"Of {counted(elements, 'element')}, rounding left {left_open:,} open ({percent(left_open, elements)})."
        nearest = max(target.nearest_to_bound for target in targets)
        passing = "Where it passed, the" if run.findings else "The"
        if nearest:
            yield f"{passing} differences are rounding: the largest is {nearest:.2g} times its bound."


def own_code_lines(run: Run) -> list[str]:
    """What the user's functions did, and the commonest reasons for which they gave no verdict."""
    lines = []
    for function, name in run.own.replace.items():
        programs = sum(target.replaced.get(function, 0) for target in run.targets.values())
        lines.append(f"{name} was checked in place of {function} in {counted(programs, 'program')}.")
    if run.own.function:
        calls = counted(sum(target.programs for target in run.targets.values()), "call")
        against = run.own.reference or f"its eager result{' on the old build' * bool(run.builds)}"
        lines.append(f"{run.own.function} was checked against {against} in {calls}.")
        lines += _precision_lines(run)
    reasons = sum((Counter(target.limits) for target in run.targets.values() if lines), Counter())
    trimmed = sum((Counter(target.trimmed) for target in run.targets.values()), Counter())
    refused = [(why, count) for why, count in trimmed.most_common() if why.startswith(REFUSED_VARIATION)]
    lines += [f"It refused {count:,} {why.removeprefix(REFUSED_VARIATION)}" for why, count in refused[:_MOST_REASONS]]
    return lines + [f"No verdict on {count:,}: {reason}" for reason, count in reasons.most_common(_MOST_REASONS)]
