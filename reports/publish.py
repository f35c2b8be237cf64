"""Write every report of a run into its folder."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from oracles.errors import InputError
from oracles.stored_file import read_text, write_text
from reports.changes import Changes, what_changed
from reports.finding import FindingFiles
from reports.folder import describe_finding, finding_folder, load_finding, save_run
from reports.history import History
from reports.html_report import Attached, html_report
from reports.junit import junit
from reports.run import Run
from reports.summary import summary


def _as_seen_from(folder: Path, run: Run) -> Run:
    """A merged run spans machines, and a finding keeps the one on which it was seen."""
    if not (run.parts and (folder / "finding.json").exists()):
        return run
    saved = load_finding(folder)
    ran_there = {name: target for name, target in saved.targets.items() if target.status == "ran"}
    return run.model_copy(update={"machine": saved.machine, "targets": run.targets | ran_there})


def _refresh_findings(path: Path, run: Run) -> dict[str, Attached]:
    """Bring each finding's folder up to date, and return what the page shows of it, by id."""
    attached = {}
    for finding in run.findings:
        folder = finding_folder(path, finding.id)
        script = folder / "repro.py"
        # A link in a downloaded run must not lead a read or a write out of it.
        if script.is_file() and script.resolve().is_relative_to(path.resolve()) and not folder.is_symlink():
            reproducer = read_text(script)
            page = describe_finding(folder, _as_seen_from(folder, run), finding, reproducer)
            attached[finding.id] = Attached(reproducer, page)
    return attached


def publish(path: Path, run: Run, changes: Changes | None = None) -> None:
    """`changes` are listed in place of those that the run's own statuses show."""
    attached = _refresh_findings(path, run)
    changes = changes or what_changed(run)
    write_text(path / "summary.md", summary(run, changes))
    write_text(path / "junit.xml", junit(run))
    write_text(path / "report.html", html_report(run, changes, attached))
    # Last, so that a run whose reports could not be written never says that it has finished.
    save_run(path, run)


def conclude(path: Path, run: Run, history: History | None, finding_files: Iterable[FindingFiles]) -> None:
    """Publish a run and record it. What cannot be written becomes one of its problems."""
    try:
        # Reports first: a finding that the history knew but nobody was shown would never be `new`.
        publish(path, run)
        if history:
            history.record(run, finding_files)
    except OSError as error:
        run.problems.append(f"the reports were not written, and the night was not recorded: {error}")
    except InputError as error:  # it was readable at the start, so this is the disk's fault and not the user's
        run.problems.append(f"the history was not updated: {error}")
    else:
        return
    # Whatever still fits must show the problem.
    with suppress(OSError):
        save_run(path, run)
        publish(path, run)
