"""The SQLite file that carries findings and their cases from night to night."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Self

from pydantic import NonNegativeInt, ValidationError

from oracles.errors import InputError
from oracles.function_case import parse_stored, stored_text
from oracles.stored_file import describe
from reports.finding import Evidence, Finding, FindingFiles, Record, Status
from reports.run import Night, Run, Shard

HISTORY_FORMAT = 3

_APPLICATION_ID = int.from_bytes(b"TPar")
# Another writer holds the lock for well under a second, unless its disk has stalled.
_LOCK_WAIT_SECONDS = 60

# A finding's rate of failure is taken from this many of its latest sightings, so that old nights cost no time.
_RECENT_SIGHTINGS = 20

_FORMAT_1 = (
    "CREATE TABLE runs (id TEXT PRIMARY KEY, night INTEGER NOT NULL, entry TEXT NOT NULL)",
    """CREATE TABLE findings (
        id TEXT PRIMARY KEY, finding TEXT NOT NULL, case_file TEXT NOT NULL, reproducer TEXT NOT NULL)""",
    """CREATE TABLE sightings (
        finding TEXT NOT NULL, target TEXT NOT NULL, run TEXT NOT NULL REFERENCES runs ON DELETE CASCADE,
        version TEXT NOT NULL, status TEXT NOT NULL, reproduced INTEGER NOT NULL, tried INTEGER NOT NULL,
        PRIMARY KEY (finding, target, run))""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    "PRAGMA user_version = 1",
)
_TO_FORMAT_2 = (
    "ALTER TABLE sightings ADD COLUMN night INTEGER NOT NULL DEFAULT 0",
    "UPDATE sightings SET night = (SELECT night FROM runs WHERE id = run)",
    "CREATE INDEX sightings_by_night ON sightings (finding, target, night)",
    "CREATE INDEX sightings_by_run ON sightings (run)",
    "PRAGMA user_version = 2",
)
# Earlier releases fill and need this table. This one leaves it as it is.
_TO_FORMAT_3 = ("CREATE TABLE corpus (entry TEXT NOT NULL)", "PRAGMA user_version = 3")
_PAIRS = "SELECT DISTINCT finding, target FROM sightings"
_LATEST = """SELECT run, night, version, status, reproduced, tried FROM sightings
    WHERE finding = ? AND target = ? {condition} ORDER BY night DESC, rowid DESC LIMIT ?"""
_TELLING = "AND night < ? AND status NOT IN ('unverified', 'unsettled')"


class Entry(Record):
    """One recorded run. A night is one run, or the shards of one campaign."""

    night: int
    seed: int
    shard: Shard | None
    covers: list[str]
    summary: Night


class Sighting(Record):
    """One finding on one target in one recorded run."""

    night: int
    version: str
    status: Status
    reproduced: NonNegativeInt
    tried: NonNegativeInt


def _night_of(run: Run, entries: Sequence[Entry]) -> int:
    """The night that `run` belongs to: one that has it or its other shards already, or else the next."""
    covers = run.covers()
    if own := [entry.night for entry in entries if covers.intersection(entry.covers)]:
        return max(own)
    last = max((entry.night for entry in entries), default=0)
    others = [entry for entry in entries if entry.night == last]
    return last if others and all(_is_sibling(run, entry) for entry in others) else last + 1


def _is_sibling(run: Run, entry: Entry) -> bool:
    if run.shard is None or entry.shard is None:
        return False
    return run.seed == entry.seed and run.shard.count == entry.shard.count and run.shard.index != entry.shard.index


def _joined_night(shards: Sequence[Night]) -> Night:
    """Shards that were never merged. Each replays the same findings, so their counts do not add up."""
    statuses: Counter[Status] = Counter()
    for shard in shards:
        statuses |= Counter(shard.statuses)
    return Night(
        id=shards[-1].id,
        started=min(shard.started for shard in shards),
        versions={name: version for shard in shards for name, version in shard.versions.items()},
        programs=sum(shard.programs for shard in shards),
        statuses=statuses,
    )


def _sighting(row: sqlite3.Row) -> Sighting:
    return Sighting.model_validate({field: row[field] for field in Sighting.model_fields})


def _json(record: Record) -> str:
    return json.dumps(record.model_dump(mode="json"))


class History:
    """Every change is one transaction, in SQLite's default journal mode, so that the history stays a single file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._plain_errors():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None)
            self._database.row_factory = sqlite3.Row
            self._database.execute("PRAGMA foreign_keys = ON")
        try:
            self._check_or_create()
        except InputError:
            self._database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}") from None
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: cannot be used as a history: {error}") from None
        except ValidationError as error:
            raise InputError(f"{self.path}: damaged history: {describe(error)}") from None
        except json.JSONDecodeError as error:
            raise InputError(f"{self.path}: damaged history: not valid JSON: {error}") from None

    @contextmanager
    def _transaction(self, mode: Literal["DEFERRED", "IMMEDIATE"] = "DEFERRED") -> Iterator[sqlite3.Connection]:
        with self._plain_errors(), self._database:
            self._database.execute(f"BEGIN {mode}")
            yield self._database

    def _check_or_create(self) -> None:
        with self._transaction("IMMEDIATE") as database:
            owner, version, changes = (
                database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version", "schema_version")
            )
            # SQLite takes a file of one byte for an empty one.
            if not (owner or version or changes or self.path.stat().st_size):
                for statement in _FORMAT_1:
                    database.execute(statement)
            elif owner != _APPLICATION_ID or version < 1:
                raise InputError(f"{self.path}: not a tensorparity history")
            elif version > HISTORY_FORMAT:
                raise InputError(
                    f"{self.path}: format: {version} is newer than this release reads ({HISTORY_FORMAT}); "
                    "upgrade tensorparity"
                )
            elif (fault := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise InputError(f"{self.path}: damaged history: {' '.join(fault.split())}")
            for migration in (_TO_FORMAT_2, _TO_FORMAT_3)[max(version, 1) - 1 :]:
                for statement in migration:
                    database.execute(statement)

    def _entries(self) -> list[Entry]:
        rows = self._database.execute("SELECT entry FROM runs ORDER BY night, rowid")
        return [Entry.model_validate(json.loads(row["entry"])) for row in rows]

    def remembered(self) -> list[FindingFiles]:
        """Every finding ever recorded, with its last status on each target. Fixed ones too: they can return."""
        with self._transaction() as database:
            latest: defaultdict[str, dict[str, sqlite3.Row]] = defaultdict(dict)
            for name, target in database.execute(_PAIRS).fetchall():
                latest[name][target] = database.execute(_LATEST.format(condition=""), (name, target, 1)).fetchone()
            finding_files = []
            for row in database.execute("SELECT * FROM findings ORDER BY id"):
                finding = Finding.model_validate(json.loads(row["finding"]))
                for target, last in latest[finding.id].items():
                    finding.by_target[target] = Evidence(
                        status=last["status"],
                        reproduced=last["reproduced"],
                        tried=last["tried"],
                        symptom=finding.by_target.get(target, Evidence()).symptom,
                    )
                finding.targets = list(dict.fromkeys([*finding.targets, *finding.by_target]))
                finding.settle_status()
                case = parse_stored(json.loads(row["case_file"]), Path(f"{self.path}: case of {finding.id}"))
                finding_files.append(FindingFiles(finding, case, row["reproducer"]))
            return finding_files

    def refuse_other_functions(self, run: Run) -> None:
        """A case of the user's function passes with the framework's, and neither's bug is a repeat of the other's."""
        with self._transaction() as database:
            row = database.execute("SELECT finding FROM findings LIMIT 1").fetchone()
            had = Finding.model_validate(json.loads(row["finding"])).own if row else run.own
        if (had.replace.keys(), had.function) != (run.own.replace.keys(), run.own.function):
            kind = f"with --replace of {', '.join(had.replace)}" if had.replace else "without --replace"
            kind = f"that check {had.function}" if had.function else kind
            raise InputError(f"{self.path}: holds the findings of runs {kind}; give this run a history of its own")

    def before(self, run: Run) -> tuple[list[Night], dict[tuple[str, str], list[Sighting]]]:
        """The nights before `run`, and their sightings by finding and target, oldest first.

        They are the same whether or not `run` or its shards have been recorded.
        """
        with self._transaction() as database:
            entries = self._entries()
            tonight, covers = _night_of(run, entries), run.covers()
            earlier = [entry for entry in entries if entry.night < tonight and covers.isdisjoint(entry.covers)]
            nights = defaultdict(list)
            for entry in earlier:
                nights[entry.night].append(entry.summary)
            run_ids = {entry.summary.id for entry in earlier}
            sightings, query = {}, _LATEST.format(condition=_TELLING)
            for name, target in database.execute(_PAIRS).fetchall():
                rows = database.execute(query, (name, target, tonight, _RECENT_SIGHTINGS)).fetchall()
                sightings[name, target] = [_sighting(row) for row in reversed(rows) if row["run"] in run_ids]
            return [_joined_night(shards) for shards in nights.values()], sightings

    def record(self, run: Run, finding_files: Iterable[FindingFiles]) -> None:
        """Add `run`, in place of an earlier record of it or of the runs that it merges."""
        # A bug that two builds share was never reduced, and must not look familiar to a later run.
        findings = {f.id: f for f in run.findings if f.change != "unchanged" or f.origin == "history"}
        files = [
            (finding.id, _json(findings[finding.id]), stored_text(case), reproducer)
            for finding, case, reproducer, _ in finding_files
            if finding.id in findings
        ]
        versions, covers = run.versions(), run.covers()
        sightings = [
            (finding.id, target, run.id, versions.get(target, ""), seen.status, seen.reproduced, seen.tried)
            for finding in findings.values()
            for target, seen in finding.by_target.items()
        ]
        with self._transaction("IMMEDIATE") as database:
            entries = self._entries()
            if any(covers < set(entry.covers) for entry in entries):
                return  # a merged run counts it already
            night = _night_of(run, entries)
            replaced = [run.id, *(entry.summary.id for entry in entries if covers.issuperset(entry.covers))]
            database.executemany("DELETE FROM runs WHERE id = ?", [(run_id,) for run_id in replaced])
            entry = Entry(night=night, seed=run.seed, shard=run.shard, covers=sorted(covers), summary=run.as_night())
            database.execute("INSERT INTO runs VALUES (?, ?, ?)", (run.id, night, _json(entry)))
            # What was unsettled is now a hit of some other finding, or is recorded afresh below.
            for name in run.taken_up:
                database.execute("DELETE FROM findings WHERE id = ?", (name,))
                database.execute("DELETE FROM sightings WHERE finding = ?", (name,))
            rows = [(*sighting, night) for sighting in sightings]
            database.executemany("INSERT INTO sightings VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
            # Merging an old night again must not bring back its cases.
            on_conflict = "IGNORE" if any(entry.night > night for entry in entries) else "REPLACE"
            database.executemany(f"INSERT OR {on_conflict} INTO findings VALUES (?, ?, ?, ?)", files)
