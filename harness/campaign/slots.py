"""Where jobs run: processes on this machine, or the workers of a Dask scheduler."""

import contextlib
import gc
import multiprocessing
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import uuid
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field, replace
from multiprocessing.connection import wait
from typing import Protocol

import psutil

from harness.backends.site import Target
from harness.campaign.job import Outcome, Task, perform
from harness.worker.pool import WorkerOptions
from harness.worker.serve import OBJECTS_A_COLLECTION


@dataclass(eq=False)
class Slot:
    name: str
    executor: Executor
    options: WorkerOptions
    targets: set[Target] | None = None  # those that work there, once it has been probed
    key: str = field(default_factory=lambda: uuid.uuid4().hex)

    def submit(self, task: Task, seconds_left: float) -> Future[Outcome]:
        return self.executor.submit(perform, self.key, self.options, task, seconds_left)


class Slots(Protocol):
    def current(self) -> list[Slot]:
        """The slots that are alive now."""
        ...

    def discard(self, slot: Slot) -> None:
        """The slot's process has died."""
        ...

    def close(self) -> None: ...


def _serve_parent_only(scratch: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the coordinator decides what Ctrl-C means
    gc.freeze()
    gc.set_threshold(OBJECTS_A_COLLECTION)
    parent = multiprocessing.parent_process()
    assert parent

    def watch() -> None:
        wait([parent.sentinel])
        _kill_descendants(psutil.Process())
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _kill_descendants(process: psutil.Process) -> None:
    for child in process.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            child.kill()


def visible_gpus() -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [name for name in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if name]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    return [
        name
        for name in subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
        if name.startswith("GPU-")
    ]


class LocalSlots:
    def __init__(self, count: int, options: WorkerOptions) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="tensorparity-", ignore_cleanup_errors=True)
        gpus, options = visible_gpus(), replace(options, scratch=self._scratch.name)
        self._pids: dict[Slot, Future[int]] = {}
        for number in range(count):
            self._add(f"job {number + 1}", replace(options, gpu=gpus[number % len(gpus)] if len(gpus) > 1 else None))

    def _add(self, name: str, options: WorkerOptions) -> None:
        executor = ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), _serve_parent_only, (self._scratch.name,)
        )
        self._pids[Slot(name, executor, options)] = executor.submit(os.getpid)

    def current(self) -> list[Slot]:
        return list(self._pids)

    def discard(self, slot: Slot) -> None:
        if self._pids.pop(slot, None):
            slot.executor.shutdown(wait=False)
            self._add(slot.name, slot.options)

    def close(self) -> None:
        for slot, pid in self._pids.items():
            with contextlib.suppress(psutil.NoSuchProcess, BrokenProcessPool):
                process = psutil.Process(pid.result())
                process.suspend()  # so that it starts no new worker
                _kill_descendants(process)
                process.kill()
            slot.executor.shutdown(cancel_futures=True)
        self._scratch.cleanup()
