"""What one night leaves to the next: a folder with a file and a history for each framework's gate."""

import contextlib
import fcntl
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from oracles.errors import InputError
from oracles.stored_file import parse_versioned, read_json, write_text
from reports.finding import FindingId, Record, TargetName
from reports.run import Moment

GATE_FORMAT = 1


class KnownBuild(Record):
    name: str  # as the user wrote it
    identity: str  # PACKAGE==VERSION, or the digest of an environment's content


class Offer(Record):
    """What `--accept TOKEN` would accept: the build of the latest red night, with its regressions."""

    token: str
    build: KnownBuild
    regressions: dict[FindingId, str]  # titles


class Acceptance(Offer):
    at: Moment


class Gate(Record):
    format: int = GATE_FORMAT
    last_good: KnownBuild
    targets: list[TargetName]  # which a night must select to move `last_good`
    regressions: dict[FindingId, str] = {}  # the titles of all that were met since it last moved
    offer: Offer | None = None
    accepted: list[Acceptance] = []


@dataclass(frozen=True)
class StateFolder:
    path: Path

    @property
    def hunt_history(self) -> Path:
        return self.path / "hunt.sqlite"

    def history(self, framework: str) -> Path:
        return self.path / f"gate-{framework}.sqlite"

    def file(self, framework: str) -> Path:
        return self.path / f"gate-{framework}.json"

    def load(self, framework: str) -> Gate | None:
        file = self.file(framework)
        return parse_versioned(Gate, read_json(file), file, GATE_FORMAT) if file.exists() else None

    def save(self, framework: str, gate: Gate) -> None:
        write_text(self.file(framework), gate.model_dump_json(indent=1) + "\n")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Of two nights at once, the later to finish would erase the regressions of the other."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = (self.path / "lock").open("w")
        except OSError as error:
            raise InputError(f"--state {self.path}: {error.strerror}") from None
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"--state {self.path}: another night is using it") from None
            yield
