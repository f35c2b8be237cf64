"""What happens to a mismatch of `check`: it is a repeat, or it is investigated and becomes a finding."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from harness.backends.site import Target
from harness.backends.targets import simpler_modes
from harness.calls.afford import Costs
from harness.calls.cures import cures_of
from harness.calls.findings import Findings, finding_id, needs_of, outcome_of
from harness.calls.investigation import Investigation
from harness.calls.regression import mismatch_of, regression
from harness.calls.script.names import with_free_names
from harness.calls.script.writer import Script
from harness.calls.trials import Trials
from harness.calls.trigger import WAYS, without
from harness.calls.variations import Variations
from harness.calls.verdict import Judged, Wrong
from harness.calls.words import described, listing
from harness.calls.workers import UsersCodeError, eager_target
from harness.experiments.verify import run_reproducer
from harness.worker.pool import UnavailableError
from oracles.function_case import FunctionCall, FunctionCase, case_of
from reports.finding import Cell, Description, Evidence, Finding, FindingFiles
from reports.trigger import Trigger

_TRIES = 4  # of a case that passes when it is run again by itself


def reproducer(trials: Trials, case: FunctionCase, target: Target, judged: Judged, flags: dict[str, str]) -> str:
    options, subject = trials.workers.pool.options, trials.subject
    apart = (
        trials.referee is not trials.workers
        or len({options.pythons.get(each.framework) for each in (subject.function, subject.reference)}) > 1
    )
    given = trials.made(case.last).content
    script = Script(subject, case, given, target, judged, options.own.setups, options.timeout(target), apart)
    return with_free_names(script).text(flags)


@dataclass
class Triage:
    trials: Trials
    old: Trials | None
    findings: Findings
    targets: Sequence[Target]
    costs: Costs
    is_stopped: Callable[[], bool]
    seconds: float  # for one investigation
    say: Callable[[str], None] = lambda progress: None

    def described(self, case: FunctionCase, wrong: Wrong, trigger: Trigger | None = None) -> Description:
        subject = self.trials.subject
        listed = listing(case, self.trials.made(case.last).content, subject.maker.imported.name)
        return described(subject.function.imported.name, wrong, listed, trigger)

    def _files(
        self, name: str, case: FunctionCase, target: Target, judged: Judged, trigger: Trigger | None = None
    ) -> FindingFiles:
        run, wrong = self.findings.run, judged.wrong
        assert wrong
        finding = Finding(
            **dict(self.described(case, wrong, trigger)),
            id=name,
            targets=[str(target)],
            by_target={str(target): Evidence(reproduced=1, tried=1, symptom=wrong.symptom)},
            trigger=trigger,
            found_after=run.seconds,
            own=run.own,
            change="regressed" if self.old else None,
        )
        return FindingFiles(finding, case, reproducer(self.trials, case, target, judged, run.machine.flags))

    def regressed(self, case: FunctionCase, target: Target, judged: Judged) -> Judged:
        """In a comparison, only what the old build did better is wrong."""
        return regression(judged, self.old.run(case, target)) if self.old and judged.wrong else judged

    def _repeated(self, case: FunctionCase, target: Target, wrong: Wrong) -> Finding | None:
        finding = self.findings.repeated_by(case, target, wrong)
        if not (finding and (trigger := finding.trigger)):
            return None
        # What a case does not show takes an experiment: without it, a repeat passes.
        edits = [without(path, feature, by_zero) for path, feature in trigger.data.items() for by_zero in WAYS[feature]]
        if edits and not any(self.trials.run(case, target, edit=edit).passed for edit in edits):
            return None
        if trigger.after_another_call or finding.by_target[str(target)].flaky:
            self.trials.workers.pool.renew(target)
            if all(
                self.trials.run(case_of(case.last), target).wrong
                for _ in range(1 if trigger.after_another_call else _TRIES)
            ):
                return None
        return finding

    def _isolated(
        self, case: FunctionCase, before: Sequence[FunctionCall], target: Target
    ) -> tuple[FunctionCase, Judged, int] | None:
        """In a fresh process: by itself, or failing that after the calls that its worker had had."""
        pool = self.trials.workers.pool
        following = [case_of(*before, case.last)] if before else []
        for tries, tried in enumerate([case, *following, *[case] * _TRIES], 1):
            self.trials.end_case()
            pool.renew(target)
            if self.is_stopped():
                break
            if (judged := self.regressed(tried, target, self.trials.run(tried, target))).wrong:
                return tried, judged, tries - len(following) if tried is case and tries > 1 else 1
        return None

    def _simplest(self, case: FunctionCase, target: Target, judged: Judged) -> tuple[Target, Judged]:
        """A bug is reduced in the first mode that has it, which is also the quickest."""
        own = self.trials.subject.is_its_own_reference
        for simpler in (each for each in simpler_modes(target) if not own or each != eager_target(each.framework)):
            again = self.regressed(case, simpler, self.trials.run(case, simpler))
            if again.wrong and judged.wrong and again.wrong.kind == judged.wrong.kind:
                return simpler, again
        return target, judged

    def _unchanged(self, case: FunctionCase, target: Target, judged: Judged) -> None:
        assert judged.wrong
        name = finding_id("unchanged", target, judged.wrong, str(target))
        if name in self.findings.files:
            self.findings.files[name].finding.hits += 1
        else:
            files = self._files(name, case, target, judged)
            files.finding.change = "unchanged"
            self.findings.keep(files)

    def _cross_check(self, finding: Finding, case: FunctionCase, of: str) -> None:
        for target in (each for each in self.targets if not self.is_stopped()):
            if str(target) not in finding.by_target:
                try:
                    judged = self.trials.run(case, target)
                except UnavailableError as error:
                    judged = Judged(refusal=str(error))
                seen = self.described(case, judged.wrong) if judged.wrong else None
                self.findings.observe("cross-checked", case, target, judged, seen, of)
                finding.matrix[str(target)] = Cell(
                    outcome=outcome_of(judged), detail=seen.message if seen else judged.refusal
                )
                if wrong := self.regressed(case, target, judged).wrong:
                    finding.targets.append(str(target))
                    finding.by_target[str(target)] = Evidence(reproduced=1, tried=1, symptom=wrong.symptom)

    def _confirm(self, files: FindingFiles, target: Target, judged: Judged, of: str) -> None:
        assert judged.wrong
        assert isinstance(files.case, FunctionCase)
        finding, mismatch = files.finding, mismatch_of(judged.wrong)
        finding.confirmed = run_reproducer(self.trials.workers.pool, files.reproducer, target, mismatch, any_crash=True)
        finding.reproducer_passes = int(not finding.confirmed)
        self.findings.observe("confirmed", files.case, target, judged if finding.confirmed else Judged(), None, of)

    def take(
        self,
        case: FunctionCase,
        target: Target,
        judged: Judged,
        variations: Variations,
        before: Sequence[FunctionCall] = (),
    ) -> Finding | None:
        """The finding that it repeats, if any. `before` are calls that its worker had had."""
        findings, wrong, subject = self.findings, judged.wrong, self.trials.subject
        assert wrong
        repeated = self._repeated(case, target, wrong)
        first = findings.observe("explored", case, target, judged, None if repeated else self.described(case, wrong))
        if repeated:
            repeated.hits += 1
            return repeated
        if wrong.elements and not subject.is_its_own_reference:
            self.trials.require_steady(case.last, target)
        if not (worse := self.regressed(case, target, judged)).wrong:
            self._unchanged(case, target, judged)
            return None
        name = finding_id(subject.function.imported.name, target, worse.wrong, case.digest)
        met = self._files(name, case, target, worse)
        findings.keep(met)
        self.say(f"found: {met.finding.title}")
        if isolated := self._isolated(case, before, target):
            self._investigate(met, first, target, variations, *isolated)
        elif not self.is_stopped():
            met.finding.by_target[str(target)].tried += 1 + _TRIES
            met.finding.trigger = Trigger()  # it has no known trigger, so whatever fails alike is a repeat
            findings.keep(met)
        return None

    def _investigation(
        self, case: FunctionCase, target: Target, judged: Judged, variations: Variations, in_time: Callable[[], bool]
    ) -> Investigation:
        return Investigation(
            self.trials, target, case, judged, self.costs, variations,
            has_time=lambda: in_time() and not self.is_stopped(),
            regressed=lambda each, judged: self.regressed(each, target, judged),
        )  # fmt: skip

    def _investigate(
        self,
        met: FindingFiles,
        first: str,
        met_on: Target,
        variations: Variations,
        case: FunctionCase,
        judged: Judged,
        tries: int,
    ) -> None:
        findings, name, until = self.findings, met.finding.id, time.monotonic() + self.seconds
        target, judged = self._simplest(case, met_on, judged)

        def files_as(name: str, trigger: Trigger | None = None) -> FindingFiles:
            files = self._files(name, study.case, target, study.judged, trigger)
            files.finding.found_after, files.finding.source = met.finding.found_after, met.finding.source
            return files._replace(original=met.case)

        study = self._investigation(case, target, judged, variations, lambda: time.monotonic() < until)
        study.improved = lambda: findings.keep(files_as(name))
        study.shrink()
        is_reduced, until = study.is_complete, time.monotonic() + self.seconds
        trigger = study.trigger()
        cures = cures_of(self.trials, study.case, target, study.wrong, study.has_time)
        if self.is_stopped():
            return
        case, judged, wrong = study.case, study.judged, study.wrong
        final = finding_id(self.trials.subject.function.imported.name, target, wrong, needs_of(trigger, cures.coarse))
        files = files_as(final, trigger)
        finding = files.finding
        reduced = findings.observe(
            "reduced", case, target, judged, self.described(case, wrong, trigger), first, complete=is_reduced
        )
        finding.reduced, finding.first_mode = is_reduced, target.mode
        cures.add_to(finding)
        finding.by_target[str(target)].tried = tries
        finding.matrix[str(target)] = Cell(outcome="mismatch", detail=finding.message)
        if earlier := findings.files.get(final):
            finding.hits += earlier.finding.hits
            if earlier.finding.hits and earlier.finding.trigger:  # the same bug, whose trigger was too narrow
                assert isinstance(met.case, FunctionCase)
                finding.trigger = earlier.finding.trigger.widened_for(met.case)
                earlier.finding.trigger, earlier.finding.hits = finding.trigger, finding.hits
                earlier.finding.by_target.setdefault(str(met_on), met.finding.by_target[str(met_on)])
                findings.keep(earlier, in_place_of=name)
                return
        findings.keep(files, in_place_of=name)
        self._cross_check(finding, case, reduced)
        if not self.is_stopped():
            self._confirm(files, target, judged, reduced)
        findings.keep(files)

    def replay(self, files: FindingFiles) -> Iterator[tuple[FunctionCase, Target, Judged]]:
        """A finding of an earlier night, on each of its targets. Yields where it now fails in another way."""
        finding, case = files.finding, files.case
        finding.carry_over()
        finding.own = self.findings.run.own
        for target in (
            each for each in self.targets if str(each) in finding.by_target and isinstance(case, FunctionCase)
        ):
            assert isinstance(case, FunctionCase)
            evidence, judged = finding.by_target[str(target)], Judged()
            while (
                evidence.tried < self.findings.past.standing(finding.id, str(target)).passes
                and judged.passed
                and not self.is_stopped()
            ):
                with contextlib.suppress(UsersCodeError):
                    judged = Judged(refusal="the maker or the reference fails")
                    judged = self.trials.run(case, target)
                self.findings.observe(
                    "history",
                    case,
                    target,
                    judged,
                    self.described(case, judged.wrong) if judged.wrong else None,
                    name=finding.id,
                )
                is_alike = bool(judged.wrong and judged.wrong.symptom == evidence.symptom)
                evidence.tried += judged.passed or is_alike
                evidence.reproduced += is_alike
            if judged.refusal:
                self.findings.run.notes.append(f"{finding.id} was not replayed on {target}: {judged.refusal}")
            if judged.wrong and self.old and evidence.reproduced:
                finding.change = "regressed" if self.regressed(case, target, judged).wrong else "unchanged"
            if judged.wrong and not evidence.reproduced:
                yield case, target, judged
        self.findings.keep(files)
