"""`tensorparity show`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from harness.backends.backend import UnsupportedError
from harness.backends.site import Target
from harness.commands import options
from harness.commands.saved import Saved, load_saved
from harness.script.writer import script
from harness.targets import select_targets
from oracles.errors import InputError
from oracles.stored_file import read_text
from reports.escaping import one_line, printable
from reports.folder import refuse_links_out_of


def _scripts(saved: Saved, patterns: Sequence[str]) -> Iterator[str]:
    place, reproducer = one_line(str(saved.path)), saved.path / "repro.py"
    if saved.recorded and not patterns and reproducer.is_file():
        refuse_links_out_of(saved.path)
        yield f"# {place}: {one_line(saved.recorded.finding.title)}\n{printable(read_text(reproducer))}"
        return
    refusals: dict[Target, str] = {}
    written: set[str] = set()  # frameworks; a glob gives each one's simplest target
    for target in (
        select_targets(patterns).targets if patterns else saved.recorded_targets() or select_targets(()).targets
    ):
        if target.framework in written and str(target) not in patterns:
            continue
        try:
            yield f"# {place} on {target}\n{script(saved.case, target, bare=True)}"
        except UnsupportedError as refusal:
            refusals[target] = refusal.limit.reason
            continue
        written.add(target.framework)
        if not patterns:
            return
    for target, reason in refusals.items() if not written else ():
        raise InputError(f"{saved.path}: cannot be written for {target}: {reason}")


def show(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A case file, a finding folder or a run folder.")],
    target: options.Targets = None,
) -> None:
    """Print a case or a finding as a framework's code. Nothing is run, and no framework is needed."""
    print("\n\n".join(text for saved in load_saved(path) for text in _scripts(saved, target or ())), end="")
