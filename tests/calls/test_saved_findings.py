"""Every command that reads a run or a finding takes those of `check`."""

import json
import re
import shutil

import pytest

from harness.api import InputError, load_case
from reports.history import History
from tests.calls.saved_functions import AGAIN, EAGER, NAMED, command, write_model
from tests.harness.shorthand import read_run


def night(folder, out, *more):
    return command(folder, "check", "model:flipped", *NAMED, EAGER, "--programs=8", "--seed=1", f"--out={out}", *more)


def statuses(run):
    return [each["status"] for each in read_run(run)["findings"]]


@pytest.fixture(scope="module")
def first_night(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_model(folder, wrong=True)
    status, printed = night(folder, "run", "--history=history")
    assert (status, statuses(folder / "run")) == (1, ["new"]), printed
    return folder


@pytest.fixture
def project(first_night, tmp_path):
    return shutil.copytree(first_night, tmp_path / "project")


@pytest.fixture
def finding(project):
    return next((project / "run" / "findings").iterdir())


@pytest.mark.parametrize("more", [("replay",), ("reduce",), ("bisect", "--good=0.6.2", "--bad=0.7.0")])
def test_only_the_command_line_names_the_code(project, finding, more):
    (project / "model.py").write_text("open('imported', 'w')")
    for given in ((), AGAIN[:2]):
        status, printed = command(project, *more, finding, *given)
        assert (status, " ".join(AGAIN) in " ".join(printed.split())) == (2, True), printed
    assert "--function, --inputs" in command(project, *more, finding / "original.json")[1]
    assert not (project / "imported").exists()


def test_replay_shows_the_difference_and_then_the_mend(project, finding):
    status, printed = command(project, "replay", "run", *AGAIN)
    assert (status, "result[0, 3]" in printed, "inputs(width=4)" in printed) == (1, True, True), printed
    write_model(project, wrong=False)
    assert command(project, "replay", finding, *AGAIN)[0] == 0


def test_a_case_of_another_maker_is_not_checked(project, finding):
    write_model(project, wrong=True, size="columns")
    status, printed = command(project, "replay", finding, *AGAIN)
    assert (status, "no longer takes the parameters" in printed) == (3, True), printed


def test_reduce_writes_the_smallest_case_and_its_script(project):
    (project / "case.json").write_text(json.dumps({"format": 1, "function_calls": [{"sizes": {"width": 6}}]}))
    status, printed = command(project, "reduce", "case.json", *AGAIN, EAGER)
    assert (status, "`width` is over 3" in printed, "fails in a fresh process" in printed) == (0, True, True), printed
    assert json.loads((project / "case.reduced.json").read_text())["function_calls"][0]["sizes"] == {"width": 4}
    assert "model.flipped(" in (project / "case.reduced.py").read_text()


def test_what_takes_only_programs_says_what_to_do(project, finding):
    assert "model.flipped(" in command(project, "show", "run")[1]
    for arguments, words in {
        ("show", finding, EAGER): "needs your code",
        ("known", "add", finding, "--reason=later"): "--history",
        ("fuzz", "--cases=run", "--out=fuzzed"): "tensorparity replay",
        ("nightly", "--cases=run", "--out=night"): "tensorparity replay",
    }.items():
        status, printed = command(project, *arguments)
        assert (status, words in " ".join(printed.split())) == (2, True), printed
    assert not any((project / name).exists() for name in ("known.toml", "fuzzed", "night"))
    with pytest.raises(InputError, match="is a case of check"):  # as the pytest plug-in reads it
        load_case(finding / "case.json")


def test_its_reports_speak_of_calls(project):
    assert command(project, "report", "run")[0] == 0
    page = re.sub(r"<(script|style)>.*?</\1>", "", (project / "run" / "report.html").read_text(), flags=re.DOTALL)
    assert 'class="picture"' in page
    for text in (page, *((project / "run" / name).read_text() for name in ("summary.md", "junit.xml"))):
        assert not re.findall(r"(?i)(?<!--)\bprograms?\b|spelling|NumPy reference|coverage|known issue", text)
        assert " ".join(AGAIN) in text


def test_nights_and_their_merge(project):
    assert (night(project, "again", "--history=history")[0], statuses(project / "again")) == (0, ["ongoing"])
    status, printed = command(project, "merge", "run", "again", "--out=merged", "--history=merged.sqlite")
    assert (status, statuses(project / "merged")) == (1, ["new"]), printed
    with History(project / "merged.sqlite") as history:
        assert [files.case.last.sizes for files in history.remembered()] == [{"width": 4}]
    write_model(project, wrong=False, size="columns")
    assert (night(project, "changed", "--history=history")[0], statuses(project / "changed")) == (0, ["unverified"])
    assert "no longer takes the parameters" in read_run(project / "changed")["notes"][0]
    write_model(project, wrong=False)
    assert (night(project, "mended", "--history=history")[0], statuses(project / "mended")) == (0, ["fixed"])
    assert command(project, "report", "mended", "--baseline=run")[0] == 0
    assert "**fixed**" in (project / "mended" / "summary.md").read_text()
    write_model(project, wrong=True)
    assert (night(project, "back", "--history=history")[0], statuses(project / "back")) == (1, ["returned"])
