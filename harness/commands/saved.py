"""What a PATH on the command line stands for: a case file, a finding folder, a run folder or a folder of cases."""

import shlex
from pathlib import Path
from typing import NamedTuple

from harness.backends.site import Target
from harness.backends.targets import parse_target, target_names
from harness.given.case_folder import case_files, load_checked_case
from harness.worker.own_code import Imported, OwnCode, replacement
from oracles.case import Case
from oracles.errors import InputError
from reports.finding import OwnNames
from reports.folder import SavedFinding, finding_folder, load_finding, load_run


class Saved(NamedTuple):
    path: Path
    case: Case
    recorded: SavedFinding | None = None

    def recorded_targets(self) -> list[Target]:
        names = self.recorded.finding.targets if self.recorded else []
        for name in set(names).difference(target_names()):
            raise InputError(f"{self.path}: was found on {name}, which no installed back end provides")
        return [parse_target(name) for name in names]

    def require(self, own: OwnCode) -> None:
        """A finding of `--replace` or `--setup` needs them again: with the framework's own code, its case passes."""
        had = self.recorded.finding.own if self.recorded else OwnNames()
        needed = {replacement(function, Imported("", "")).calls for function in had.replace}
        if not needed <= {each.calls for each in own.replacements} or (had.setup and not own.setups):
            given = shlex.join(had.options())
            raise InputError(
                f"{self.path}: was found with {given}. Give that again, since no file may name code to run"
            )


def _case(path: Path) -> Saved:
    return Saved(path, load_checked_case(path))


def _finding(folder: Path) -> Saved:
    case = load_checked_case(folder / "case.json")
    return Saved(folder, case, load_finding(folder) if (folder / "finding.json").exists() else None)


def load_saved(path: Path) -> list[Saved]:
    if path.name in ("run.json", "finding.json") and path.is_file():
        path = path.parent
    if not path.is_dir():
        return [_case(path)]
    if (path / "run.json").exists():
        return [_finding(finding_folder(path, finding.id)) for finding in load_run(path).findings]
    if (path / "finding.json").exists():
        return [_finding(path)]
    if not (files := case_files(path)):
        raise InputError(f"{path}: holds no run.json, case.json or other case")
    return [_finding(file.parent) if file.name == "case.json" else _case(file) for file in files]


def load_one(path: Path) -> Saved:
    found = load_saved(path)
    if len(found) != 1:
        raise InputError(f"{path}: holds {len(found)} cases; name one case file or finding folder")
    return found[0]
