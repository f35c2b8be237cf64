"""The columns of the page's trend charts."""

from itertools import accumulate
from typing import NamedTuple

from reports.changes import VersionChange, version_changes
from reports.finding import STATUSES, Status
from reports.run import Night, Run


class Segment(NamedTuple):
    status: Status
    findings: int
    top: int  # the findings in it and below it


class Column(NamedTuple):
    night: Night
    segments: list[Segment]
    total: int
    upgrades: list[VersionChange]


def trend(run: Run) -> list[Column]:
    """A stacked column for each night, this run last."""
    columns = []
    versions: dict[str, str] = {}
    for night in [*run.earlier, run.as_night()]:
        present = [status for status in STATUSES if night.statuses.get(status)]
        counts = [night.statuses[status] for status in present]
        segments = list(map(Segment, present, counts, accumulate(counts)))
        columns.append(Column(night, segments, sum(counts), version_changes(versions, night.versions)))
        versions |= night.versions
    return columns
