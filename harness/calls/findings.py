"""The findings of a run of `check`, with its observations and their folders."""

import hashlib
import re
import uuid
from collections.abc import Collection, Iterator
from pathlib import Path

from harness.backends.site import Target
from harness.calls.verdict import Judged, Wrong
from harness.triage.past import Past
from harness.triage.statuses import assign_statuses
from oracles.function_case import FunctionCase
from reports.finding import Description, Finding, FindingFiles, Outcome
from reports.folder import remove_finding, save_finding, save_run
from reports.observation import How, Observation, ObservationLog
from reports.run import Run
from reports.trigger import Trigger


def finding_id(name: str, target: Target, wrong: Wrong, needs: object) -> str:
    """The same for the same symptom and `needs`, whatever the seed."""
    label = re.sub(r"[^a-z0-9]+", "_", name.lower())[-30:].strip("_") or "function"
    return f"{target.framework}-{label}-{hashlib.sha256(ascii((wrong.symptom, needs)).encode()).hexdigest()[:8]}"


def needs_of(trigger: Trigger, cures: Collection[str]) -> object:
    """Without the thresholds of sizes, which for an error that grows depend on the data."""
    layouts = {
        path: "strided" if layouts[0] in ("transposed", "permuted", "stepped", "padded") else layouts[0]
        for path, layouts in trigger.layouts.items()
    }
    choices = {name: sorted(texts) for name, texts in trigger.choices.items()}
    return (
        sorted(trigger.sizes),
        choices,
        layouts,
        sorted(trigger.gradients),
        trigger.data,
        trigger.after_another_call,
        sorted(cures),
    )


def outcome_of(judged: Judged) -> Outcome:
    return "mismatch" if judged.wrong else "unsupported" if judged.refusal else "agrees"


class Findings:
    def __init__(self, out: Path, run: Run, past: Past) -> None:
        self.out, self.run, self.past = out, run, past
        self.files: dict[str, FindingFiles] = {}
        self._log = ObservationLog(out)

    def __iter__(self) -> Iterator[Finding]:
        return (files.finding for files in self.files.values())

    def observe(
        self,
        how: How,
        case: FunctionCase,
        target: Target,
        judged: Judged,
        seen: Description | None,
        of: str = "",
        **more: object,
    ) -> str:
        record = self.run.targets.get(str(target))
        facts = {"id": uuid.uuid4().hex[:16], "of": of, "how": how, "case": case.digest, "target": str(target)}
        build = (record.old_version if more.get("old") else record.version) if record else ""
        outcome = {
            "outcome": outcome_of(judged),
            "seen": seen,
            "failed": int(bool(judged.wrong)),
            "detail": judged.refusal,
        }
        observation = Observation.model_validate(facts | outcome | {"build": build, "at": self.run.seconds} | more)
        self._log.append(observation, case)
        return observation.id

    def repeated_by(self, case: FunctionCase, target: Target, wrong: Wrong) -> Finding | None:
        """One that has failed in this run, and whose trigger and symptom the mismatch has.

        Where a layout is the trigger, wrong addresses give any symptom.
        """
        for finding in self:
            seen, trigger = finding.by_target.get(str(target)), finding.trigger
            if not (seen and seen.reproduced and trigger and trigger.is_met_by(case)):
                continue
            if seen.symptom == wrong.symptom or trigger.layouts:
                return finding
        return None

    def keep(self, files: FindingFiles, in_place_of: str = "") -> None:
        """A new folder is written before an old one goes, so that a kill in between loses nothing."""
        self.files[files.finding.id] = files
        replaced = self.files.pop(in_place_of, None) if in_place_of != files.finding.id else None
        self.restate()
        save_finding(self.out, self.run, files)
        if replaced:
            remove_finding(self.out, in_place_of)
        save_run(self.out, self.run)

    def drop(self, name: str) -> None:
        if self.files.pop(name, None):
            self.restate()
            remove_finding(self.out, name)
            save_run(self.out, self.run)

    def restate(self) -> None:
        self.run.findings = list(self)
        assign_statuses(self.run, self.past)
