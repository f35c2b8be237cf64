"""One worker process, which may crash or hang at any time."""

import contextlib
import os
import pickle
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil

from oracles.verdict import Failure

_SERVE = Path(__file__).with_name("serve.py")
_LOG_TAIL = 4000
_LEAVE_SECONDS = 30.0
# A kernel that believes a corrupted size would take the whole machine with it.
RUNAWAY_BYTES = 8 * 2**30


class WorkerLostError(Exception):
    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.summary)
        self.failure = failure


def describe_exit(status: int) -> str:
    return f"killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"


def _private_bytes(process: psutil.Process) -> int:
    """Without the mapped libraries, which a fork has not touched yet."""
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


class Worker:
    def __init__(self, python: str, environment: Mapping[str, str], scratch: Path, forks: bool) -> None:
        self.forks = forks
        self._log = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115  (closed by `stop`)
        # Its own session: Ctrl-C reaches only the campaign, and a kill takes its compilers along.
        self._process = subprocess.Popen(
            [python, "-X", "faulthandler", str(_SERVE)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, **environment},
            start_new_session=True,
        )
        self._replies = selectors.DefaultSelector()
        self._replies.register(self._process.stdout, selectors.EVENT_READ)  # type: ignore[arg-type]

    def ask(self, request: Mapping[str, Any], timeout: float) -> tuple[Any, float]:
        """The answer or a Failure, and the CPU seconds that it took. After WorkerLostError the worker is gone."""
        process = self._process
        assert process.stdin
        assert process.stdout
        try:
            pickle.dump(request, process.stdin, protocol=4)
            process.stdin.flush()
            failure = self._wait(timeout)
            if failure is None:
                answer, seconds = pickle.load(process.stdout)
                # A forking worker outlives the child that ran the case, and gives its exit status.
                outcome = self._crash(answer) if isinstance(answer, int) else answer
                self._log.seek(0)
                self._log.truncate()
                return outcome, seconds
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            failure = self._crash(process.wait())
        self.stop()
        raise WorkerLostError(failure)

    def _crash(self, status: int) -> Failure:
        self._log.seek(0)
        log = self._log.read().decode(errors="replace").partition("\nExtension modules:")[0]
        return Failure("crash", describe_exit(status), trace=log[:_LOG_TAIL])

    def _wait(self, timeout: float) -> Failure | None:
        until = time.monotonic() + timeout
        while not self._replies.select(min(0.5, until - time.monotonic())):
            if time.monotonic() >= until:
                return Failure("hang", "no answer within the time limit")
            if self.resident_bytes() > RUNAWAY_BYTES:
                return Failure("crash", "stopped for using too much memory")
        return None

    def resident_bytes(self) -> int:
        process = psutil.Process(self._process.pid)
        with contextlib.suppress(psutil.NoSuchProcess):  # its child may end meanwhile
            return max(_private_bytes(each) for each in (process, *(process.children() if self.forks else ())))
        return 0

    def renew(self) -> None:
        """Have a forking worker's child leave, for one as fresh as after the import.

        It is asked and not killed: a kill could land just after its reply, and the parent would then send a second.
        """
        self.ask({"leave": True}, _LEAVE_SECONDS)

    def stop(self) -> None:
        if self._log.closed:
            return
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError), self._process, self._log, self._replies:
            pass
