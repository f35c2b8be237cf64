"""Jobs as processes on this machine."""

import contextlib
import gc
import multiprocessing
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import replace
from multiprocessing.connection import wait

import psutil

from harness.jobs.dispatch import Job
from harness.worker.pool import WorkerOptions
from harness.worker.serve import OBJECTS_A_COLLECTION


def _serve_parent_only(scratch: str) -> None:
    for number in (signal.SIGINT, signal.SIGHUP):  # a terminal sends these to all; the coordinator decides
        signal.signal(number, signal.SIG_IGN)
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


class LocalJobs:
    def __init__(self, count: int, options: WorkerOptions) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="tensorparity-", ignore_cleanup_errors=True)
        gpus, options = visible_gpus(), replace(options, scratch=self._scratch.name)
        self._pids: dict[Job, Future[int]] = {}
        for number in range(count):
            self._add(f"job {number + 1}", replace(options, gpu=gpus[number % len(gpus)] if len(gpus) > 1 else None))

    def _add(self, name: str, options: WorkerOptions) -> None:
        executor = ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), _serve_parent_only, (self._scratch.name,)
        )
        self._pids[Job(name, executor, options)] = executor.submit(os.getpid)
        # The job now has its own end of the pipe. While ours is open, half a result from a job that died is waited
        # on for ever. There is no public way to close it.
        executor._result_queue._writer.close()  # type: ignore[attr-defined]

    def current(self) -> list[Job]:
        return list(self._pids)

    def is_stopped(self, job: Job) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess, BrokenProcessPool):
            pid = self._pids[job]
            return pid.done() and psutil.Process(pid.result()).status() == psutil.STATUS_STOPPED
        return False

    def _end(self, job: Job) -> None:
        with contextlib.suppress(psutil.NoSuchProcess, BrokenProcessPool):
            process = psutil.Process(self._pids.pop(job).result())
            process.suspend()  # so that it starts no new worker
            _kill_descendants(process)
            process.kill()
        job.executor.shutdown(cancel_futures=True)

    def discard(self, job: Job) -> None:
        if job in self._pids:
            self._end(job)
            self._add(job.name, job.options)

    def close(self) -> None:
        for job in list(self._pids):
            self._end(job)
        self._scratch.cleanup()
