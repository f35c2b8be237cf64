"""The pack for a machine with no network. Its wheels need an index, so these tests lend it this environment's."""

import json
import os
import platform
import subprocess
import sys
import zipfile

import pytest
from packaging.requirements import Requirement

from gpu import pack
from gpu.run import fuzz_options
from tests.harness.shorthand import ROOT

THIS_PYTHON = "{}.{}".format(*sys.version_info)
WITHOUT_UV = "import sys\nsys.modules['uv'] = None\nfrom harness.cli import main\nmain()"


def packed(tmp_path, python=THIS_PYTHON, **modules):
    pack.copy_checkout(folder := tmp_path / "content")
    for name, text in modules.items():
        (folder / f"{name}.py").write_text(text)
    pack.archive(folder, python, platform.machine(), file := tmp_path / "a pack.pyz")
    return file


def run(*arguments, cwd):
    clean = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run([sys.executable, *arguments], cwd=cwd, env=clean, capture_output=True, text=True)


@pytest.mark.skipif(platform.system() != "Linux", reason="a pack is for Linux")
def test_a_pack_runs_its_own_code_and_the_frameworks_see_none_of_it(tmp_path):
    modules = {"harness/__init__": "print('from the pack')", "jax": "raise SystemExit('a worker imported the pack')"}
    case = ROOT / "harness" / "examples" / "last_row.json"
    done = run(packed(tmp_path, **modules), "tensorparity", "replay", case, "--target=jax:cpu:eager", cwd=tmp_path)
    assert (done.returncode, "from the pack" in done.stdout) == (0, True), done.stdout + done.stderr


def test_a_pack_for_another_python_says_so(tmp_path):
    done = run(packed(tmp_path, "3.99"), "cpu", cwd=tmp_path)
    assert done.returncode == 2
    assert "is for Python 3.99" in done.stderr
    assert f"this is Python {THIS_PYTHON}" in done.stderr


def test_wheels_are_chosen_for_the_other_machine(tmp_path, monkeypatch):
    (wheels := tmp_path / "wheels").mkdir()
    for name, tag, needs in (
        ("built", "cp312-cp312-manylinux2014_aarch64", "only_there; python_version == '3.12'"),
        ("built", "cp311-cp311-manylinux2014_x86_64", ""),
        ("only_there", "py3-none-any", ""),
        ("ml_dtypes", "py3-none-any", "numpy"),
    ):
        with zipfile.ZipFile(wheels / f"{name}-1-{tag}.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", f"TAG = {tag!r}")
            metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n" + f"Requires-Dist: {needs}\n" * bool(needs)
            wheel.writestr(f"{name}-1.dist-info/METADATA", metadata)
            wheel.writestr(f"{name}-1.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
            wheel.writestr(f"{name}-1.dist-info/RECORD", "")
    monkeypatch.setattr("harness.bisect.index.uv_settings", lambda: (["--no-index", "--no-cache", f"-f{wheels}"], {}))
    monkeypatch.setattr(pack, "requirements", lambda: ["built"])
    pack.pack("3.12.3", "aarch64", tmp_path / "out.pyz")
    with zipfile.ZipFile(tmp_path / "out.pyz") as made:
        assert b"cp312" in made.read("built.py")
        assert {"only_there.py", "spares/ml_dtypes.py"} <= set(made.namelist())
        assert json.loads(made.read("pack.json")) == {"python": "3.12", "machine": "aarch64"}


def test_a_pack_has_what_the_tool_needs_but_nothing_of_the_build_under_test():
    names = {Requirement(line).name for line in pack.requirements()}
    assert {"pydantic", "tomli-w", "pytest"} <= names
    assert names.isdisjoint(("numpy", "ml_dtypes", "torch", "jax", "tensorflow", "triton", "uv"))


def test_the_users_options_take_the_place_of_the_campaigns_own():
    assert fuzz_options("gpu", ["--time", "5m"]) == ["--target=*:gpu:*", "--no-cross-check", "--time", "5m"]


def test_only_installing_a_release_needs_uv(tmp_path):
    done = run("-c", WITHOUT_UV, "compare", "--old=jax==0.0.1", f"--out={tmp_path / 'run'}", cwd=ROOT)
    assert (done.returncode, "pip install uv" in done.stderr) == (3, True)


def test_the_triton_extra_ends_at_the_release_that_the_tests_pin():
    (extra,) = map(Requirement, pack.PROJECT["project"]["optional-dependencies"]["triton"])
    major, minor, patch = map(int, (ROOT / "noxfile.py").read_text().split("triton==")[1].split(";")[0].split("."))
    assert f"{major}.{minor}.{patch}" in extra.specifier
    assert f"{major}.{minor + 1}.0" not in extra.specifier
