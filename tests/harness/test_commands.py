"""The command line, as a user drives it."""

import json
import shutil
import subprocess
import sys

from harness.commands.saved import load_saved
from oracles.case_file import load_case, save_case
from tests.harness.shorthand import EXAMPLES, case_of, faulty_torch, read_run, run_script, step, tensorparity

ON_TORCH = ("--target", "torch:cpu:eager")
REPLAY_ONLY = ("fuzz", "--programs", "0", "--jobs", "1", "--no-cross-check", *ON_TORCH)
FAULTS = {
    "negative": "real = torch.gather\ntorch.gather = lambda x, dim, i: real(x, dim, i) + (dim < 0)",
    "positive": "real = torch.gather\ntorch.gather = lambda x, dim, i: real(x, dim, i) + (dim >= 0)",
}


def write_cases(folder):
    folder.mkdir()
    for name, axis in (("negative", -1), ("positive", 1)):
        steps = [step("flip", "a", "x"), step("gather", "y", "a", "i", axis=axis)]
        case = case_of({"x": "float32[1,3]", "i": "int64[1,2]"}, steps, ["y"], {"x": [[1, 2, 3]], "i": [[2, 0]]})
        save_case(case, folder / f"{name}.json")
    return folder


def test_a_file_named_case_json_does_not_hide_its_neighbours(tmp_path):
    folder = write_cases(tmp_path / "cases")
    (folder / "negative.json").rename(folder / "case.json")
    assert len(load_saved(folder)) == 2


def test_help_imports_no_framework():
    probe = "import sys, harness.cli; print({'torch', 'tensorflow', 'jax'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout == "set()\n"


def test_a_missing_framework_names_its_extra(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nclass Hide:\n    def find_spec(self, name, *_):\n        if name == 'torch':\n"
        "            raise ModuleNotFoundError(\"No module named 'torch'\")\nsys.meta_path.insert(0, Hide())\n"
    )
    done = tensorparity("fuzz", *ON_TORCH, "--jobs", "1", "--out", tmp_path / "run", PYTHONPATH=str(tmp_path))
    assert done.returncode == 2
    assert "tensorparity[torch]" in done.stderr
    assert not (tmp_path / "run").exists()


def test_a_gpu_that_is_asked_for_and_absent_gives_status_3(tmp_path):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    done = tensorparity("fuzz", "--target", "torch:gpu:eager", "--jobs", "1", "--out", tmp_path, **hidden)
    assert done.returncode == 3
    assert read_run(tmp_path)["targets"]["torch:gpu:eager"]["status"] == "unavailable"
    assert tensorparity("replay", EXAMPLES / "last_row.json", "--target", "torch:gpu:eager", **hidden).returncode == 3


def test_a_finding_goes_from_run_to_replay_to_reduction_to_known(tmp_path):
    cases, known = write_cases(tmp_path / "cases"), tmp_path / "known.toml"
    fault = faulty_torch(tmp_path / "fault", FAULTS["negative"])
    assert tensorparity(*REPLAY_ONLY, "--cases", cases, "--out", tmp_path / "one", **fault).returncode == 1
    (finding,) = read_run(tmp_path / "one")["findings"]
    assert (finding["kind"], finding["status"], finding["confirmed"]) == ("value", "new", True)
    folder = shutil.copytree(tmp_path / "one" / "findings" / finding["id"], tmp_path / "elsewhere" / "é x")
    script = (folder / "repro.py").read_text()
    assert run_script(script, tmp_path, **fault).returncode == 1
    assert run_script(script, tmp_path).returncode == 0

    replayed = tensorparity("replay", folder, *ON_TORCH, **fault)
    assert replayed.returncode == 1
    assert "first wrong operation: y = gather(a, i, axis=-1)" in replayed.stdout

    assert tensorparity("reduce", folder, **fault).returncode == 0
    assert [each.op for each in load_case(folder / "case.reduced.json").program.steps] == ["gather"]

    assert tensorparity("known", "add", folder, "--reason", 'a "quoted" reason', "--known", known).returncode == 0
    with_known = (*REPLAY_ONLY, "--cases", cases, "--known", known, "--out")
    assert tensorparity(*with_known, tmp_path / "two", **fault).returncode == 0
    assert [each["status"] for each in read_run(tmp_path / "two")["findings"]] == ["known"]

    # The known bug is gone, and another has come in the same operation.
    other = faulty_torch(tmp_path / "other", FAULTS["positive"])
    assert tensorparity(*with_known, tmp_path / "three", **other).returncode == 1
    run = read_run(tmp_path / "three")
    assert [each["status"] for each in run["findings"]] == ["new"]
    assert "no longer reproduces" in run["notes"][0]


def test_nights_on_one_history(tmp_path):
    cases, fault = write_cases(tmp_path / "cases"), faulty_torch(tmp_path / "fault", FAULTS["negative"])
    seen = []
    for night, environment in enumerate([fault, fault, {}, fault]):
        own = ("--cases", cases) if night == 0 else ()
        out = tmp_path / f"night{night}"
        done = tensorparity(*REPLAY_ONLY, *own, "--history", tmp_path / "history", "--out", out, **environment)
        seen.append((done.returncode, *(finding["status"] for finding in read_run(out)["findings"])))
    assert seen == [(1, "new"), (0, "ongoing"), (0, "fixed"), (1, "returned")]


def test_targets_lists_every_target_with_a_version_or_a_reason(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['torch'] = sys.modules['tensorflow'] = None\n")
    listed = json.loads(tensorparity("targets", "--json", PYTHONPATH=str(tmp_path)).stdout)
    assert len(listed) == 23
    assert listed["jax:cpu:jit"]["available"]
    assert not listed["torch:cpu:eager"]["available"]
    assert all(facts["version"] if facts["available"] else facts["reason"] for facts in listed.values())
