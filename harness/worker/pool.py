"""Long-lived workers, one for each framework, device and start-up environment."""

import contextlib
import math
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from packaging.version import Version

from harness.backends import backends
from harness.backends.emit import Source
from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.worker.cache import trim_compiler_cache
from harness.worker.environment import process_environment
from harness.worker.messages import call_result, case_request
from harness.worker.own_code import OwnCode
from harness.worker.process import Worker, WorkerLostError
from oracles.case import Settings
from oracles.verdict import CallResult, Failure
from reports.escaping import one_line

_START_SECONDS = 300.0
_TRIM_SECONDS = 300.0
_PATIENCE = 0.1  # of the timeout
_LEAST_PATIENCE_SECONDS = 6.0
# A worker that has grown by this much since its import is replaced. JAX keeps about 2.5 MB for each new shape.
_GROWTH_BYTES = 350 * 2**20
_GROWTH_BYTES_OF_TWO_BUILDS = 200 * 2**20  # a comparison has twice the workers
_MOST_WORKERS = 2  # for one framework and device; a reducer may try more start-up environments than that


class UnavailableError(Exception):
    """The target cannot run: its framework or device is missing, or it did not run as asked."""


class OutOfTimeError(Exception):
    pass


class NotInstalledError(UnavailableError):
    pass


class AbsentError(UnavailableError):
    """The framework imports, and has no GPU, or not what this mode needs."""


class OwnCodeError(UnavailableError):
    """What `--replace` or `--setup` names cannot be imported, or raises."""


@dataclass(frozen=True)
class WorkerOptions:
    pythons: Mapping[str, str] = field(default_factory=dict)  # by framework, where it is not this interpreter
    old_pythons: Mapping[str, str] = field(default_factory=dict)  # likewise, for the old builds of a comparison
    # Seconds for one case before it counts as a hang: when eager, and when compiling.
    timeouts: tuple[float, float] = (30.0, 240.0)
    own: OwnCode = field(default_factory=OwnCode)
    gpu: str | None = None  # the only GPU that these workers see
    scratch: str | None = None  # where logs and scripts go, if not in the system's temporary folder

    def python(self, target: Target) -> str:
        return self.pythons.get(target.framework, sys.executable)

    def timeout(self, target: Target) -> float:
        return self.timeouts[mode_of(target).compiled]


class _Key(NamedTuple):
    framework: str
    device: str
    environment: frozenset[tuple[str, str]]


@dataclass
class _Running:
    worker: Worker
    facts: dict[str, str]
    baseline: int  # resident bytes; on a GPU they are taken after the first case, which loads the CUDA libraries
    checked: float = 0.0
    used: bool = False  # it has run a case
    has_own_code: bool = False
    late: dict[str, str] = field(default_factory=dict)  # the variables that were set after the fork
    prepared: list[Mapping[str, Any]] = field(default_factory=list)  # the requests of `ask` that it has answered once

    def has_forked(self) -> None:
        self.used, self.has_own_code, self.late, self.prepared = False, False, {}, []


def _late(target: Target, environment: Mapping[str, str]) -> dict[str, str]:
    """The variables for which a new fork will do, in place of a new import."""
    backend = backends()[target.framework]
    names = backend.read_late if target.device in backend.forks_on else ()
    return {name: value for name, value in environment.items() if name in names}


@cache
def _has_module(python: str, module: str) -> bool:
    asked = f"import importlib.util, sys; del sys.path[0]; sys.exit(not importlib.util.find_spec({module!r}))"
    try:
        return subprocess.run([python, "-c", asked], capture_output=True, timeout=_START_SECONDS).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _require_modules(python: str, target: Target) -> None:
    """Not asked of a worker, which may serve other modes too. Without the framework, that is the better reason."""
    mode = mode_of(target)
    for module, reason in mode.needs.items():
        if not _has_module(python, module) and _has_module(python, mode.backend.module):
            raise AbsentError(reason)


class WorkerPool:
    def __init__(self, options: WorkerOptions | None = None) -> None:
        self.options = options or WorkerOptions()
        self.framework_seconds = 0.0  # CPU time spent on cases, compilers included
        self._first_starts: dict[_Key, float] = {}  # seconds
        self.deadline = math.inf  # on the monotonic clock
        self.other: WorkerPool | None = None  # in a comparison, the workers of the other build
        self.is_old = False
        self._most_seconds = math.inf  # for one case, where it is not to have the whole timeout
        self._slowest: dict[Target, float] = {}  # of the cases that had the whole timeout, and finished
        self._scratch = tempfile.TemporaryDirectory(
            prefix="tensorparity-", dir=self.options.scratch, ignore_cleanup_errors=True
        )
        self.scratch = Path(self._scratch.name)
        self._unavailable: dict[_Key, UnavailableError] = {}
        self._trimmed = -math.inf
        self._running: dict[_Key, _Running] = {}  # the one last used comes last

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for key in list(self._running):
            self._retire(key)
        self._scratch.cleanup()

    def environment(self, target: Target) -> dict[str, str]:
        return process_environment(target, self.scratch, self.options.gpu)

    def start_up_seconds(self) -> float:
        """Spent starting each worker for the first time. Starting it again is a cost of whatever ended it."""
        return sum(self._first_starts.values())

    def time_for(self, target: Target) -> float:
        """Seconds that a case may take now. Raises OutOfTimeError past the deadline."""
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise OutOfTimeError
        return min(left, self._most_seconds, self.options.timeout(target))

    def patience(self, target: Target) -> float:
        """How long a case is waited for where another will do as well. It grows if the target is seen to need more."""
        timeout = self.options.timeout(target)
        needed = min(2 * self._slowest.get(target, 0.0), timeout / 3)
        return min(timeout, max(_PATIENCE * timeout, _LEAST_PATIENCE_SECONDS, needed))

    @contextlib.contextmanager
    def within(self, seconds: float) -> Iterator[None]:
        """Meanwhile a case that takes longer is stopped, as one that hangs is; in a comparison, on both builds."""
        before = {pool: pool._most_seconds for pool in (self, self.other) if pool}
        for pool, most in before.items():
            pool._most_seconds = min(seconds, most)
        try:
            yield
        finally:
            for pool, most in before.items():
                pool._most_seconds = most

    def _retire(self, key: _Key) -> None:
        self._running.pop(key).worker.stop()

    def _worker(self, target: Target, environment: dict[str, str]) -> tuple[_Key, _Running]:
        _require_modules(self.options.python(target), target)
        environment = dict(environment.items() - _late(target, environment).items())
        key = _Key(target.framework, target.device, frozenset(environment.items()))
        if key in self._unavailable:
            raise self._unavailable[key]
        if key in self._running:
            self._running[key] = self._running.pop(key)
        else:
            for idle in [other for other in self._running if other[:2] == key[:2]][: 1 - _MOST_WORKERS]:
                self._retire(idle)
            began = time.monotonic()
            try:
                self._running[key] = self._start(target, environment)
            except UnavailableError as error:
                self._unavailable[key] = error
                raise
            self._first_starts.setdefault(key, time.monotonic() - began)
        return key, self._running[key]

    def _start(self, target: Target, environment: dict[str, str]) -> _Running:
        backend = backends()[target.framework]
        preload = backend.preload if target.device in backend.forks_on else ""
        try:
            variables = self.environment(target) | environment
            worker = Worker(self.options.python(target), variables, self.scratch, bool(preload))
            refusal, _ = worker.ask({"module": backend.module, "preload": preload}, _START_SECONDS)
            facts = refusal or worker.ask({"facts": backend.facts(target.device)}, _START_SECONDS)[0]
            if isinstance(facts, Failure):
                worker.stop()
                raise WorkerLostError(facts)
        except OSError as error:
            raise UnavailableError(f"cannot start {self.options.python(target)}: {error.strerror}") from None
        except WorkerLostError as lost:
            last = lost.failure.trace.strip().rpartition("\n")[2]
            raise UnavailableError(f"its worker {lost} while starting: {last}") from None
        if "error" in facts:
            worker.stop()
            name, message = facts["error"]["name"], facts["error"]["message"]
            if name == "ModuleNotFoundError" and (
                f"'{backend.module}'" in message or f"'{backend.package}'" in message
            ):
                advice = f"; pip install 'tensorparity[{backend.extra}]'" if backend.extra else ""
                raise NotInstalledError(f"{backend.title} is not installed{advice}")
            optional = target.device == "gpu" or mode_of(target).optional
            kind = AbsentError if facts["imports"] and optional else UnavailableError
            raise kind(one_line(message.strip().partition("\n")[0], 300) or name)
        if target.device == "gpu":  # looking for the card has started the framework, which has read its variables
            return _Running(worker, facts, 0, used=worker.forks)
        return _Running(worker, facts, worker.resident_bytes())

    def facts(self, target: Target, environment: dict[str, str] | None = None) -> dict[str, str]:
        """The framework's version and the device's name, with the worker's Python and NumPy versions."""
        return self._worker(target, environment or mode_of(target).environment(Settings()))[1].facts

    def load_own_code(self, target: Target, environment: dict[str, str]) -> None:
        """After the fork, since it may start threads; and before a case, so that it counts as no case's hang."""
        key, running = self._worker(target, environment)
        own, running.late = self.options.own, _late(target, environment)
        request = {
            "setups": [tuple(each) for each in own.setups],
            "functions": [tuple(each.by) for each in own.replacements_in(target.framework)],
        }
        if running.has_own_code or not any(request.values()):
            return
        try:
            reply, _ = running.worker.ask(request | {"environment": running.late}, _START_SECONDS)
        except WorkerLostError as lost:
            self._retire(key)
            reply = lost.failure
        if isinstance(reply, Failure):
            raise OwnCodeError(f"while loading {' '.join(own.names().options())}, the worker was {reply.summary}")
        if error := reply.get("error"):
            place = (
                f" (in {error['origin']})" if error["origin"] and "__init__.py:import_" not in error["origin"] else ""
            )
            raise OwnCodeError(f"{reply['named']}: {error['name']}: {one_line(error['message'], 600)}{place}")
        running.has_own_code = True

    def release(self, target: Target) -> Version:
        """A nightly or local build counts as the release that it leads to."""
        return Version(Version(self.facts(target)["version"]).base_version)

    def _ready(self, target: Target, environment: dict[str, str], unused: bool) -> tuple[_Key, _Running]:
        key, running = self._worker(target, environment)
        if (unused and (running.used or running.has_own_code)) or running.late not in ({}, _late(target, environment)):
            self._replace(key)
            key, running = self._worker(target, environment)
        self.load_own_code(target, environment)
        running.used = True
        return key, running

    def _answer(self, key: _Key, request: Mapping[str, Any], seconds: float) -> Any:
        """A Failure, if the worker crashed or hung."""
        running, began = self._running[key], time.monotonic()
        try:
            answer, spent = running.worker.ask({**request, "environment": running.late}, seconds)
        except WorkerLostError as lost:
            self._retire(key)
            answer = lost.failure
        if isinstance(answer, Failure):
            spent = time.monotonic() - began  # a dead process does not tell its CPU time
            running.has_forked()
        self.framework_seconds += spent
        if time.monotonic() - self._trimmed > _TRIM_SECONDS:
            self._trimmed = time.monotonic()
            trim_compiler_cache()
        return answer

    def ask(
        self,
        target: Target,
        environment: dict[str, str],
        request: Mapping[str, Any],
        seconds: float,
        first: Sequence[Mapping[str, Any]] = (),
        renewed: Literal["never", "if grown", "always"] = "never",
    ) -> tuple[Any, float]:
        """The answer or a Failure, and the seconds that it took.

        The requests in `first` are made once in each process. They have time of their own, and count as no growth.
        """
        key, running = self._worker(target, environment)
        unused = renewed == "always" or (renewed == "if grown" and self._has_grown(running))
        key, running = self._ready(target, environment, unused)
        for each in (each for each in first if each not in running.prepared):
            if answer := self._answer(key, each, _START_SECONDS):
                return answer, 0.0
            running.prepared.append(each)
            running.baseline = 0
        began = time.monotonic()
        answer, taken = self._answer(key, request, seconds), time.monotonic() - began
        if not isinstance(answer, Failure) and answer.get("spoiled"):
            self._replace(key)
        return answer, taken

    def run(self, source: Source, target: Target, ticket: str = "") -> list[CallResult]:
        """A result for each call, up to the first that fails.

        With a ticket, the case has the mode's shared build. No results then mean that it waits to be run again.
        """
        self.time_for(target)
        key, running = self._ready(target, source.environment, source.own_process)
        may_decline = bool(self.options.own.replacements_in(target.framework))
        request = case_request(source, mode_of(target), may_decline, ticket)
        began = time.monotonic()
        if isinstance(replies := self._answer(key, request, self.time_for(target)), Failure):
            if replies.kind == "hang":
                self.time_for(target)  # cut short by the deadline, it was none
            return [CallResult(failure=replies)]
        if self._most_seconds == math.inf:
            self._slowest[target] = max(time.monotonic() - began, self._slowest.get(target, 0.0))
        results = [call_result(reply, backends()[target.framework]) for reply in replies if "waits" not in reply]
        if "spoiled" in replies[-1] or source.own_process or self._has_grown(running):
            self._replace(key)
        return results

    def renew(self, target: Target) -> None:
        """Replace the target's workers, where that is cheap, so that nothing is left of earlier cases."""
        for key, running in list(self._running.items()):
            if key[:2] == target[:2] and running.used and running.worker.forks:
                self._replace(key)

    def _replace(self, key: _Key) -> None:
        running = self._running[key]
        with contextlib.suppress(WorkerLostError):
            if running.worker.forks:
                running.worker.renew()
                running.has_forked()
                return
        self._retire(key)

    def _has_grown(self, running: _Running) -> bool:
        if time.monotonic() - running.checked < 1:
            return False
        running.checked = time.monotonic()
        resident = running.worker.resident_bytes()
        running.baseline = running.baseline or resident
        return resident - running.baseline > (_GROWTH_BYTES_OF_TWO_BUILDS if self.other else _GROWTH_BYTES)
