"""Give tasks to jobs, and collect what they bring back. A task whose job is lost comes back with no outcome."""

import math
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass, field
from typing import Protocol

from harness.backends.site import Target
from harness.check.probe import Probe
from harness.experiments.rerun import Replay
from harness.explore.turn import Turn
from harness.jobs.job import Outcome, ProbeTargets, Task, Work, perform
from harness.worker.pool import WorkerOptions

_TICK_SECONDS = 0.25
_PATIENCE_SECONDS = 60.0  # for a worker to appear
_LATE_SECONDS = 120.0  # past its deadline, a task may still be waiting for a framework to start
_MOST_STOPPED_SECONDS = 10.0
_MAX_LOSSES = 50


class JobsLostError(Exception):
    """There is nowhere left to run."""


@dataclass(eq=False)
class Job:
    name: str
    executor: Executor
    options: WorkerOptions
    targets: set[Target] | None = None  # those that work there, once it has been probed
    key: str = field(default_factory=lambda: uuid.uuid4().hex)


class Jobs(Protocol):
    def current(self) -> list[Job]:
        """Those that are alive now."""
        ...

    def is_stopped(self, job: Job) -> bool:
        """Whether its process is known to be suspended."""
        ...

    def discard(self, job: Job) -> None:
        """It has died, or does not answer."""
        ...

    def close(self) -> None: ...


@dataclass
class _Running:
    task: Task
    future: Future[Outcome]
    # Both are counted in ticks, so that no job is blamed for the time when the whole run was suspended.
    seconds_left: float
    stopped_for: float = 0.0


class Dispatcher:
    def __init__(self, jobs: Jobs, targets: Sequence[Target]) -> None:
        self.jobs, self.targets = jobs, tuple(targets)
        self.probes: dict[Target, Probe] = {}  # the best that any job reported
        self.losses: list[str] = []  # what happened to each job that died
        self.stalls: list[str] = []  # the jobs that stopped answering
        self._busy: dict[Job, _Running] = {}
        self._last_seen = self._last_tick = time.monotonic()

    def idle(self) -> list[Job]:
        """Probed jobs with nothing to do. A new job is given its probe."""
        current = self.jobs.current()
        if current:
            self._last_seen = time.monotonic()
        elif time.monotonic() - self._last_seen > _PATIENCE_SECONDS:
            raise JobsLostError("the scheduler has no workers")
        for job in current:
            if job.targets is None and job not in self._busy:
                self.start(job, ProbeTargets(self.targets))
        return [job for job in current if job not in self._busy]

    def serves(self, target: Target) -> bool:
        """Whether some job can run `target`, or one that is yet to be probed might."""
        current = self.jobs.current()
        return not current or any(job.targets is None or target in job.targets for job in current)

    def working(self) -> bool:
        return any(not isinstance(running.task, ProbeTargets) for running in self._busy.values())

    def checking(self) -> bool:
        """Whether a task is running that may bring back a mismatch that nobody has seen yet."""
        return any(isinstance(running.task, Turn | Replay) for running in self._busy.values())

    def start(self, job: Job, task: Task, seconds_left: float = math.inf) -> None:
        try:
            future = job.executor.submit(perform, job.key, job.options, task, seconds_left)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
        self._busy[job] = _Running(task, future, seconds_left)

    def _has_stalled(self, job: Job, running: _Running, tick: float) -> bool:
        running.seconds_left -= tick
        running.stopped_for = running.stopped_for + tick if self.jobs.is_stopped(job) else 0.0
        patience = min(_MOST_STOPPED_SECONDS, *job.options.timeouts)
        return running.seconds_left < -_LATE_SECONDS or running.stopped_for > patience

    def finished(self) -> Iterator[tuple[Job, Work, Outcome | None]]:
        """Wait briefly, then give each task that has ended."""
        if self._busy:
            wait([running.future for running in self._busy.values()], _TICK_SECONDS, FIRST_COMPLETED)
        else:
            time.sleep(_TICK_SECONDS)
        alive, now = self.jobs.current(), time.monotonic()
        tick, self._last_tick = min(now - self._last_tick, 2 * _TICK_SECONDS), now
        for job, running in list(self._busy.items()):
            future = running.future
            if job in alive and not future.done():
                if not self._has_stalled(job, running, tick):
                    continue
                self.stalls.append(job.name)
            del self._busy[job]
            outcome = future.result() if future.done() and not future.cancelled() and not future.exception() else None
            if outcome is None:
                self._lose(job, future)
            if not isinstance(running.task, ProbeTargets):
                yield job, running.task, outcome
            elif outcome:
                self._note_probes(job, outcome)

    def _lose(self, job: Job, future: Future[Outcome]) -> None:
        cause = future.exception() if future.done() and not future.cancelled() else None
        future.cancel()
        self.jobs.discard(job)
        self.losses.append(repr(cause) if cause else f"{job.name} left")
        if len(self.losses) > _MAX_LOSSES or (not self.probes and len(self.losses) > 2 * len(self.jobs.current()) + 2):
            raise JobsLostError(f"jobs keep dying: {cause!r}")

    def _note_probes(self, job: Job, outcome: Outcome) -> None:
        if not outcome.probes:
            raise JobsLostError(f"{job.name} could not probe its targets: {outcome.error}")
        job.targets = {target for target, probe in outcome.probes.items() if probe.report.status == "ran"}
        for target, probe in outcome.probes.items():
            if target not in self.probes or self.probes[target].report.status != "ran":
                self.probes[target] = probe

    def probe_all(self, stopped: Callable[[], bool]) -> None:
        while not stopped() and (not self.idle() or self._busy):
            list(self.finished())
