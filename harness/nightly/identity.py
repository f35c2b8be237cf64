"""Tell whether two builds are the same one. A version cannot: a checkout keeps it through any change."""

import hashlib
import json
import subprocess
import tempfile
from pathlib import Path

from harness.backends import backends
from harness.backends.site import Target
from harness.bisect.environments import package_of
from harness.given.builds import Build
from harness.nightly.state import KnownBuild
from harness.worker.pool import UnavailableError
from reports.escaping import one_line

_IMPORT_SECONDS = 600
# Runs in the build's interpreter. What a framework imports only later, such as Triton, counts by its version.
_DESCRIBE = """\
import sys
before = set(sys.modules) - {"sitecustomize", "usercustomize"}
__import__(sys.argv[1])
modules = {name: getattr(sys.modules[name], "__file__", None) for name in set(sys.modules) - before if "." not in name}
import importlib.metadata, json
files = {name: file for name, file in modules.items() if file and name not in sys.stdlib_module_names}
installed = sorted({f"{each.name} {each.version}" for each in importlib.metadata.distributions()})
with open("description.json", "w") as description:
    json.dump([files, installed], description)
"""


def _describe(build: Build, module: str) -> tuple[dict[str, str], list[str]]:
    """The file of each top-level module that the import loads, and every distribution that is installed."""
    with tempfile.TemporaryDirectory() as folder:
        command = [build.python, "-c", _DESCRIBE, module]
        try:
            done = subprocess.run(
                command, cwd=folder, input="", capture_output=True, errors="replace", timeout=_IMPORT_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise UnavailableError(f"{build.name}: the import of {module} does not end") from None
        if not (description := Path(folder, "description.json")).exists():
            reason = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise UnavailableError(f"{build.name}: {module} does not import: {one_line(reason)}")
        files, installed = json.loads(description.read_text())
    return files, installed


def _content_digest(build: Build, module: str) -> str:
    """Without paths or dates, so that a build may be moved, or copied to another machine."""
    files, installed = _describe(build, module)
    digest = hashlib.sha256(ascii(installed).encode())
    for name, location in sorted(files.items()):
        main = Path(location)
        for path in sorted(main.parent.rglob("*")) if main.stem == "__init__" else [main]:
            if path.is_file() and "__pycache__" not in path.parts:
                digest.update(ascii((name, str(path.relative_to(main.parent)))).encode())
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{digest.hexdigest()}"


def identified(build: Build, target: Target) -> KnownBuild:
    if build.release is None:
        return KnownBuild(name=build.name, identity=_content_digest(build, backends()[target.framework].module))
    return KnownBuild(name=build.name, identity=f"{build.package or package_of(target)}=={build.release}")
