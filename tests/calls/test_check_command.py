"""`check` and `assert_matches`, as their users meet them."""

import re
import shlex
import signal
import subprocess
import sys

import pytest

from harness.api import InputError, UnavailableError, assert_matches
from harness.worker.own_code import parse_callable
from reports.folder import load_run
from reports.observation import load_observations
from tests.calls import functions
from tests.harness.shorthand import ROOT


def test_the_manuals_example_runs_as_it_stands(tmp_path):
    pytest.importorskip("triton")
    manual = (ROOT / "docs" / "check.md").read_text()
    _, *arguments = shlex.split(re.search(r"^    (tensorparity check .*)", manual, re.MULTILINE)[1])
    command = [sys.executable, "-c", "from harness.cli import main; main()", *arguments]
    options = ["--time=5m", "--seed=1", "--dtype=float32", f"--out={tmp_path}"]
    with subprocess.Popen([*command, *options], cwd=ROOT / "examples", stdout=subprocess.PIPE, text=True) as running:
        next(line for line in running.stdout if line.startswith("found torch-"))  # once it is confirmed
        running.send_signal(signal.SIGINT)
        running.communicate()
    (finding,) = load_run(tmp_path).findings
    assert (running.returncode, finding.confirmed, finding.reduced) == (1, True, True)
    assert f"    {finding.title}\n" in manual
    assert "hidden=257" in (tmp_path / "findings" / finding.id / "repro.py").read_text()
    assert finding.difference.picture[0].endswith(".x")
    assert {"explored", "reduced", "confirmed"} <= {each.how for each in load_observations(tmp_path)[0]}


def test_a_right_function_passes_in_one_line_and_says_what_it_refused():
    tested = assert_matches(functions.flipped_if_contiguous, functions.matrix, reference=functions.flipped, calls=40)
    assert tested.programs >= 40
    assert any("refuses `x` transposed" in reason for reason in tested.declined)


def test_a_pass_in_which_nearly_every_element_is_open_is_not_green():
    with pytest.raises(UnavailableError, match="of the elements open"):
        assert_matches(functions.only_noise, functions.matrix, reference=functions.only_noise_again, calls=1)


def test_a_function_that_draws_random_numbers_is_no_finding():
    with pytest.raises(InputError, match=r"dropped_out gives other results each time"):
        assert_matches(functions.dropped_out, functions.matrix, reference=functions.flipped)


def test_a_file_is_named_as_a_module_of_its_package(tmp_path):
    (package := tmp_path / "my folder" / "kernels").mkdir(parents=True)
    for file in (package / "__init__.py", package / "moe.py", tmp_path / "my-kernel.py"):
        file.touch()
    assert parse_callable(f"{package}/moe.py:combine", "") == ("kernels.moe", "combine", str(package.parent))
    for text, words in (("my-kernel.py:f", "cannot import my-kernel"), ("absent.py:f", "no Python file")):
        with pytest.raises(InputError, match=words):
            parse_callable(f"{tmp_path}/{text}", "--inputs")
