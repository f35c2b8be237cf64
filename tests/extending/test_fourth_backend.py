import json
import os
import subprocess
import sys

import pytest

from tests.extending.outside_package import EXAMPLES, register_backend, tensorparity
from tests.harness.shorthand import REAL_BUGS

TARGET = "numpy:cpu:eager"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    # The built-in frameworks are hidden: importing them would take most of these tests' time.
    for module in ("torch", "tensorflow", "jax", "mlx"):
        (folder / f"{module}.py").write_text(f"raise ModuleNotFoundError(\"No module named '{module}'\")")
    path = register_backend(folder, "plain_numpy_backend:PlainNumpy")
    return {**os.environ, "PYTHONPATH": path, "XDG_CACHE_HOME": str(folder / "cache")}


def test_targets_lists_it(environment):
    targets = json.loads(tensorparity("targets", "--json", environment=environment).stdout)
    assert [name for name, facts in targets.items() if facts["available"]] == [TARGET]


def test_replay_checks_what_it_spells_and_names_what_it_does_not(environment):
    cases = EXAMPLES / "embedding_times_matrix.json", REAL_BUGS / "torch_index_add_on_expanded.json"
    done = tensorparity("replay", *cases, "--target", TARGET, environment=environment)
    assert "1 agree, 0 mismatch, 1 not checked" in done.stdout
    assert "no spelling" in done.stdout
    assert done.returncode == 3


def test_a_campaign_reaches_verdicts_and_counts_the_rest_as_unsupported(environment, tmp_path):
    options = ("--target", TARGET, "--family", "update", "--programs", 20, "--seed", 1, "--jobs", 1)
    done = tensorparity("fuzz", *options, "--out", tmp_path / "run", environment=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    record = json.loads((tmp_path / "run" / "run.json").read_text())["targets"][TARGET]
    assert record["programs"] >= 20
    assert "does not support most of the programs" in done.stdout
    assert any("no spelling" in reason for reason in record["limits"])


def test_op_takes_a_function_of_the_plug_in(environment, tmp_path):
    options = ("--target", TARGET, "--op", "numpy.tensordot", "--programs", 10, "--seed", 1, "--jobs", 1)
    done = tensorparity("fuzz", *options, "--out", tmp_path / "run", environment=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    record = json.loads((tmp_path / "run" / "run.json").read_text())["targets"][TARGET]
    assert record["coverage"]["operation:tensordot"] >= 10


def test_replace_finds_a_wrong_stand_in_for_a_function_of_the_plug_in(environment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "kernels.py").write_text("def unflipped(x, axis):\n    return x.copy()\n")
    options = ("--replace", "numpy.flip=kernels:unflipped", "--programs", 5, "--seed", 1, "--jobs", 1)
    done = tensorparity("fuzz", *options, "--out", "run", environment=environment)
    assert done.returncode == 1, done.stdout + done.stderr
    reproducer = next(tmp_path.glob("run/**/repro.py"))
    failed = subprocess.run([sys.executable, reproducer], capture_output=True, text=True)
    assert "kernels.unflipped(" in reproducer.read_text()
    assert "AssertionError" in failed.stderr
