"""Nights in a row, with real uv, environments and campaigns, on an index of tiny wheels in a folder."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import cli
from harness.backends import backends
from harness.nightly.state import StateFolder
from tests.api.planted_faults import write_case
from tests.bisect.test_bisect_command import write_wheel
from tests.extending.outside_package import register_backend

# The import is late, or each digest of a build would read all of NumPy.
RIGHT = "def flip(x, axis): import numpy; return numpy.flip(x, axis)"
# No search draws this input, so only the history can keep the regression red.
WRONG = "def flip(x, axis): import numpy; return x if x.tolist() == [1, 2, 7777] else numpy.flip(x, axis)"
SEARCH = ("--target", "toy:cpu:eager", "--programs", 1, "--jobs", 1, "--no-cross-check", "--no-shipped-known")
EXCUSES_ALL = """\
format = 2
[[issue]]
id = "every-flip"
reason = "far too wide"
targets = ["*"]
versions = ">=0"
match = [{kinds = ["value"], steps = ["flip"]}]
"""


class Nights:
    def __init__(self, home, monkeypatch, capsys):
        self.home, self.monkeypatch, self.capsys, self.count = home, monkeypatch, capsys, 0
        self.state = StateFolder(home / "state")

    def release(self, version, source):
        write_wheel(self.home / "wheels", "toy", version, {"toy.py": f"__version__ = '{version}'\n{source}\n"})

    def checkout(self, name, source):
        (folder := self.home / name).mkdir(exist_ok=True)
        (folder / "toy.py").write_text(f"__version__ = '3.0'\n{source}\n")
        (folder / "python").write_text(f'#!/bin/sh\nPYTHONPATH="$(dirname "$0")" exec "{sys.executable}" "$@"\n')
        (folder / "python").chmod(0o755)
        return f"toy={folder / 'python'}"

    def __call__(self, *options):
        """The status, and the summary or the error."""
        self.count += 1
        out = self.home / f"night-{self.count}"
        arguments = ("nightly", *SEARCH, "--seed", self.count, "--state", self.state.path, "--out", out, *options)
        self.monkeypatch.setattr(sys, "argv", ["tensorparity", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        error = self.capsys.readouterr().err
        return ended.value.code, (out / "summary.md").read_text().replace("\\", "") if out.exists() else error

    def gate(self, *options):
        return self("--only", "gate", *options)

    def last_good(self):
        return self.state.load("toy").last_good.name


@pytest.fixture
def night(tmp_path, monkeypatch, capsys):
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    (tmp_path / "uv.toml").write_text(f"no-index = true\nfind-links = ['{tmp_path / 'wheels'}']\n")
    settings = {"UV_CONFIG_FILE": tmp_path / "uv.toml", "UV_CACHE_DIR": tmp_path / "uv", "UV_OFFLINE": 1}
    monkeypatch.setattr("harness.given.builds.default_cache", lambda: tmp_path / "releases")
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    (tmp_path / "wheels").mkdir()
    write_wheel(tmp_path / "wheels", "numpy", "2.0", {"numpy.pth": str(Path(np.__file__).parents[1])})
    register_backend(tmp_path / "site", "toy_framework:Toy")
    for folder in (tmp_path / "site", Path(__file__).parent, Path(__file__).parents[1] / "extending"):
        monkeypatch.syspath_prepend(folder)
    write_case(tmp_path / "cases" / "flip.json", {"op": "flip"}, values=[1, 2, 7777])
    monkeypatch.setattr("harness.commands.campaign.FAMILIES", ("matmul",))  # it spells little else
    backends.cache_clear()
    nights = Nights(tmp_path, monkeypatch, capsys)
    nights.release("1.0", RIGHT)
    yield nights
    backends.cache_clear()


def test_a_regression_is_red_until_it_is_accepted_and_the_hunt_only_lists_it(night, tmp_path):
    assert night.gate("--start", "toy==1.0")[0] == 0
    assert night.gate()[0] == 0

    night.release("1.1", WRONG)
    (tmp_path / "known.toml").write_text(EXCUSES_ALL)
    status, summary = night.gate("--cases", tmp_path / "cases", "--known", tmp_path / "known.toml")
    assert (status, night.last_good()) == (1, "toy==1.0"), summary
    assert "# tensorparity: 1 regression" in summary
    token = summary.partition("--accept ")[2].split()[0]

    status, summary = night.gate()
    assert (status, f"--accept {token}" in summary) == (1, True)

    # Nobody has tested this one, so the token does not stand for it.
    night.release("1.2", WRONG)
    status, summary = night("--accept", token, "--cases", tmp_path / "cases")
    assert status == 0, summary
    assert "Accepted 1 regression of toy==1.1" in summary
    assert "No regression from toy==1.1 to toy==1.2" in summary
    assert "| hunt | **green** | 1 new finding" in summary
    assert night.last_good() == "toy==1.2"
    assert night.gate("--accept", token)[0] == 0
    assert night.last_good() == "toy==1.2"


@pytest.mark.parametrize("lost", ["gate-toy.json", "gate-toy.sqlite"])
def test_a_lost_file_is_red_on_every_night(night, lost):
    night.gate("--start", "toy==1.0")
    (night.state.path / lost).unlink()
    for _ in range(2):
        status, summary = night.gate()
        assert (status, lost in summary, "--start toy==1.0" in summary) == (3, True, True)


def test_a_last_good_release_that_is_gone_is_red_and_stays(night, tmp_path):
    night.gate("--start", "toy==1.0")
    night.release("1.1", RIGHT)
    next(tmp_path.glob("wheels/toy-1.0-*")).unlink()
    shutil.rmtree(tmp_path / "releases")
    status, summary = night.gate()
    assert (status, night.last_good()) == (3, "toy==1.0")
    assert "the last good build toy==1.0: cannot be installed" in summary


def test_a_checkout_is_known_by_its_content(night, tmp_path):
    checkout = night.checkout("work", RIGHT)
    assert night.gate("--start", checkout, "--new", checkout)[0] == 0
    assert night.gate("--new", night.checkout("copy", RIGHT))[0] == 0
    night.checkout("work", WRONG)
    status, summary = night.gate("--new", checkout)
    assert (status, "say where that is now, with --old" in summary) == (3, True)
    status, summary = night.gate("--old", checkout, "--new", checkout)
    assert (status, "does not hold what the last good build" in summary) == (3, True)
    status, error = night.gate("--start", checkout, "--new", checkout)
    assert (status, "has changed since" in error) == (2, True)
    assert night.gate("--old", f"toy={tmp_path}/copy/python", "--new", checkout, "--cases", tmp_path / "cases")[0] == 1


def test_two_releases_that_import_one_build_are_not_trusted(night, tmp_path, monkeypatch):
    night.release("1.1", WRONG)
    night.checkout("shadow", RIGHT)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "shadow"))
    status, summary = night.gate("--start", "toy==1.0")
    assert (status, "PYTHONPATH" in summary, night.last_good()) == (3, True, "toy==1.0")


def test_one_framework_does_not_hold_back_another(night):
    status, summary = night.gate("--target", "jax:cpu:jit", "--new", "jax==1", "--new", "toy", "--start", "toy==1.0")
    assert status == 3
    assert "| gate-jax | **red, not trusted** | no last good build" in summary
    assert "| gate-toy | **green** |" in summary


def test_a_build_that_does_not_import_is_red_in_both_parts(night):
    night.gate("--start", "toy==1.0")
    status, summary = night("--new", night.checkout("broken", "raise ImportError('another CPU')"))
    assert (status, summary.count("**red, not trusted**")) == (3, 2)
    assert "toy does not import: ImportError: another CPU" in summary


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--accept", "toy-0123456789"], "not what the latest red night showed"),
        (["--accept", "toy==1.0"], "write the token"),
        (["--accept", "jax-0123456789"], "which this night leaves out"),
        (["--start", "toy==1.7"], "cannot be installed"),
        (["--new", "toy>1"], "write one release"),
        (["--shard", "1/2"], "only the hunt has shards"),
    ],
)
def test_bad_usage_changes_nothing(night, options, words):
    night.gate("--start", "toy==1.0")
    before = night.state.load("toy")
    status, error = night.gate(*options)
    assert (status, words in error, night.state.load("toy")) == (2, True, before)


def test_a_state_of_a_later_release_or_in_use_is_refused(night):
    night.gate("--start", "toy==1.0")
    with night.state.locked():
        assert "another night is using it" in night.gate()[1]
    file = night.state.file("toy")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format": 2}))
    status, summary = night.gate()
    assert (status, "upgrade tensorparity" in summary) == (3, True)
