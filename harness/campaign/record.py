"""The run's record and folder, kept in step with what has been observed."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from harness.backends.site import Target
from harness.backends.targets import simpler_modes
from harness.campaign.folders import FindingFolders
from harness.campaign.plan import Plan
from harness.campaign.queue import Triage
from harness.experiments.sample import Sample
from harness.explore.skipping import Frequent
from harness.own.mismatch import OwnMismatch
from harness.triage.evidence import Group
from harness.triage.nearest import Pointers
from harness.triage.past import Past
from harness.triage.sameness import exact_match
from harness.triage.shipped import described
from harness.triage.statuses import assign_statuses
from reports.finding import Finding, FindingFiles
from reports.folder import save_run
from reports.observation import ObservationLog
from reports.reading import framework_of
from reports.run import FAILS_ON, Run

_SAVE_SECONDS = 3.0
_FREQUENT_HITS = 2
_WIDE_CHANCE = 0.1  # what is filed under a cause may be far more than what meets it
_MOST_FORMS = 12


def frequent_forms(group: Group) -> Iterable[Frequent]:
    """What programs have that may well meet the finding again, if it has been met often enough to skip them."""
    finding = group.finding
    if finding.hits < (1 if finding.known or finding.kind in ("crash", "hang") else _FREQUENT_HITS):
        return ()
    wide = [
        Frequent(finding.id, match, _WIDE_CHANCE) for one in group.filed if one.cause for match in one.cause.matches
    ]
    smallest = [one.cases[0].seen for one in group.filed if one.cases[0].complete]
    listed = [described(one.known.measured) for one in group.filed if one.known and one.known.measured]
    exact = [Frequent(finding.id, exact_match(seen)) for seen in (*listed, *smallest) if seen]
    return list({each.key: each for each in (*wide, *exact) if each.match.steps}.values())[:_MOST_FORMS]


class Recorder:
    def __init__(self, plan: Plan, run: Run, remembered: Mapping[str, FindingFiles], past: Past) -> None:
        self.plan, self.run, self.past = plan, run, past
        self.triage = Triage(
            plan.known, {name: files.finding for name, files in remembered.items()}, run.versions(), bool(plan.builds)
        )
        self.folders = FindingFolders(plan.out, run, plan.workers, self.triage.samples, remembered)
        self._frequent: list[tuple[Finding, Frequent]] = []
        self._pointers = Pointers(plan.known)
        self._log, self._next_save = ObservationLog(plan.out), 0.0
        self._builds = {
            (framework_of(name), old): run.targets[name].old_version if old else version
            for name, version in run.versions().items()
            for old in (False, True)
        }
        self._restate()

    @property
    def groups(self) -> list[Group]:
        return self.triage.grouping.groups

    def add(self, samples: Sequence[Sample], at: float, on_old: bool) -> None:
        """`on_old` is the build of the task that brought them. One that ran on the other says so itself."""
        stamped = []
        for sample in samples:
            observation = sample.observation
            old = observation.old if "old" in observation.model_fields_set else on_old
            stamp = {"at": round(at, 1), "old": old, "build": self._builds.get((sample.target.framework, old), "")}
            stamped.append(replace(sample, observation=observation.model_copy(update=stamp)))
        # In memory first: if the disk is full, the run's last words still count them.
        self.triage.add(stamped)
        for sample in stamped:
            self._log.append(sample.observation, sample.case)

    def _restate(self) -> None:
        run, grouping = self.run, self.triage.grouping
        run.findings = [group.finding for group in grouping.groups]
        for group in grouping.groups:
            if group.shown:  # the others are as an earlier night described them
                group.finding.own = run.own
                if isinstance(mismatch := self.triage.samples[group.shown.id].mismatch, OwnMismatch):
                    group.finding.title = f"{', '.join(mismatch.functions)} in {group.finding.title}"
        run.taken_up, run.known_issues = grouping.taken_up, grouping.known_issues
        assign_statuses(run, self.past)
        self._frequent = [(group.finding, each) for group in grouping.groups for each in frequent_forms(group)]

    def frequent(self, target: Target, old: bool) -> tuple[Frequent, ...]:
        """Those that have been seen on the target, or in a mode that it builds on."""
        below = set(map(str, (target, *simpler_modes(target))))
        return tuple(
            each
            for finding, each in self._frequent
            if (finding.change == "fixed") == old and not below.isdisjoint(finding.targets)
        )

    def refresh(self, if_cheap: bool = False) -> None:
        if self.triage.regroup(if_cheap):
            self._restate()

    def save(self, if_due: bool = False) -> None:
        began = time.monotonic()
        if not if_due or began >= self._next_save:
            self._pointers.add_to(self.run.findings)
            self.folders.update(self.groups)
            save_run(self.plan.out, self.run)
            self._next_save = time.monotonic() + max(_SAVE_SECONDS, min(20 * (time.monotonic() - began), 60))

    def _asked_about(self) -> set[str]:
        """Until it is grouped again, a finding whose last answer has just come still shows as it did before."""
        triage = self.triage
        return {
            name for first, name in triage.grouping.unanswered.items() if triage.changed or first in triage.waiting()
        }

    def has_failed(self) -> bool:
        """Whether the run fails whatever any experiment may still show."""
        # With nothing to be dismissed as, a mismatch is enough.
        dismissible = (
            self._asked_about() if (self.triage.known or self.triage.remembered) and not self.plan.builds else set()
        )
        failing = (finding for finding in self.run.findings if finding.status in FAILS_ON[self.plan.fail_on])
        return bool(self.run.problems) or any(finding.id not in dismissible for finding in failing)

    def verdict_is_open(self) -> bool:
        """Whether an experiment that is still wanted could change the exit status."""
        asked, undecided = self._asked_about(), (*FAILS_ON[self.plan.fail_on], "unsettled")
        waiting = any(finding.id in asked and finding.status in undecided for finding in self.run.findings)
        return not self.has_failed() and (waiting or self.triage.changed)
