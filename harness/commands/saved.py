"""What a PATH on the command line stands for: a case file, a finding folder, a run folder or a folder of cases."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.backends.site import Target
from harness.backends.targets import parse_target, target_names
from harness.calls.subject import Named
from harness.calls.workers import eager_target
from harness.commands import options
from harness.given.builds import parse_builds, python_of
from harness.given.case_folder import case_files, refusing_typos
from harness.worker.own_code import Imported, OwnCode, replacement
from harness.worker.pool import WorkerOptions
from oracles.errors import InputError
from oracles.function_case import FunctionCase, StoredCase
from reports.finding import OwnNames
from reports.folder import SavedFinding, finding_folder, load_finding, load_run, load_stored
from reports.run import Builds


class Saved(NamedTuple):
    path: Path
    case: StoredCase
    recorded: SavedFinding | None = None

    def recorded_targets(self) -> list[Target]:
        names = self.recorded.finding.targets if self.recorded else []
        for name in set(names).difference(target_names()):
            raise InputError(f"{self.path}: was found on {name}, which no installed back end provides")
        return [parse_target(name) for name in names]

    @property
    def is_judged_by_the_old_build(self) -> bool:
        """Without `--reference`, `check --old` expects the old build's eager result."""
        finding = self.recorded and self.recorded.finding
        return bool(finding and finding.own.function and not finding.own.reference and finding.change == "regressed")

    def require(self, own: OwnCode, named: Named | None) -> None:
        """A finding needs its user's code again: with the framework's own, its case passes or means nothing."""
        had, is_of_check = (
            self.recorded.finding.own if self.recorded else OwnNames(),
            isinstance(self.case, FunctionCase),
        )
        if named and not is_of_check:
            raise InputError(f"{self.path}: holds a program, and --function is for a case of check")
        if is_of_check and own.replacements:
            raise InputError(f"{self.path}: is a case of check, which takes no --replace")
        if is_of_check and not (named or had.function):
            raise InputError(f"{self.path}: is a case of check. Give its --function, --inputs and any --reference")
        needed = {replacement(function, Imported("", "")).calls for function in had.replace}
        lacks_code = (is_of_check and not named) or (had.reference and not (named and named.reference))
        if lacks_code or not needed <= {each.calls for each in own.replacements} or (had.setup and not own.setups):
            given = shlex.join(had.options())
            raise InputError(
                f"{self.path}: was found with {given}. Give that again, since no file may name code to run"
            )


def with_old_build(
    workers: WorkerOptions, old: str | None, named: Named | None, cases: Sequence[Saved]
) -> WorkerOptions:
    is_its_own_reference = bool(named and not named.reference)
    if old and not is_its_own_reference:
        raise InputError("--old: is only for a case of check without --reference. To test another build, use --python")
    for saved in (each for each in cases if each.is_judged_by_the_old_build and is_its_own_reference and not old):
        raise InputError(f"{saved.path}: expects the eager result of an old build. Name that with --old, as for check")
    on_gpu = any(target.device == "gpu" for saved in cases for target in saved.recorded_targets())
    pythons = {
        name: python_of(build, eager_target(name)._replace(device="gpu" if on_gpu else "cpu"), options.console().print)
        for name, build in parse_builds([old] if old else [], "--old").items()
    }
    return replace(workers, old_pythons=pythons)


def old_builds(workers: WorkerOptions) -> dict[str, Builds]:
    return {name: Builds(old=python, new="this environment") for name, python in workers.old_pythons.items()}


def _load(path: Path) -> StoredCase:
    case = load_stored(path)
    return case if isinstance(case, FunctionCase) else refusing_typos(case, path)


def _case(path: Path) -> Saved:
    return Saved(path, _load(path))


def _finding(folder: Path) -> Saved:
    case = _load(folder / "case.json")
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
