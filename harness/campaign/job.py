"""A job: one process with its own workers, which does one task at a time. It shares no file with the coordinator."""

import atexit
import math
import threading
import time
import traceback
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.backends import backends
from harness.backends.site import Target
from harness.campaign.explore import Explorer
from harness.campaign.stretch import Stretch, Suspect, Tally
from harness.check import check_case
from harness.targets import Probe, probe
from harness.triage.reduce import Reduction, reduce_case
from harness.triage.verify import Verification, verify
from harness.worker.pool import OutOfTimeError, UnavailableError, WorkerOptions, WorkerPool
from oracles.case import Case
from oracles.verdict import Mismatch
from reports.finding import Dossier, Evidence

_LOST_WORKER_FACTOR = 4  # every step of such a reduction waits for a new worker


@dataclass
class Job:
    pool: WorkerPool
    explorers: dict[Target, Explorer] = field(default_factory=dict)


class Replayed(NamedTuple):
    evidence: Evidence
    mismatch: Mismatch | None


@dataclass(frozen=True)
class ProbeTask:
    targets: tuple[Target, ...]

    def perform(self, job: Job) -> dict[Target, Probe]:
        return {target: probe(job.pool, target) for target in self.targets}


@dataclass(frozen=True)
class ExploreTask:
    stretch: Stretch

    @property
    def target(self) -> Target:
        return self.stretch.target

    def perform(self, job: Job) -> Tally:
        if self.target not in job.explorers:
            job.explorers[self.target] = Explorer(job.pool, self.target)
        return job.explorers[self.target].explore(self.stretch)


@dataclass(frozen=True)
class ReplayTask:
    """Run a stored case until it fails, or has passed `passes` times."""

    label: str
    case: Case
    target: Target
    passes: int = 1

    def perform(self, job: Job) -> Replayed:
        for attempt in range(1, self.passes + 1):
            verdict = check_case(job.pool, self.case, self.target)
            if verdict.limit:
                return Replayed(Evidence(), None)
            if verdict.mismatches:
                return Replayed(Evidence(reproduced=1, tried=attempt), verdict.mismatches[0])
        return Replayed(Evidence(tried=self.passes), None)


@dataclass(frozen=True)
class ReduceTask:
    label: str
    suspect: Suspect
    others: tuple[Target, ...]

    @property
    def target(self) -> Target:
        return self.suspect.target

    def perform(self, job: Job) -> Reduction | None:
        suspect, pace = self.suspect, backends()[self.target.framework].paces[self.target.mode]
        wanted = pace.reduce_seconds * (_LOST_WORKER_FACTOR if suspect.mismatch.kind in ("crash", "hang") else 1)
        # A reducer must leave time for the rest of a short run.
        seconds = min(wanted, 0.6 * (job.pool.deadline - time.monotonic()))
        return reduce_case(job.pool, suspect.attempts(), self.target, suspect.mismatch, seconds, self.others)


@dataclass(frozen=True)
class VerifyTask:
    dossier: Dossier
    target: Target
    mismatch: Mismatch
    others: tuple[Target, ...]

    def perform(self, job: Job) -> Verification:
        return verify(job.pool, self.dossier, self.target, self.mismatch, self.others)


Task = ProbeTask | ExploreTask | ReplayTask | ReduceTask | VerifyTask


@dataclass
class Outcome:
    result: object = None
    unavailable: str = ""  # why the task's target stopped working
    error: str = ""  # a fault of our own
    seconds: float = 0.0  # without start-up: a framework's modes share its workers, and the first would pay for all
    own_cpu: float = 0.0
    framework_cpu: float = 0.0


# A Dask worker serves many runs, perhaps at once. A job is found again by its key.
_jobs: dict[str, Job] = {}
_lock = threading.Lock()


def close_job(key: str) -> None:
    with _lock:
        job = _jobs.pop(key, None)
    if job:
        job.pool.close()


def perform(key: str, options: WorkerOptions, task: Task, seconds_left: float = math.inf) -> Outcome:
    with _lock:
        if key not in _jobs:
            _jobs[key] = Job(WorkerPool(options))
            atexit.register(close_job, key)
        job = _jobs[key]
    started, own, framework = time.monotonic(), time.thread_time(), job.pool.framework_seconds
    job.pool.deadline, start_up, outcome = started + seconds_left, job.pool.start_up_seconds(), Outcome()
    try:
        outcome.result = task.perform(job)
    except OutOfTimeError:
        pass
    except UnavailableError as error:
        outcome.unavailable = str(error)
    except Exception:
        outcome.error = traceback.format_exc()
    outcome.seconds = time.monotonic() - started - (job.pool.start_up_seconds() - start_up)
    outcome.own_cpu = time.thread_time() - own
    outcome.framework_cpu = job.pool.framework_seconds - framework
    return outcome
