"""How pytest collects and runs saved cases: one test for each case and target."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from harness.api import Checker, Result
from harness.backends.site import Target
from harness.backends.targets import parse_target
from harness.campaign.one_case import findings_of
from harness.check.probe import probe
from harness.check.selection import requiring_builds, select_targets
from harness.given.builds import parse_interpreters
from harness.given.case_folder import case_files, load_checked_case
from harness.given.known_files import load_known_files
from harness.worker.pool import UnavailableError
from oracles.case import Case
from oracles.errors import InputError
from oracles.listing import listing
from reports.escaping import one_line, printable

_OUTCOME = "tensorparity"


class SavedCases:
    """The plugin's state in one process. Under pytest-xdist each process has workers of its own."""

    def __init__(self, config: pytest.Config) -> None:
        start, option = config.invocation_params.dir, config.option
        folders = [(start / Path(name).expanduser()).resolve() for name in option.tensorparity_cases]
        for folder in folders:
            if not case_files(folder):
                raise InputError(f"--tensorparity-cases {folder}: not a folder with a .json case")
        self.files = {file for folder in folders for file in case_files(folder)}
        pythons = parse_interpreters(option.tensorparity_python, "--tensorparity-python")
        self.targets, self.groups = requiring_builds(select_targets(option.tensorparity_target), pythons)
        known = [start / Path(name).expanduser() for name in option.tensorparity_known]
        self.known = load_known_files(known, shipped=not option.tensorparity_no_shipped_known)
        self.checker = Checker(pythons=pythons)
        self._absent: dict[Target, bool] = {}
        self._outcomes: set[object] = set()
        config.add_cleanup(self.checker.close)
        config.addinivalue_line("markers", "gpu: needs a GPU")
        named = config.args if config.args_source == pytest.Config.ArgsSource.ARGS else []
        # Naming one case, or one of its tests, narrows the run to that.
        if not any((start / name.partition("::")[0]).resolve() in self.files for name in named):
            config.args = list(dict.fromkeys([*named, *map(str, folders)]))

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        return CaseFile.from_parent(parent, path=file_path, saved=self) if file_path.resolve() in self.files else None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """By way of reports, since under pytest-xdist the tests run in other processes."""
        self._outcomes.update(value for name, value in report.user_properties if name == _OUTCOME)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_worker = hasattr(session.config, "workerinput")
        if self._outcomes == {"unsupported"} and session.exitstatus == pytest.ExitCode.OK and not is_worker:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._outcomes == {"unsupported"}:
            terminalreporter.write_line("tensorparity: nothing was checked: no target supports a case", red=True)

    def _is_absent(self, target: Target) -> bool:
        if target not in self._absent:
            self._absent[target] = probe(self.checker._pool, target).report.status == "unavailable"
        return self._absent[target]

    def may_skip(self, target: Target) -> bool:
        """As in `fuzz`: a glob takes what is there, but must give something, and a broken target is no absent one."""
        groups = [group for group in (*self.groups.values(), self.targets) if target in group]
        return self._is_absent(target) and not any(all(map(self._is_absent, group)) for group in groups)

    def expected_failure(self, case: Case, result: Result) -> str | None:
        """The known issue that an experiment files the mismatch under, or whose own case has stopped failing."""
        if result.outcome == "mismatch":
            findings = findings_of(self.checker._pool, case, parse_target(result.target), self.known)
            entries = [finding.known for finding in findings if finding.known and finding.known.targets]
            return f"{entries[0].id}: {entries[0].reason}" if findings and len(entries) == len(findings) else None
        version = self.checker.version(result.target)
        for issue, own, measured in self.known:
            listed_here = measured.target == result.target if measured else issue.names(result.target)
            expected = listed_here and issue.was_seen_in(version) and not issue.depends_on_cpu
            if expected and own and own.digest == case.digest:
                return f"{issue.id}: {issue.reason}"
        return None


class CaseFile(pytest.File):
    def __init__(self, *, saved: SavedCases, **node: Any) -> None:
        super().__init__(**node)
        self.saved = saved

    def collect(self) -> Iterator[pytest.Item]:
        try:
            case = load_checked_case(self.path)
        except InputError as error:
            raise self.CollectError(printable(str(error))) from None
        for target in self.saved.targets:
            test = CaseTest.from_parent(self, name=str(target), case=case, saved=self.saved)
            if target.device == "gpu":
                test.add_marker("gpu")
            yield test


class CaseTest(pytest.Item):
    """Its name is its target."""

    def __init__(self, *, case: Case, saved: SavedCases, **node: Any) -> None:
        super().__init__(**node)
        self.case, self.saved = case, saved

    def runtest(self) -> None:
        try:
            result = self.saved.checker.check(self.case, self.name)
        except UnavailableError as error:
            if self.saved.may_skip(parse_target(self.name)):
                pytest.skip(one_line(str(error)))
            raise pytest.fail.Exception(f"not checked: {one_line(str(error))}", pytrace=False) from None
        self.user_properties.append((_OUTCOME, result.outcome))
        if result.outcome == "unsupported":
            pytest.skip(one_line(str(result)))
        if reason := self.saved.expected_failure(self.case, result):
            self.add_marker(pytest.mark.xfail(reason=one_line(reason), strict=True))
        if result.outcome == "mismatch":
            pytest.fail(printable(f"{result}\n\n{listing(self.case)}"), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name} on {self.name}"
