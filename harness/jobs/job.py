"""A job: one process with its own workers, which does one task at a time. It shares no file with the coordinator."""

import atexit
import math
import threading
import time
import traceback
from dataclasses import dataclass, field, replace

from harness.backends.site import Target
from harness.check.probe import Probe, probe_builds
from harness.experiments.compare import CompareBuilds
from harness.experiments.reduce import Reduce
from harness.experiments.rerun import Isolate, Replay, TrySwitches
from harness.experiments.sample import Sample
from harness.experiments.verify import Verify
from harness.explore.counts import Counts
from harness.explore.explorer import Explorer
from harness.explore.turn import Turn
from harness.worker.pool import OutOfTimeError, UnavailableError, WorkerOptions, WorkerPool


@dataclass(frozen=True)
class ProbeTargets:
    targets: tuple[Target, ...]


Work = Turn | Replay | Isolate | TrySwitches | Reduce | Verify | CompareBuilds
Task = ProbeTargets | Work


@dataclass
class Outcome:
    """Whatever the task had seen when it ended, however it ended."""

    samples: list[Sample] = field(default_factory=list)
    counts: Counts = field(default_factory=Counts)
    probes: dict[Target, Probe] = field(default_factory=dict)
    unavailable: str = ""  # why the task's target stopped working
    error: str = ""  # a fault of our own
    out_of_time: bool = False
    seconds: float = 0.0  # without importing a framework, or its first mode would pay for the others
    cpu: float = 0.0
    framework_cpu: float = 0.0  # the part of that inside the framework


class _State:
    def __init__(self, options: WorkerOptions) -> None:
        self.pools = [WorkerPool(options)]  # then, in a comparison, the old build's
        if options.old_pythons:
            self.pools.append(WorkerPool(replace(options, pythons=options.old_pythons)))
            self.pools[0].other, self.pools[1].other = self.pools[1], self.pools[0]
            self.pools[1].is_old = True
        self.explorers: dict[tuple[Target, bool], Explorer] = {}

    def do(self, task: Task, outcome: Outcome) -> None:
        if isinstance(task, ProbeTargets):
            outcome.probes = {target: probe_builds(self.pools[0], target) for target in task.targets}
        elif isinstance(task, Turn):
            if (key := (task.target, task.old)) not in self.explorers:
                self.explorers[key] = Explorer(self.pools[task.old], task.target)
            self.explorers[key].explore(task, outcome.counts, outcome.samples)
        else:
            for sample in task.run(self.pools[task.old]):
                outcome.samples.append(sample)

    def start_up_seconds(self) -> float:
        return sum(pool.start_up_seconds() for pool in self.pools)

    def framework_seconds(self) -> float:
        return sum(pool.framework_seconds for pool in self.pools)


# A Dask worker serves many runs, perhaps at once. A job is found again by its key.
_states: dict[str, _State] = {}
_lock = threading.Lock()


def close_job(key: str) -> None:
    with _lock:
        state = _states.pop(key, None)
    for pool in state.pools if state else ():
        pool.close()


def perform(key: str, options: WorkerOptions, task: Task, seconds_left: float = math.inf) -> Outcome:
    with _lock:
        if key not in _states:
            _states[key] = _State(options)
            atexit.register(close_job, key)
        state = _states[key]
    started, own, framework = time.monotonic(), time.thread_time(), state.framework_seconds()
    start_up, outcome = state.start_up_seconds(), Outcome()
    for pool in state.pools:
        pool.deadline = started + seconds_left
    try:
        state.do(task, outcome)
    except OutOfTimeError:
        outcome.out_of_time = True
    except UnavailableError as error:
        outcome.unavailable = str(error)
    except Exception:
        outcome.error = traceback.format_exc()
    outcome.seconds = max(0.0, time.monotonic() - started - (state.start_up_seconds() - start_up))
    outcome.framework_cpu = state.framework_seconds() - framework
    outcome.cpu = time.thread_time() - own + outcome.framework_cpu
    return outcome
