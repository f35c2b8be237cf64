"""Cases that a run replays before it explores: the history's, the user's own, and those of known issues."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from harness.backends.site import Target
from harness.campaign.job import Replayed, ReplayTask
from harness.campaign.ledger import Entry, Ledger
from harness.campaign.stretch import Suspect
from harness.targets import parse_target
from harness.triage.signature import signature_of, symptom
from oracles.case import Case
from oracles.case_file import load_case
from oracles.errors import InputError
from reports.finding import Finding
from reports.history import History
from reports.known import KnownIssue

_NOT_CASES = ("run.json", "finding.json")


def case_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() == ".json" and path.name not in _NOT_CASES)


def load_cases(folder: Path) -> dict[str, Case]:
    """Every case under `folder`, by a label made from its path."""
    if not folder.is_dir():
        raise InputError(f"--cases {folder}: not a folder")
    cases = {}
    for path in case_files(folder):
        name = path.relative_to(folder).with_suffix("").as_posix()
        label = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:36]
        # A name that lost something on the way keeps a digest, so that two never collide.
        cases[
            label if label == name else f"{label}-{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:6]}"
        ] = load_case(path)
    if not cases:
        raise InputError(f"--cases {folder}: holds no .json case")
    return cases


def _fails_alike(finding: Finding, suspect: Suspect) -> bool:
    same = (
        symptom(finding.kind) == symptom(suspect.mismatch.kind) and finding.signature.error == suspect.signature.error
    )
    return same or finding.kind == "crash"


class StoredCases:
    def __init__(
        self, ledger: Ledger, history: History | None, own: Mapping[str, Case], known: Sequence[tuple[KnownIssue, Case]]
    ) -> None:
        self.ledger, self.history, self.own, self.known = ledger, history, own, known
        self.remembered = history.remembered() if history else []
        self.replayed = 0
        self._own_tries: Counter[str] = Counter()
        self._known_outcomes: dict[str, dict[str, bool]] = {}

    @staticmethod
    def _own_id(label: str, target: Target) -> str:
        return f"{target.framework}-case-{label}"

    def tasks(self, targets: Collection[Target]) -> Iterator[ReplayTask]:
        own_ids = {self._own_id(label, target) for label in self.own for target in targets}
        for dossier in self.remembered:
            finding = dossier.finding
            finding.carry_over()
            self.ledger.save(Entry(dossier, parse_target(finding.targets[0])))
            for target in targets if finding.id not in own_ids else ():
                if str(target) in finding.by_target:
                    yield ReplayTask(f"history {finding.id}", dossier.case, target, self._passes(finding.id, target))
        for label, case in self.own.items():
            for target in targets:
                yield ReplayTask(f"own {label}", case, target, self._passes(self._own_id(label, target), target))
        versions = self.ledger.run.versions()
        for issue, case in self.known:
            yield from (
                ReplayTask(f"known {issue.id}", case, t) for t in targets if issue.covers(str(t), versions[str(t)])
            )

    def _passes(self, name: str, target: Target) -> int:
        return self.history.passes_needed(name, str(target)) if self.history else 1

    def take(self, task: ReplayTask, replayed: Replayed) -> None:
        source, _, label = task.label.partition(" ")
        target, (evidence, mismatch) = task.target, replayed
        self.replayed += evidence.tried
        if source == "own":
            self._own_tries[label] += evidence.tried
        if source == "known":
            if evidence.tried:
                self._known_outcomes.setdefault(label, {})[str(target)] = mismatch is not None
            return
        name = label if source == "history" else self._own_id(label, target)
        entry = self.ledger.entries.get(name)
        if mismatch:
            suspect = Suspect(target, task.case, mismatch, signature_of(task.case, target, mismatch), task.case)
            if source == "own" and (entry is None or entry.need == "nothing"):
                entry = self._failing_tonight(entry, name, suspect)
            elif entry and not _fails_alike(entry.finding, suspect):
                self.ledger.add_suspect(suspect)  # another failure, which the old one's status must not cover
                return
            elif entry and source == "history" and not entry.finding.reduced and "-case-" not in name:
                entry.target, entry.need, entry.mismatch, entry.suspect = target, "reduce", mismatch, suspect
        if entry and (mismatch or str(target) in entry.finding.by_target):
            finding = entry.finding
            finding.by_target[str(target)] = evidence
            finding.targets = list(dict.fromkeys([*finding.targets, str(target)]))
            finding.hits += source == "own" and mismatch is not None
            self.ledger.save(entry)

    def _failing_tonight(self, old: Entry | None, name: str, suspect: Suspect) -> Entry:
        dossier = self.ledger.describe(name, suspect.case, suspect.target, suspect.mismatch, suspect.signature)
        finding = dossier.finding
        finding.origin, finding.hits = "case", 0
        if old:
            finding.by_target = old.finding.by_target | finding.by_target
            finding.targets = list(dict.fromkeys([*finding.targets, *old.finding.targets]))
        return Entry(dossier, suspect.target, "verify", suspect.mismatch)

    def notes(self) -> Iterator[str]:
        yield from (
            f"no selected target supports the case {name}" for name, tries in self._own_tries.items() if not tries
        )
        for name, outcomes in self._known_outcomes.items():
            if not any(outcomes.values()):
                targets = ", ".join(outcomes)
                yield f"known issue {name} no longer reproduces on {targets}; remove it or narrow its versions"
