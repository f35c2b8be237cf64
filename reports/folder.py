"""A run folder on disk: `run.json`, and a folder for each finding that also stands alone."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

from oracles.errors import InputError
from oracles.function_case import StoredCase, parse_stored, stored_text
from oracles.stored_file import parse_versioned, read_json, read_text, write_text
from reports.finding import Finding, FindingFiles, Record, TargetName
from reports.finding_page import finding_page
from reports.observation import OBSERVATIONS
from reports.run import RUN_FORMAT, Machine, Run, TargetRun

FINDING_FORMAT = 3
ORIGINAL = "original.json"

_RUN_ENTRIES = ("run.json", "summary.md", "report.html", "junit.xml", "findings", OBSERVATIONS)
_TAKEN = "{path}: already holds {entry}; name a new or empty folder"
_TARGET_FACTS = {"status", "reason", "version", "old_version", "python", "numpy", "device"}


class SavedFinding(Record):
    """`finding.json`: a finding, and where it was seen."""

    format: int = FINDING_FORMAT
    finding: Finding
    machine: Machine = Machine()
    targets: dict[TargetName, TargetRun] = {}


def _write_json(path: Path, content: object) -> None:
    # pydantic's own writer refuses the lone surrogates that stand for a path that is not UTF-8.
    write_text(path, json.dumps(content, indent=1) + "\n")


def run_folder(path: Path) -> Path:
    """The folder of a run that was named by its folder or by its `run.json`."""
    if path.is_file() and path.name != "run.json":
        raise InputError(f"{path}: name a run folder or its run.json")
    return path.parent if path.is_file() else path


def finding_folder(path: Path, finding_id: str) -> Path:
    return path / "findings" / finding_id


def check_run_folder(path: Path) -> None:
    """Refuse a folder in which a run would overwrite something."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path}: is a file; name a new or empty folder")
    if entry := next((name for name in _RUN_ENTRIES if os.path.lexists(path / name)), None):
        raise InputError(_TAKEN.format(path=path, entry=entry))


def create_run_folder(path: Path) -> None:
    try:
        check_run_folder(path)
        path.mkdir(parents=True, exist_ok=True)
        try:
            # Of two runs that race for the folder, only one can make this.
            (path / "findings").mkdir()
        except FileExistsError:
            raise InputError(_TAKEN.format(path=path, entry="findings")) from None
    except OSError as error:
        raise InputError(f"{path}: cannot make the run folder: {error.strerror}") from None


def clear_run_folder(path: Path) -> None:
    """Undo `create_run_folder`, and what has been written since."""
    shutil.rmtree(path / "findings")
    for name in _RUN_ENTRIES:
        (path / name).unlink(missing_ok=True)


def save_run(path: Path, run: Run) -> None:
    _write_json(path / "run.json", run.model_dump(mode="json"))


def describe_finding(folder: Path, run: Run, finding: Finding, reproducer: str) -> str:
    """Write the two files of a finding's folder that change with its status and hits. Returns `finding.md`."""
    write_text(folder / "finding.md", page := finding_page(finding, reproducer, run))
    saved = SavedFinding(finding=finding, machine=run.machine).model_dump(mode="json")
    saved["targets"] = {name: target.model_dump(include=_TARGET_FACTS) for name, target in run.targets.items()}
    # Written last: a folder that has it is complete.
    _write_json(folder / "finding.json", saved)
    return page


def save_finding(path: Path, run: Run, files: FindingFiles) -> None:
    folder = finding_folder(path, files.finding.id)
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / "case.json", stored_text(files.case))
    if files.original:
        write_text(folder / ORIGINAL, stored_text(files.original))
    else:
        (folder / ORIGINAL).unlink(missing_ok=True)
    write_text(folder / "repro.py", files.reproducer)
    describe_finding(folder, run, files.finding, files.reproducer)


def remove_finding(path: Path, id: str) -> None:
    folder = finding_folder(path, id)
    with suppress(FileNotFoundError):
        # First, so that a kill in between leaves nothing that looks complete.
        (folder / "finding.json").unlink(missing_ok=True)
        shutil.rmtree(folder)


def load_finding(folder: Path) -> SavedFinding:
    file = folder / "finding.json"
    return parse_versioned(SavedFinding, read_json(file), file, FINDING_FORMAT)


def load_stored(path: Path) -> StoredCase:
    return parse_stored(read_json(path), path)


def load_files(folder: Path) -> FindingFiles:
    original = load_stored(folder / ORIGINAL) if (folder / ORIGINAL).exists() else None
    case, reproducer = load_stored(folder / "case.json"), read_text(folder / "repro.py")
    return FindingFiles(load_finding(folder).finding, case, reproducer, original)


def refuse_links_out_of(path: Path) -> None:
    """A link in a downloaded run must not lead a read or a write out of it."""
    for entry in (
        path / "run.json",
        path / "repro.py",  # where `path` is one finding's folder
        path / OBSERVATIONS,
        path / "findings",
        *path.glob("findings/*"),
        *path.glob("findings/*/*"),
    ):
        if entry.is_symlink() and not entry.resolve().is_relative_to(path.resolve()):
            raise InputError(f"{entry}: is a link to something outside the run")


def _recover_findings(path: Path, run: Run) -> None:
    """Take in what was saved, merged or renamed after the last write of `run.json`."""
    listed = {finding.id: finding for finding in run.findings}
    findings = {id: finding for id, finding in listed.items() if (finding_folder(path, id) / "finding.json").exists()}
    for file in sorted(path.glob("findings/*/finding.json")):
        try:
            saved = load_finding(file.parent).finding
        except InputError:
            if file.exists():
                raise
            findings.pop(file.parent.name, None)  # the run is still going, and has just filed it under another
            continue
        if saved.id == file.parent.name and (saved.id not in listed or saved.reduced > listed[saved.id].reduced):
            findings[saved.id] = saved
    run.findings = list(findings.values())


def load_run(path: Path) -> Run:
    file = path / "run.json" if path.is_dir() else path
    if path.is_dir() and not file.exists():
        raise InputError(f"{path}: not a run folder: it has no run.json")
    run = parse_versioned(Run, read_json(file), file, RUN_FORMAT)
    seen: set[str] = set()
    for number, finding in enumerate(run.findings):
        if finding.id in seen:
            raise InputError(f"{file}: findings[{number}].id: {finding.id} appears twice")
        seen.add(finding.id)
    if run.state == "running" and file.name == "run.json" and (file.parent / "findings").is_dir():
        _recover_findings(file.parent, run)
    return run
