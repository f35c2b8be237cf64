"""The corpus: programs that made a compiler do something new, or that found a bug, kept for later mutation."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from pydantic import Field, JsonValue

from oracles.errors import InputError
from oracles.stored_file import parse_versioned, write_text
from reports.escaping import one_line
from reports.finding import Record, TargetName

CORPUS_FORMAT = 1
CORPUS = "corpus.jsonl"
MOST_ENTRIES = 300  # for one target
MOST_SIGNALS = 64  # of one entry
FOUND = "found "  # with a finding's id, the signal of the program that first met it
_FINDING_WORTH = 10  # in signals
_LONGEST_LINE = 50_000


class Entry(Record):
    format: int = CORPUS_FORMAT
    target: TargetName
    signals: list[str] = Field(min_length=1, max_length=MOST_SIGNALS)
    spellings: list[str] = []  # "OPERATION/NAME"
    sketch: dict[str, JsonValue]  # only the generator can read it

    @cached_property
    def id(self) -> str:
        content = json.dumps([self.target, self.spellings, self.sketch], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    @cached_property
    def has_found(self) -> bool:
        return any(signal.startswith(FOUND) for signal in self.signals)

    def line(self) -> str:
        return json.dumps(self.model_dump(mode="json"))


class Corpus:
    """`check` raises InputError for an entry whose sketch cannot be used."""

    def __init__(self, check: Callable[[Entry], object] = lambda entry: None) -> None:
        self.check = check
        self.notes: list[str] = []
        self.by_target: defaultdict[str, dict[str, Entry]] = defaultdict(dict)  # by id, oldest first
        self._holders: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by target and signal

    def entries(self) -> list[Entry]:
        return [entry for entries in self.by_target.values() for entry in entries.values()]

    def worth(self, entry: Entry) -> int:
        """By the signals that no other entry of its target has."""
        holders = self._holders[entry.target]
        return sum(_FINDING_WORTH if each.startswith(FOUND) else 1 for each in entry.signals if holders[each] == 1)

    def add(self, entry: Entry) -> bool:
        """It is taken if it has a signal that its target's entries lack. The one of least worth then makes room."""
        entries, holders = self.by_target[entry.target], self._holders[entry.target]
        if all(holders[signal] for signal in entry.signals):
            return False
        if earlier := entries.get(entry.id):
            self._drop(earlier)
            signals = list(dict.fromkeys([*entry.signals, *earlier.signals]))[:MOST_SIGNALS]
            entry = entry.model_copy(update={"signals": signals})
        entries[entry.id] = entry
        holders.update(set(entry.signals))
        if len(entries) > MOST_ENTRIES:
            self._drop(min(entries.values(), key=self.worth))
        return entry.id in entries

    def _drop(self, entry: Entry) -> None:
        del self.by_target[entry.target][entry.id]
        self._holders[entry.target].subtract(set(entry.signals))

    def _parse(self, line: str | bytes, place: Path) -> Entry:
        if len(line) > _LONGEST_LINE:
            raise InputError(f"{place}: longer than {_LONGEST_LINE:,} characters")
        try:
            entry = parse_versioned(Entry, json.loads(line), place, CORPUS_FORMAT)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{place}: not valid JSON: {error}") from None
        try:
            self.check(entry)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        return entry

    def read(self, lines: Iterable[str | bytes], source: Path) -> None:
        """A corpus only speeds a search up, so a damaged entry costs a note and no more."""
        faults = []
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    self.add(self._parse(line, Path(f"{source}: corpus entry {number}")))
            except InputError as error:
                faults.append(str(error))
        if faults:
            others = f", and {len(faults) - 1} more" if faults[1:] else ""
            self.notes.append(f"a damaged entry was skipped{others}: {one_line(faults[0], 400)}")

    def load(self, folder: Path) -> None:
        """A run that was killed, or is of an earlier release, has none."""
        if (path := folder / CORPUS).is_file():
            with path.open("rb") as file:
                self.read(file, path)

    def save(self, folder: Path) -> None:
        if entries := self.entries():
            write_text(folder / CORPUS, "".join(f"{entry.line()}\n" for entry in entries))
