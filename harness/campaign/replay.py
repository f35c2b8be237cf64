"""The stored cases that a run replays before it explores: the user's own, the history's, and those of known issues."""

from collections.abc import Collection, Iterator, Mapping

from harness.backends.site import Target
from harness.backends.targets import has_work_for
from harness.campaign.plan import Plan
from harness.campaign.queue import usual_seconds
from harness.experiments.rerun import Replay
from harness.triage.past import Past, passes_at_the_rate
from oracles.case import Case
from reports.finding import Finding, FindingFiles
from reports.observation import Observation
from reports.overview import mended
from reports.reading import counted
from reports.run import Run

# Of a history that is too long to replay whole, what has waited longest goes first, and what is known goes last.
_ORDER = ("unverified", "returned", "new", "fixed", "ongoing", "known")


def own_id(label: str, target: Target) -> str:
    return f"{target.framework}-case-{label}"


class Replays:
    def __init__(
        self, plan: Plan, remembered: Mapping[str, FindingFiles], past: Past, versions: Mapping[Target, str]
    ) -> None:
        self.plan, self.past, self.versions = plan, past, versions
        own = [
            Replay("own-case", name, case, target, past.standing(name, str(target)).passes)
            for label, case in plan.cases.items()
            for target in versions
            if has_work_for(case, target)
            for name in [own_id(label, target)]
        ]
        own_ids = {replay.name for replay in own}
        earlier = [files for name, files in remembered.items() if name not in own_ids]
        unsettled = [files for files in earlier if not files.finding.settled]
        self.required = [*self._of_history(unsettled), *own]
        # These take at most half of --time.
        self.wanted = self._of_history([files for files in earlier if files.finding.settled])
        if plan.builds:
            self.wanted += sorted(self._listed_cases(), key=lambda replay: usual_seconds(replay.target))
        else:
            self.required += self._of_known_issues(shipped=False)
            self.wanted += self._of_known_issues(shipped=True)

    def _passes(self, finding: Finding, target: Target) -> int:
        """An unsettled finding has no standing yet, but it may be known to be flaky."""
        seen = finding.by_target[str(target)]
        own = 1 if finding.settled else passes_at_the_rate(seen.reproduced, seen.tried)
        return max(own, self.past.standing(finding.id, str(target)).passes)

    def _of_history(self, earlier: Collection[FindingFiles]) -> list[Replay]:
        replays = [
            (seen.status, Replay("history", finding.id, case, target, self._passes(finding, target)))
            for finding, case, *_ in earlier
            if isinstance(case, Case)
            for target in self.versions
            if (seen := finding.by_target.get(str(target)))
        ]
        replays.sort(key=lambda pair: _ORDER.index(pair[0]) if pair[0] in _ORDER else 0)
        return [replay for _, replay in replays]

    def _of_known_issues(self, shipped: bool) -> Iterator[Replay]:
        """A shipped entry's case otherwise runs only once a mismatch resembles it."""
        for issue, case, _ in (known for known in self.plan.known if bool(known.measured) == shipped):
            named = [target for target in self.versions if issue.names(str(target))]
            if shipped:  # on another release, in the simplest mode on each device, to list what it has mended
                unseen = [target for target in named if not issue.was_seen_in(self.versions[target])]
                named = list({target[:2]: target for target in reversed(unseen)}.values())
            yield from (Replay("known-issue", issue.id, case, target) for target in named if case)

    def _listed_cases(self) -> Iterator[Replay]:
        """Known bugs come and go between builds. Each case runs in the simplest selected mode of each device."""
        for issue, case, _ in self.plan.known:
            named = {target[:2]: target for target in reversed(list(self.versions)) if issue.names(str(target))}
            for target in named.values():
                if case and all(focus.is_met(case, target) for focus in self.plan.focus.get(target.framework, ())):
                    yield Replay("listed-case", issue.id, case, target)

    def keep_only(self, targets: Collection[Target]) -> None:
        self.required = [replay for replay in self.required if replay.target in targets]
        self.wanted = [replay for replay in self.wanted if replay.target in targets]

    @staticmethod
    def take(replays: list[Replay], able: Collection[Target]) -> Replay | None:
        place = next((place for place, replay in enumerate(replays) if replay.target in able), None)
        return None if place is None else replays.pop(place)

    def notes(self, run: Run, own_cases: Collection[Observation]) -> Iterator[str]:
        for label in sorted(self.plan.cases):
            ids = {own_id(label, target) for target in self.versions}
            if (runs := [each for each in own_cases if each.name in ids]) and not any(each.tried for each in runs):
                yield f"no selected target supports the case {label}"
        if self.wanted:
            yield f"{counted(len(self.wanted), 'replay')} of stored cases did not fit in the time"
        own = {known.issue.id for known in self.plan.known if not known.measured}
        for name, targets in mended(run).items():
            if name in own:
                yield f"known issue {name} no longer reproduces on {', '.join(targets)}"
        for name, outcomes in run.known_issues.items():
            if changed := [target for target, outcome in outcomes.items() if outcome == "fails differently"]:
                yield f"known issue {name} does not apply on {', '.join(changed)}: its case fails in another way"
