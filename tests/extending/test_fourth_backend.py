import json
import os

import pytest

from tests.extending.outside_package import EXAMPLES, register_backend, tensorparity

TARGET = "numpy:cpu:eager"


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    # The built-in frameworks are hidden: importing them would take most of these tests' time.
    for module in ("torch", "tensorflow", "jax"):
        (folder / f"{module}.py").write_text(f"raise ModuleNotFoundError(\"No module named '{module}'\")")
    return {**os.environ, "PYTHONPATH": register_backend(folder, "plain_numpy_backend:PlainNumpy")}


def test_targets_lists_it(environment):
    targets = json.loads(tensorparity("targets", "--json", environment=environment).stdout)
    assert [name for name, facts in targets.items() if facts["available"]] == [TARGET]


def test_replay_checks_what_it_spells_and_names_what_it_does_not(environment):
    cases = EXAMPLES / "embedding_times_matrix.json", EXAMPLES / "padded_sequences.json"
    done = tensorparity("replay", *cases, "--target", TARGET, environment=environment)
    assert "1 agree, 0 mismatch, 1 not checked" in done.stdout
    assert "no spelling for this operation" in done.stdout
    assert done.returncode == 3


def test_a_campaign_reaches_verdicts_and_counts_the_rest_as_unsupported(environment, tmp_path):
    options = ("--target", TARGET, "--family", "matmul", "--programs", 20, "--seed", 1, "--jobs", 1)
    done = tensorparity("fuzz", *options, "--out", tmp_path / "run", environment=environment)
    assert done.returncode == 0, done.stdout + done.stderr
    record = json.loads((tmp_path / "run" / "run.json").read_text())["targets"][TARGET]
    assert record["programs"] >= 20
    assert "does not support most of the programs" in done.stdout
    assert any("no spelling" in reason for reason in record["limits"])
