"""The package index, as uv sees it: which releases there are, when each came out, and their installation."""

import re
import subprocess
import sys
import tomllib
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from textwrap import shorten

from packaging.requirements import Requirement
from packaging.version import Version

from harness.bisect.pip_settings import uv_settings

# A release's own companions, such as jaxlib, can be uploaded a little after it.
_UPLOAD_DELAY = timedelta(days=3)
_LONGEST_REASON = 400


class UvError(Exception):
    """uv failed, perhaps on the network, which says nothing about any release."""


class UnsatisfiableError(UvError):
    """The index has nothing that meets the requirements."""


def _uv_program() -> str:
    """Found only when it is needed: a pack for a machine with no network leaves uv out."""
    try:
        from uv import find_uv_bin

        return find_uv_bin()
    except (ImportError, FileNotFoundError):
        raise UvError("installing a release needs uv, which is not installed; pip install uv") from None


class Index:
    def __init__(self) -> None:
        self._options, self._environment = uv_settings()

    def _uv(self, *arguments: str | Path, given: str = "") -> str:
        command = [_uv_program(), "--quiet", "--color=never", *arguments]
        done = subprocess.run(command, input=given, capture_output=True, text=True, env=self._environment)
        if done.returncode:
            reason = shorten(done.stderr.partition("hint:")[0].strip().removeprefix("error: "), _LONGEST_REASON)
            raise (UnsatisfiableError if "No solution found" in reason else UvError)(reason)
        return done.stdout

    def _resolve(self, requirement: str, *options: str) -> str:
        # A universal resolution also sees releases with no build for this machine, so that they can be named.
        anywhere = ("--universal", "--python", sys.executable)
        return self._uv("pip", "compile", "-", "--no-deps", *anywhere, *self._options, *options, given=requirement)

    def newest(self, package: str, specifier: str) -> Version | None:
        try:
            pins = self._resolve(f"{Requirement(package).name}{specifier}", "--no-header")
        except UnsatisfiableError:
            return None
        return max((Version(Version(pin).public) for pin in re.findall(r"^\S+==(\S+)", pins, re.M)), default=None)

    def releases(self, package: str, oldest: Version, newest: Version) -> list[Version]:
        """Both ends and what lies between. uv has no listing, so each is found as the newest below the last."""
        found = [newest]
        while found[-1] > oldest:
            found.append(self.newest(package, f">={oldest},<{found[-1]}") or oldest)
        return found[::-1]

    def _uploaded(self, package: str, release: Version) -> datetime | None:
        lock = tomllib.loads(self._resolve(f"{Requirement(package).name}=={release}", "--format=pylock.toml"))
        wheels = [wheel for entry in lock.get("packages", ()) for wheel in entry.get("wheels", ())]
        return max((wheel["upload-time"] for wheel in wheels if "upload-time" in wheel), default=None)

    def install(self, package: str, release: Version, folder: Path) -> None:
        """Make `folder` an environment with the release and NumPy, as they were when the release came out."""
        self._uv("venv", "--no-project", "--relocatable", "--python", sys.executable, folder)
        # Wheels only: an old source release would take hours to build, if it built at all.
        install = ["pip", "install", "--python", str(folder), "--only-binary=:all:", f"{package}=={release}", "numpy"]
        if uploaded := self._uploaded(package, release):
            try:
                self._uv(*install, *self._options, f"--exclude-newer={(uploaded + _UPLOAD_DELAY).isoformat()}")
                return
            except UnsatisfiableError:
                pass  # the wheels for this Python came later, or an index gives no dates
        self._uv(*install, *self._options)

    def unpack(self, requirements: Sequence[str], folder: Path, python: str, platform: str, *options: str) -> None:
        """Put wheels for another Python and platform into `folder`, from which they can be imported there."""
        aim = (f"--python-version={python}", f"--python-platform={platform}", "--only-binary=:all:")
        install = ("pip", "install", "--python", sys.executable, "--target", folder)
        self._uv(*install, *aim, *options, *self._options, *requirements)
