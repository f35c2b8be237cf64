"""Jobs on a Dask cluster: one job for each worker. Workers may join and leave during a run."""

import contextlib
import time

from distributed import Client

from harness.jobs.dispatch import Job, JobsLostError
from harness.jobs.job import close_job
from harness.worker.pool import WorkerOptions
from oracles.errors import InputError

_POLL_SECONDS = 1.0
_ANSWER_SECONDS = 60.0


class DaskJobs:
    def __init__(self, address: str, options: WorkerOptions) -> None:
        try:
            self._client = Client(address, timeout=15, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise InputError(f"--scheduler {address}: cannot connect: {error}") from None
        self._options, self._polled = options, 0.0
        self._jobs: dict[str, Job] = {}

    def current(self) -> list[Job]:
        if time.monotonic() - self._polled > _POLL_SECONDS:
            self._polled = time.monotonic()
            workers = self._workers()
            self._jobs = {address: self._jobs.get(address) or self._job(address) for address in workers}
        return list(self._jobs.values())

    def _workers(self) -> list[str]:
        """While the client's own connection holds, a scheduler that fails to answer is only busy."""
        deadline = time.monotonic() + _ANSWER_SECONDS
        while self._client.status == "running":
            if (left := deadline - time.monotonic()) <= 0:
                raise JobsLostError(
                    f"the scheduler is still connected, but has not answered for {_ANSWER_SECONDS:g} seconds; "
                    "it is overloaded or suspended"
                )
            with contextlib.suppress(OSError, RuntimeError):
                return list(self._client.nthreads(callback_timeout=left))  # type: ignore[no-untyped-call]
            time.sleep(_POLL_SECONDS)
        raise JobsLostError("the scheduler is gone")

    def is_stopped(self, job: Job) -> bool:
        return False  # a remote one shows only by missing its task's deadline

    def _job(self, address: str) -> Job:
        executor = self._client.get_executor(workers=[address], pure=False)  # type: ignore[no-untyped-call]
        return Job(address, executor, self._options)

    def discard(self, job: Job) -> None:
        self._jobs.pop(job.name, None)

    def close(self) -> None:
        for job in self._jobs.values() if self._client.status == "running" else ():
            with contextlib.suppress(OSError):
                self._client.run(close_job, job.key, workers=[job.name], on_error="ignore")
        self._client.close()  # type: ignore[no-untyped-call]
