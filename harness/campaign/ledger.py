"""The run's findings: which mismatches share a cause, what triage each still needs, and their folders on disk."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from harness.backends.site import Target
from harness.campaign.stretch import Suspect
from harness.targets import parse_target
from harness.triage.describe import dossier_of
from harness.triage.reduce import Reduction
from harness.triage.signature import Cause, finding_id, recognise, same_cause, symptom
from harness.triage.verify import Verification
from harness.worker.pool import WorkerOptions
from oracles.case import Case
from oracles.verdict import Mismatch
from reports.finding import Dossier, Evidence, Finding, Signature
from reports.folder import remove_finding, save_finding
from reports.known import KnownIssue, known_as
from reports.run import Run

MAX_FINDINGS = 1000
_MAX_PATTERNS = 8
_AVOID_AFTER_HITS = 2
# These say something about a framework only if the case makes them happen again.
_MACHINE_TROUBLE = ("killed by SIGKILL", "MemoryError", "OSError")

Need = Literal["reduce", "verify", "nothing"]


@dataclass(eq=False)
class Entry:
    dossier: Dossier
    target: Target
    need: Need = "nothing"
    mismatch: Mismatch | None = None
    suspect: Suspect | None = None  # until it has been reduced
    patterns: list[Signature] = field(default_factory=list)
    busy: bool = False
    lost_a_job: bool = False
    next_audit: int = 4

    @property
    def finding(self) -> Finding:
        return self.dossier.finding

    def cause(self) -> Cause:
        finding = self.finding
        spoils = finding.kind in ("exception", "crash", "hang") and finding.hits >= _AVOID_AFTER_HITS
        patterns = tuple(self.patterns or [finding.signature])
        targets = frozenset(finding.by_target)
        return Cause(finding.id, targets, finding.kind, patterns, spoils and finding.reduced, finding.known is not None)


class Ledger:
    def __init__(self, run: Run, folder: Path, known: Sequence[KnownIssue], options: WorkerOptions) -> None:
        self.run, self.folder, self.known, self.options = run, folder, known, options
        self.entries: dict[str, Entry] = {}
        # Recognised mismatches that are reduced anyway when there is time, in case a pattern hides another bug.
        self.audits: dict[str, Suspect] = {}
        self.dropped = 0

    def causes(self) -> tuple[Cause, ...]:
        """What can be recognised: an error by its message at once, and anything else once it is reduced."""
        return tuple(
            entry.cause()
            for entry in self.entries.values()
            if (entry.finding.reduced or entry.finding.kind == "exception")
            and (entry.finding.hits or any(seen.reproduced for seen in entry.finding.by_target.values()))
        )

    def save(self, entry: Entry) -> None:
        finding = entry.finding
        self.entries[finding.id] = entry
        finding.known = known_as(finding, self.known, self.run.versions())
        self.run.findings = [each.finding for each in self.entries.values()]
        save_finding(self.folder, self.run, entry.dossier)

    def _remove(self, entry: Entry) -> None:
        del self.entries[entry.finding.id]
        self.run.findings = [each.finding for each in self.entries.values()]
        remove_finding(self.folder, entry.finding.id)

    def describe(self, name: str, case: Case, target: Target, mismatch: Mismatch, signature: Signature) -> Dossier:
        dossier = dossier_of(
            name, case, target, mismatch, signature, self.options.timeout(target), self.run.machine.flags
        )
        dossier.finding.found_after = round(self.run.seconds, 1)
        return dossier

    def count_hits(self, name: str, target: Target, hits: int, example: Suspect | None = None) -> None:
        if not (entry := self.entries.get(name)):
            return
        finding = entry.finding
        finding.hits += hits
        if str(target) not in finding.by_target:
            finding.targets.append(str(target))
            finding.by_target[str(target)] = Evidence(reproduced=1, tried=1)
            finding.known = known_as(finding, self.known, self.run.versions())
        elif hits and entry.need == "nothing" and not (seen := finding.by_target[str(target)]).reproduced:
            seen.reproduced, seen.tried = 1, seen.tried + 1  # its stored case passes there, but another has failed
        if example and finding.kind != "exception" and finding.hits >= entry.next_audit:
            entry.next_audit, self.audits[name] = 4 * finding.hits, example

    def add_suspect(self, suspect: Suspect) -> None:
        """Put a mismatch on disk at once, as it is."""
        target, kind = suspect.target, suspect.mismatch.kind
        cause = recognise(self.causes(), target, kind, suspect.signature)
        name = cause.id if cause else finding_id(target, kind, suspect.signature)
        if not cause and name in self.entries and self.entries[name].finding.origin == "history":
            name += "-again"  # it gets its old id back once it is reduced
        if name in self.entries:
            self.count_hits(name, target, 1)
        elif len(self.entries) >= MAX_FINDINGS:
            self.dropped += 1
        else:
            dossier = self.describe(name, suspect.whole, target, suspect.mismatch, suspect.signature)
            self.save(Entry(dossier, target, "reduce", suspect.mismatch, suspect))

    def _twin(self, name: str, reduction: Reduction) -> Entry | None:
        reduced = (reduction.mismatch.kind, reduction.signature)
        twins = (
            entry
            for entry in self.entries.values()
            if entry.finding.reduced
            and entry.target.framework == reduction.target.framework
            and same_cause((entry.finding.kind, entry.finding.signature), reduced)
            # A known issue covers the symptoms that it lists, and no others.
            and (not entry.finding.known or symptom(entry.finding.kind) == symptom(reduction.mismatch.kind))
        )
        return self.entries.get(name) or next(twins, None)

    def add_reduction(self, source: Entry | None, reduction: Reduction) -> bool:
        """Take in a reduced case, in place of the entry that it came from. Says whether its cause is new."""
        target, mismatch, signature = reduction.target, reduction.mismatch, reduction.signature
        name = finding_id(target, mismatch.kind, signature)
        if source:
            del self.entries[source.finding.id]  # its folder stays until the new one is written
        # The history knows an unreduced finding by its first id.
        twin = source if source and source.finding.origin == "history" else self._twin(name, reduction)
        dossier = self.describe(twin.finding.id if twin else name, reduction.case, target, mismatch, signature)
        dossier.finding.reduced = reduction.complete
        entry = Entry(dossier, target, "verify", mismatch, patterns=[signature])
        if source:
            dossier.finding.found_after = source.finding.found_after
        if twin and not _replaces(dossier.finding, twin):
            entry = twin
            entry.patterns = entry.patterns or [entry.finding.signature]
        elif twin:
            _inherit(entry, twin)
        else:
            dossier.finding.hits = 0
        for pattern in filter(None, (signature, reduction.variant)):
            if not any(known.within(pattern) for known in entry.patterns) and len(entry.patterns) < _MAX_PATTERNS:
                entry.patterns.append(pattern)
        self.entries[entry.finding.id] = entry
        for seen_on in source.finding.targets if source and source is not twin else ():
            self.count_hits(entry.finding.id, parse_target(seen_on), 0)
        # A twin has counted its own hits, and those of the repeats that are audited.
        hits = source.finding.hits if source and source is not twin else int(not twin)
        self.count_hits(entry.finding.id, target, hits)
        self.save(entry)
        if source and source.finding.id != entry.finding.id:
            remove_finding(self.folder, source.finding.id)
        self.absorb_repeats(entry)
        return twin is None

    def absorb_repeats(self, entry: Entry) -> None:
        """Mismatches that wait to be reduced, and that `entry` now explains, need no reduction."""
        cause = entry.cause()
        for other in list(self.entries.values()) if entry.finding.reduced else ():
            waiting = other.suspect if other.need == "reduce" and not other.busy else None
            if (
                waiting
                and other.finding.origin != "history"
                and cause.explains(waiting.target, waiting.mismatch.kind, waiting.signature)
            ):
                self._remove(other)
                self.count_hits(cause.id, waiting.target, other.finding.hits)

    def add_verification(self, entry: Entry, verification: Verification) -> None:
        finding, entry.need = entry.finding, "nothing"
        verification.apply_to(finding, self.run.targets.keys())
        recurred = any(seen.reproduced for seen in finding.by_target.values())
        if not recurred and finding.origin == "explored" and finding.message.startswith(_MACHINE_TROUBLE):
            self.run.notes.append(f"{entry.target} failed once, for want of memory or disk: {finding.message[:200]}")
            self._remove(entry)
            return
        self.save(entry)
        self.absorb_repeats(entry)

    def waiting(self) -> Iterable[Entry]:
        return (entry for entry in self.entries.values() if entry.need != "nothing" and not entry.busy)


def _replaces(new: Finding, twin: Entry) -> bool:
    """A case gives way to one that still fails when it does not, or to one that needs less in order to fail."""
    old = twin.finding
    if twin.busy:
        return False
    passes = twin.need == "nothing" and not any(seen.reproduced for seen in old.by_target.values())
    plainer = new.signature.within(old.signature) and not old.signature.within(new.signature)
    return passes or twin.need == "reduce" or (new.reduced and (plainer or new.operations < old.operations))


def _inherit(entry: Entry, twin: Entry) -> None:
    new, old = entry.finding, twin.finding
    new.hits, new.found_after = old.hits, old.found_after if old.hits else new.found_after
    # The new case has no evidence yet, and must not undo a failure that was seen tonight.
    new.by_target = old.by_target | new.by_target | {t: seen for t, seen in old.by_target.items() if seen.reproduced}
    new.targets = list(dict.fromkeys([*new.targets, *old.targets]))
    entry.patterns += twin.patterns[: _MAX_PATTERNS - 1]
