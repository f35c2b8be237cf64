"""One cached environment for each release. Any of them may be deleted at any time."""

import hashlib
import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from harness.backends import backends
from harness.backends.site import Target
from harness.bisect.index import Index

_GPU_PACKAGES = {"tf": "tensorflow[and-cuda]", "jax": "jax[cuda12]"}


def package_of(target: Target) -> str:
    """What to install for a target: a CPU build, where that is a package of its own."""
    package = backends()[target.framework].package
    if target.device == "gpu":
        return _GPU_PACKAGES.get(target.framework, package)
    if target.framework == "mlx":  # on Linux, the package alone has no library to load
        return "mlx[cpu]"
    has_cpu_build = target.framework == "tf" and (platform.system(), platform.machine()) == ("Linux", "x86_64")
    return "tensorflow-cpu" if has_cpu_build else package


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tensorparity" / "releases"


def python_with(index: Index, package: str, release: Version, cache: Path) -> Path:
    """The interpreter of an environment that has the release."""
    recipe = hashlib.sha256(ascii((package, sys.base_prefix, sys.version)).encode()).hexdigest()[:8]
    folder = cache.absolute() / f"{Requirement(package).name}-{release}-{recipe}"
    python = folder / "bin" / "python"
    if not python.exists():
        cache.mkdir(parents=True, exist_ok=True)
        # It gets its name only when it is whole, so an interrupted install is never taken for a broken release.
        with tempfile.TemporaryDirectory(prefix="building-", dir=cache) as scratch:
            index.install(package, release, built := Path(scratch) / "environment")
            if not python.exists():  # another bisection may have been quicker
                shutil.rmtree(folder, ignore_errors=True)
                built.rename(folder)
    return python
