"""Keep the findings' folders in step with the grouping."""

from collections.abc import Mapping
from pathlib import Path

from harness.experiments.sample import Sample
from harness.script.writer import Circumstances, script
from harness.triage.evidence import Group
from harness.worker.pool import WorkerOptions
from reports.finding import FindingFiles
from reports.folder import remove_finding, save_finding
from reports.observation import Observation
from reports.run import Run


class FindingFolders:
    def __init__(
        self,
        path: Path,
        run: Run,
        options: WorkerOptions,
        samples: Mapping[str, Sample],
        remembered: Mapping[str, FindingFiles],
    ) -> None:
        self.path, self.run, self.options, self.samples, self.remembered = path, run, options, samples, remembered
        self._reproducers: dict[tuple[str, bool], str] = {}  # by observation, and whether bare
        self._written: dict[str, object] = {}  # what each folder shows

    def reproducer(self, shown: Observation, bare: bool) -> str:
        if (shown.id, bare) not in self._reproducers:
            sample = self.samples[shown.id]
            run = Circumstances(self.options.timeout(sample.target), self.run.machine.flags, self.options.own)
            self._reproducers[shown.id, bare] = script(sample.case, sample.target, sample.mismatch, run, bare=bare)
        return self._reproducers[shown.id, bare]

    def files(self, group: Group) -> FindingFiles:
        finding, shown, original, _, bare = group
        if not shown:
            return self.remembered[finding.id]._replace(finding=finding)
        as_met = self.samples[original.id].case if original else None
        return FindingFiles(finding, self.samples[shown.id].case, self.reproducer(shown, bare), as_met)

    def update(self, groups: list[Group]) -> None:
        """New folders are written before old ones go, so that a kill in between loses nothing."""
        for group in groups:
            finding = group.finding
            # Counts change all the time. They are in `run.json`, and reach the folder with the reports.
            state = (
                group.shown,
                finding.confirmed,
                finding.known,
                finding.settled,
                finding.cures,
                finding.finer_cures,
                finding.related,
                len(finding.matrix),
            )
            if self._written.get(finding.id) != state:
                save_finding(self.path, self.run, self.files(group))
                self._written[finding.id] = state
        for name in self._written.keys() - {group.finding.id for group in groups}:
            remove_finding(self.path, name)
            del self._written[name]
