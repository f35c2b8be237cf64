"""Bisection with real uv and real environments, on an index of tiny wheels in a folder."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from harness import cli
from harness.backends import backends
from tests.extending.outside_package import register_backend

RIGHT, WRONG = "def flip(x): return x[::-1]", "def flip(x): return x"
# By release: its source, and a requirement.
RELEASES = {
    "1.0": (RIGHT, "numpy"),
    "1.1": (RIGHT, "numpy"),
    "1.2": (WRONG, "numpy"),
    "1.9": (WRONG, "numpy"),
    "1.10": (WRONG, "numpy>9000"),
    "1.11": ("def flip(x): raise KeyError('axis')", "numpy"),
    "1.12": ("raise ImportError('built for another CPU')", "numpy"),
    "2.0": (RIGHT, "numpy"),
}
BACKEND = """
from harness.backends.array_api import ArrayApiBackend
from harness.backends.site import Spellings
from oracles.ops.glue import Flip

class Toy(ArrayApiBackend):
    name = module = extra = title = "toyframework"
    imports = {"xp": "numpy"}
    spellings = Spellings()

    def prelude(self, device, settings):
        return "import toyframework\\n" + super().prelude(device, settings)

@Toy.spellings.of(Flip, "flip")
def flip(site, op):
    yield "flip", f"toyframework.flip({site.args[0]})"
"""
CASE = {
    "format": 1,
    "program": {"inputs": {"x": "int32[3]"}, "steps": [{"op": "flip", "out": "y", "args": ["x"]}], "outputs": ["y"]},
    "calls": [{"inputs": {"x": [1, 2, 3]}}],
}


def write_wheel(folder, name, version, files, requirement=None):
    info = f"{name}-{version}.dist-info"
    requires = f"Requires-Dist: {requirement}\n" if requirement else ""
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
        wheel.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in (*files, f"{info}/RECORD")))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("bisect")
    (home / "wheels").mkdir()
    for version, (source, requirement) in RELEASES.items():
        files = {"toyframework.py": f"__version__ = '{version}'\n{source}\n"}
        write_wheel(home / "wheels", "toyframework", version, files, requirement)
    # This one only points to the NumPy that runs the tests.
    write_wheel(home / "wheels", "numpy", "2.0", {"numpy.pth": str(Path(np.__file__).parents[1])})
    register_backend(home / "site", "toy_backend:Toy")
    (home / "site" / "toy_backend.py").write_text(BACKEND)
    (home / "case.json").write_text(json.dumps(CASE))
    return home


@pytest.fixture
def bisect(home, monkeypatch, capsys):
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    settings = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": home / "wheels", "UV_NO_CONFIG": 1}
    for name, value in (settings | {"UV_CACHE_DIR": home / "uv", "UV_OFFLINE": 1, "XDG_CACHE_HOME": home}).items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.syspath_prepend(home / "site")
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "extending")
    backends.cache_clear()

    def run(good, bad, *options):
        arguments = ["bisect", str(home / "case.json"), "--good", good, "--bad", bad, *options]
        monkeypatch.setattr(sys, "argv", ["tensorparity", *arguments])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, "".join(capsys.readouterr())

    yield run
    backends.cache_clear()


def test_it_names_the_first_bad_release_and_keeps_its_environment(bisect, home):
    status, output = bisect("1.0", "1.9")
    assert (status, output.splitlines()[-1]) == (0, "first bad release: toyframework 1.2 (last good: 1.1)")
    (python,) = home.glob("tensorparity/releases/toyframework-1.2-*/bin/python")
    version = subprocess.check_output([python, "-c", "import toyframework as t; print(t.__version__)"], text=True)
    assert version == "1.2\n"
    (kept := python.with_name("kept")).touch()
    assert bisect("1.1", "1.2", "--target", "toy*")[0] == 0
    assert kept.exists()


def test_releases_without_a_verdict_are_named_and_make_the_answer_a_range(bisect, home):
    status, output = bisect("2.0", "1.9", "--target", "toy*")
    assert status == 0
    assert "1.10: skipped, it does not install" in output
    assert "1.11: skipped, it fails differently: exception: KeyError" in output
    assert "1.12: skipped, it does not import: built for another CPU" in output
    assert "first fixed release: one of toyframework 1.10, 1.11, 1.12, 2.0 (last bad: 1.9)" in output
    cached = [path.name for path in (home / "tensorparity" / "releases").iterdir()]
    assert not [name for name in cached if name.startswith(("building", "toyframework-1.10"))]


@pytest.mark.parametrize(
    ("good", "bad", "status", "message"),
    [
        ("latest", "1.2", 2, "--good latest: write a release"),
        ("1.2", "1.2.0", 2, "are both 1.2"),
        ("1.0", "7.0", 2, "has no toyframework 7.0"),
        ("1.0", "1.1", 2, "--bad 1.1: the case shows no mismatch"),
        ("1.2", "1.9", 2, "--good 1.2: the case fails there too"),
        ("1.0", "1.10", 3, "cannot start from toyframework 1.10: it does not install"),
    ],
)
def test_ends_that_are_not_as_stated_give_no_answer(bisect, good, bad, status, message):
    got, output = bisect(good, bad, "--target", "toy*")
    assert got == status
    assert message in output
    assert "first bad" not in output


def test_a_release_shadowed_by_pythonpath_is_not_trusted(bisect, monkeypatch, tmp_path):
    (tmp_path / "toyframework.py").write_text(f"__version__ = '3.0'\n{WRONG}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    status, output = bisect("1.1", "1.2", "--target", "toy*")
    assert status == 3
    assert "imports release 3.0" in output


def test_a_package_option_cannot_carry_a_release_or_an_address(bisect):
    for package in ("toyframework==1.0", "toyframework @ file:///wheel", "--offline"):
        status, output = bisect("1.1", "1.2", f"--package={package}")
        assert (status, "write a name with no release" in output) == (2, True)
