import contextlib
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import pytest_plugin
from tests.api.planted_faults import python_that_cannot_start, python_with_broken_flip, write_case

ROOT = Path(__file__).parents[2]
PLAIN = ROOT / "harness/examples/last_row.json"
WRITES_IN_PLACE = ROOT / "benchmarks/real_bugs/current/torch_alias_on_second_call.json"
PLUGIN = ("-p", "harness.pytest_plugin")
KNOWN = """\
format = 1

[[issue]]
id = "abs-adds-one"
reason = "matched by signature"
targets = ["jax:*"]
versions = ">=0.1"
match = [{kinds = ["value"], steps = ["unary fn=abs"]}]

[[issue]]
id = "since-fixed"
reason = "matched by case"
targets = ["jax:*"]
versions = ">=0.1"
case = "cases/fixed.json"
match = [{kinds = ["value"], steps = ["copy"]}]

[[issue]]
id = "old-releases-only"
reason = "out of range"
targets = ["jax:*"]
versions = "<0.1"
match = [{kinds = ["value"], steps = ["flip"]}]
"""


def run_pytest(folder, *arguments):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    command = [sys.executable, "-m", "pytest", "-q", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)


def run_here(folder, cases, *further):
    """In this process, which has already paid for the imports."""
    options = ["--disable-plugin-autoload", "-s", f"--tensorparity-cases={cases}", *further]
    with contextlib.chdir(folder):
        return pytest.main(options, plugins=[pytest_plugin])


@pytest.mark.skipif(not (find_spec("jax") and find_spec("xdist")), reason="needs JAX and pytest-xdist")
def test_each_case_and_target_is_a_test_under_xdist(tmp_path):
    write_case(tmp_path / "cases/nested/right.json", {"op": "unary", "fn": "neg"})
    write_case(tmp_path / "cases/wrong.json", {"op": "flip"})
    write_case(tmp_path / "cases/known.json", {"op": "unary", "fn": "abs"})
    write_case(tmp_path / "cases/fixed.json", {"op": "copy"})
    shutil.copy(WRITES_IN_PLACE, tmp_path / "cases/limit.json")
    (tmp_path / "known.toml").write_text(KNOWN)
    missing = python_that_cannot_start(tmp_path / "no-torch")
    done = run_pytest(
        tmp_path,
        *(
            *PLUGIN,
            "-n",
            2,
            "--junit-xml=tests.xml",
            "--tensorparity-cases",
            "cases",
            "--tensorparity-known=known.toml",
        ),
        *("--tensorparity-target=jax:cpu:jit", "--tensorparity-target=torch:cpu:eager"),
        f"--tensorparity-python=jax={python_with_broken_flip(tmp_path / 'broken', sys.executable)}",
        f"--tensorparity-python=torch={missing}",
    )
    assert "7 failed, 1 passed, 1 skipped, 1 xfailed" in done.stdout, done.stdout + done.stderr
    said = {
        (test.get("classname"), test.get("name")): "".join(
            f"{part.tag} {part.get('message')}" for part in test.iterfind("*[@message]")
        )
        for test in ElementTree.parse(tmp_path / "tests.xml").iter("testcase")
    }
    assert said["cases.nested.right.json", "jax:cpu:jit"] == ""
    assert "y[0] is 1, not 3" in said["cases.wrong.json", "jax:cpu:jit"]
    assert said["cases.known.json", "jax:cpu:jit"] == "skipped abs-adds-one: matched by signature"
    assert said["cases.fixed.json", "jax:cpu:jit"] == "failure [XPASS(strict)] since-fixed: matched by case"
    assert "immutable" in said["cases.limit.json", "jax:cpu:jit"]
    assert said["cases.wrong.json", "torch:cpu:eager"].startswith("failure")
    assert "no such library" in said["cases.wrong.json", "torch:cpu:eager"]


@pytest.mark.parametrize(
    ("case", "target", "status", "words"),
    [
        (WRITES_IN_PLACE, "jax:cpu:jit", pytest.ExitCode.TESTS_FAILED, "nothing was checked"),
        (PLAIN, "jax:gpu:jit", pytest.ExitCode.TESTS_FAILED, "not checked: jax:gpu:jit"),
        (PLAIN, "jax:*:jit", pytest.ExitCode.OK, "1 passed, 1 skipped"),
    ],
)
def test_skips_alone_are_no_pass(tmp_path, monkeypatch, capsys, case, target, status, words):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    shutil.copy(case, tmp_path)
    assert run_here(tmp_path, ".", f"--tensorparity-target={target}") == status
    assert words in capsys.readouterr().out


def test_two_builds_of_one_framework_are_a_usage_error(tmp_path, capsys):
    write_case(tmp_path / "cases/flip.json", {"op": "flip"})
    builds = (sys.executable, python_that_cannot_start(tmp_path / "python"))
    options = (f"--tensorparity-python=jax={python}" for python in builds)
    assert run_here(tmp_path, "cases", *options) == pytest.ExitCode.USAGE_ERROR
    assert "jax already has the build" in capsys.readouterr().err


def test_a_damaged_case_is_a_collection_error_that_names_it(tmp_path, capsys):
    write_case(tmp_path / "cases/short.json", {"op": "flip"}, values=[1])
    assert run_here(tmp_path, "cases") == pytest.ExitCode.INTERRUPTED
    assert "short.json: calls[0]" in capsys.readouterr().out


def test_a_folder_without_cases_is_a_usage_error(tmp_path, capsys):
    assert run_here(tmp_path, "absent") == pytest.ExitCode.USAGE_ERROR
    assert "absent: not a folder with a .json case" in capsys.readouterr().err


def test_without_cases_the_plugin_imports_nothing_else_of_ours(tmp_path):
    (tmp_path / "test_light.py").write_text(
        "import sys\n"
        "def test_light():\n"
        "    ours = [m for m in sys.modules if m.startswith(('harness', 'oracles', 'reports', 'strategies'))]\n"
        "    assert sorted(ours) == ['harness', 'harness.pytest_plugin']\n"
    )
    assert "1 passed" in run_pytest(tmp_path, *PLUGIN).stdout


def test_a_project_with_its_own_harness_is_left_alone(tmp_path):
    (tmp_path / "harness.py").write_text("OWN = True\n")
    (tmp_path / "test_own.py").write_text("import harness\ndef test_own():\n    assert harness.OWN\n")
    assert "1 passed" in run_pytest(tmp_path).stdout
