"""`tensorparity show`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from harness.backends.backend import UnsupportedError
from harness.backends.site import Target
from harness.check.selection import select_targets
from harness.commands import options
from harness.commands.saved import Saved, load_saved
from harness.script.writer import script
from oracles.case import Case
from oracles.errors import InputError
from oracles.stored_file import read_text
from reports.escaping import one_line, printable
from reports.folder import refuse_links_out_of


def _simplest_scripts(saved: Saved, targets: Sequence[Target]) -> Iterator[str]:
    """For each framework, that of its first target that supports the case."""
    if not isinstance(saved.case, Case):
        raise InputError(
            f"{saved.path}: is a case of check, whose script needs your code. Show its finding with no --target, "
            "or have `tensorparity reduce` write one"
        )
    refusals: dict[Target, str] = {}
    written: set[str] = set()
    for target in (each for each in targets if each.framework not in written):
        try:
            yield f"# {one_line(str(saved.path))} on {target}\n{script(saved.case, target, bare=True)}"
            written.add(target.framework)
        except UnsupportedError as refusal:
            refusals[target] = refusal.limit.reason
    for target, reason in refusals.items() if not written else ():
        raise InputError(f"{saved.path}: cannot be written for {target}: {reason}")


def _scripts(saved: Saved, patterns: Sequence[str]) -> list[str]:
    if patterns:
        groups = select_targets(patterns).groups.values()
        return list(dict.fromkeys(text for group in groups for text in _simplest_scripts(saved, group)))
    if saved.recorded and (reproducer := saved.path / "repro.py").is_file():
        refuse_links_out_of(saved.path)
        place, title = one_line(str(saved.path)), one_line(saved.recorded.finding.title)
        return [f"# {place}: {title}\n{printable(read_text(reproducer))}"]
    return [next(_simplest_scripts(saved, saved.recorded_targets() or select_targets(()).targets))]


def show(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A case file, a finding folder or a run folder.")],
    target: options.Targets = None,
) -> None:
    """Print a case or a finding as a framework's code. Nothing is run, and no framework is needed."""
    print("\n\n".join(text for saved in load_saved(path) for text in _scripts(saved, target or ())), end="")
