"""Which switches have cured a known issue's case on a build, kept from run to run in the user's cache folder.

Only cures are kept. The case itself runs each time, and a mismatch must still pass with each of them.
"""

import contextlib
import hashlib
from pathlib import Path

from harness.backends.site import Target
from harness.check.probe import this_machine
from harness.worker.cache import compiler_cache
from harness.worker.pool import WorkerPool
from oracles.case import Case


class RememberedCures:
    """An empty file for each cure, so that jobs can share them without a lock."""

    def __init__(self, pool: WorkerPool, target: Target, case: Case) -> None:
        machine = this_machine()
        build = pool.options.python(target), pool.facts(target), pool.options.own.names(), machine.cpu, machine.flags
        self._key = build, str(target), case.digest

    def _path(self, switch: str) -> Path:
        return compiler_cache().with_name("cures") / hashlib.sha256(ascii((self._key, switch)).encode()).hexdigest()

    def __contains__(self, switch: str) -> bool:
        return self._path(switch).exists()

    def add(self, switch: str) -> None:
        with contextlib.suppress(OSError):  # it is then only measured again
            self._path(switch).parent.mkdir(parents=True, exist_ok=True)
            self._path(switch).touch()
