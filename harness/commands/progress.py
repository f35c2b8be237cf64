"""What a running campaign shows: a live table on a terminal, plain lines elsewhere."""

import contextlib
import os
import time
from collections import Counter
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from harness.campaign.session import Watcher
from reports.escaping import one_line
from reports.reading import counted
from reports.run import Run
from reports.terminal import target_table

_LINE_SECONDS = 30.0


def _headline(run: Run, progress: float | None) -> str:
    if run.own.function:
        calls = counted(sum(target.programs for target in run.targets.values()), "call")
        return f"{run.seconds:.0f}s: {calls}, {counted(len(run.findings), 'finding')}"
    if progress is None:
        return f"{run.seconds:.0f}s: running each target's first program, and your own cases"
    programs = sum(target.programs for target in run.targets.values())
    if run.builds:
        changes = Counter(finding.change for finding in run.findings)
        return f"{run.seconds:.0f}s: {programs:,} programs, {changes['regressed']} regressed, {changes['fixed']} fixed"
    known = sum(finding.known is not None for finding in run.findings)
    return f"{run.seconds:.0f}s: {programs:,} programs, {len(run.findings)} findings ({known} known)"


def _panel(run: Run, progress: float | None) -> RenderableType:
    bar = ProgressBar(1.0, progress or 0.0, width=60, pulse=not progress)
    return Group(target_table(run), bar, Text(), Text(_headline(run, progress)))


@contextlib.contextmanager
def watching(console: Console) -> Iterator[Watcher]:
    if console.is_terminal and not os.environ.get("CI"):
        with Live(Text("starting the frameworks"), console=console, transient=True) as live:
            yield lambda run, progress: live.update(_panel(run, progress))
        return
    printed, announced = time.monotonic(), set[str]()

    def print_lines(run: Run, progress: float | None) -> None:
        nonlocal printed
        for finding in run.findings:
            # Unreduced regressions may all be one bug, so only the first is printed. Likewise for fixes.
            changed = finding.change in ("regressed", "fixed") and (
                finding.reduced or finding.known or finding.change not in announced
            )
            met = finding.hits and (finding.confirmed or finding.status == "known")
            if (changed or met) and finding.id not in announced:
                word = finding.change or ("known" if finding.known else "found")
                announced.update((finding.id, word))
                console.print(f"{word} {finding.id}: {one_line(finding.title)}", soft_wrap=True)
        if time.monotonic() - printed > _LINE_SECONDS:
            printed = time.monotonic()
            console.print(_headline(run, progress))

    yield print_lines
