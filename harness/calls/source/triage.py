"""Triage without a reference: a finding is its reduced function, and one model may have several."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from harness.backends.site import Target
from harness.backends.targets import mode_of, simpler_modes
from harness.calls.cures import Cures
from harness.calls.findings import finding_id, outcome_of
from harness.calls.source.excerpts import excerpts
from harness.calls.source.identity import calls_of, listed_bug
from harness.calls.source.masked import line_of, without_known
from harness.calls.source.program import Program, walk
from harness.calls.source.recorded import UnreducedError, recorded
from harness.calls.source.reduction import Bench, Reduction, as_a_result, symptom_of
from harness.calls.source.script import Script
from harness.calls.source.study import Study
from harness.calls.triage import Triage, reproducer
from harness.calls.variations import Variations
from harness.calls.verdict import Judged, Wrong
from harness.calls.words import described
from harness.worker.pool import UnavailableError
from oracles.function_case import FunctionCall, FunctionCase, case_of
from reports.finding import Cell, Evidence, Finding, FindingFiles
from reports.reading import counted, listed
from reports.source import Source
from reports.trigger import Trigger

_MOST_HIDDEN = 4  # bugs that are sought behind the first
_MOST_IN_A_SCRIPT = 2**17  # elements that no seed gives
_MOST_NAMED_CALLS = 4  # in a title


class _Met(NamedTuple):
    """How the user's own function failed."""

    files: FindingFiles  # as they were first saved
    observation: str
    case: FunctionCase
    target: Target
    judged: Judged
    variations: Variations
    tries: int
    is_hidden: bool = False  # it fails for an earlier finding's bug too, so it says little about this one


@dataclass
class SourceTriage(Triage):
    _symptoms: dict[str, set[str]] = field(default_factory=dict)  # of the user's function, by the finding they led to
    _lines: set[str] = field(default_factory=set)  # at which a finding's bug was met again

    def _bench(self, case: FunctionCase, target: Target) -> Bench:
        return Bench(self.trials, self.old, target, case.last, lambda: not self.is_stopped())

    def _failing_on(self, target: Target) -> list[Finding]:
        return [each for each in self.findings if each.by_target.get(str(target), Evidence()).reproduced]

    def _rest(self, program: Program, target: Target, more: Iterable[Source] = ()) -> Program:
        known = [each.source for each in self._failing_on(target) if each.source and each.reduced]
        return without_known(program, [*known, *more], self._lines)

    def _repeated(self, case: FunctionCase, target: Target, wrong: Wrong) -> Finding | None:
        alike = (each for each in self._failing_on(target) if wrong.symptom in self._symptoms.get(each.id, ()))
        met = (each for each in alike if each.trigger and each.trigger.is_met_by(case))
        return super()._repeated(case, target, wrong) or next(met, None)

    def take(
        self,
        case: FunctionCase,
        target: Target,
        judged: Judged,
        variations: Variations,
        before: Sequence[FunctionCall] = (),
    ) -> Finding | None:
        """What looks like a repeat may have another bug too, which shows without the lines of the findings so far."""
        repeated = super().take(case, target, judged, variations, before)
        if repeated and repeated.source and repeated.source.operations:
            for tried in (case, *[case_of(case.last)] * bool(case.earlier)):
                with contextlib.suppress(UnreducedError):
                    met = _Met(self.findings.files[repeated.id], "", tried, target, judged, variations, 1)
                    self._behind(met, recorded(self.trials, tried).program)
                    break
        return repeated

    def _trigger(self, case: FunctionCase) -> Trigger:
        """A case that is as plain as it can be needs all that it has."""
        call, choices = case.last, self.trials.subject.choices
        return Trigger(
            choices={name: [text] for name, text in call.choices.items() if text != choices[name][0]},
            layouts={path: [layout] for path, layout in call.layouts.items()},
            gradients={"": [], "dense": ["dense", "strided", "broadcast"]}.get(call.gradient, [call.gradient]),
            after_another_call=bool(case.earlier),
            option=call.option,
        )

    def _whole_script(self, met: _Met) -> str:
        return reproducer(self.trials, met.case, met.target, met.judged, self.findings.run.machine.flags)

    def _short_script(self, reduction: Reduction, bare: bool = False) -> str:
        bench, setups = reduction.bench, self.trials.workers.pool.options.own.setups
        script = Script(bench.candidate(reduction.program), bench.target, reduction.judged, setups)
        return script.written(self.findings.run.machine.flags, bare)

    def _reduced_files(self, name: str, met: _Met, whole: Program, reduction: Reduction) -> FindingFiles:
        assert met.judged.wrong
        program, run, trigger = (
            reduction.program,
            self.findings.run,
            Trigger() if met.is_hidden else self._trigger(met.case),
        )
        small, calls = reduction.bench.candidate(program), calls_of(program)
        inputs = (f"# {n}: {x['dtype']}{list(x['values'].shape)}" for n, x in small.given["tensors"].items())
        origin = self.described(met.case, met.judged.wrong).listing.partition("\n  ")[0]
        listing = "\n".join([f"# from {line}" for line in origin.splitlines()] + [*inputs, small.text.function()])
        where = f", in {listed(calls)}," * (0 < len(calls) <= _MOST_NAMED_CALLS)
        named = replace(reduction.wrong, does=reduction.wrong.does.rstrip(",") + where)
        description = described(self.trials.subject.function.imported.name, named, listing, trigger)
        source = Source(
            operations=program.size, operations_before=whole.size, calls=calls, excerpts=[*excerpts(program)]
        )
        finding = Finding(
            **dict(description) | {"operations": program.size},
            id=name,
            targets=[str(met.target)],
            by_target={str(met.target): Evidence(reproduced=1, tried=met.tries, symptom=met.judged.wrong.symptom)},
            trigger=trigger,
            found_after=met.files.finding.found_after,
            own=run.own,
            change=met.files.finding.change,
            first_mode=met.target.mode,
            source=source,
        )
        exact = sum(data.values.size for v in program.inputs for data in program.values[v].data if not data.is_drawn)
        if exact > _MOST_IN_A_SCRIPT:
            source.why_not = f"what is left needs the values of {exact:,} elements"
            return FindingFiles(finding, met.case, self._whole_script(met), met.files.case)
        return FindingFiles(finding, met.case, self._short_script(reduction), met.files.case)

    def _study(self, name: str, met: _Met, whole: Program) -> Study:
        """Each improvement is saved as the finding `name`, so that an interruption loses nothing."""
        bench = self._bench(met.case, met.target)

        def improved(reduction: Reduction) -> None:
            self.findings.keep(self._reduced_files(name, met, whole, reduction))
            program = reduction.program
            elements = sum(program.values[each].data[-1].values.size for each in program.inputs)
            left = f"{program.size:,} of {counted(whole.size, 'operation')}, {counted(elements, 'element')} of input"
            self.say(f"  reducing: {left}, after {counted(bench.compilations, 'compilation')}")

        return Study(bench, self.seconds, self.is_stopped, improved)

    def _useless(self, met: _Met, cures: Cures) -> list[str]:
        """The cures of the reduced function with which the user's own still fails."""
        return [
            name
            for name, switch in cures.switches.items()
            if not self.is_stopped() and not self.trials.run(met.case, met.target, switch).passed
        ]

    def _reduce(
        self, study: Study, met: _Met, whole: Program, start: Program, wrong: Wrong
    ) -> tuple[Reduction, Cures, list[str]]:
        """If no cure of the small function helps, and no other bug explains that, it has slid to another bug."""
        reduction = study.reduced(start, wrong)
        self.say("  looking for a switch that cures it")
        cures = study.cures(reduction.program, reduction.wrong)
        useless = [] if met.is_hidden else self._useless(met, cures)
        if not useless or len(useless) < len(cures.switches):
            return reduction, cures, useless
        source = self._reduced_files("tried", met, whole, reduction).finding.source
        assert source
        has_another = study.bench.judged(self._rest(start, met.target, [source])).wrong
        switches = {} if has_another else study.cures(start, wrong).switches
        if switches and switches.keys().isdisjoint(cures.switches):
            self.say("  that is another bug; reducing again, with the cure of the first")
            reduction = study.reduced(start, wrong, next(iter(switches.values())))
            cures = study.cures(reduction.program, reduction.wrong)
            useless = self._useless(met, cures)
        return reduction, cures, useless

    def _on_other_targets(self, finding: Finding, met: _Met, reduction: Reduction, of: str) -> None:
        small, seen = reduction.bench.candidate(reduction.program), finding.by_target[str(met.target)]
        for target in (each for each in self.targets if each != met.target and not self.is_stopped()):
            try:
                judged = small.judged(target)
            except UnavailableError as error:
                judged = Judged(refusal=str(error))
            wrong = judged.wrong
            told = described(self.trials.subject.function.imported.name, wrong, finding.listing) if wrong else None
            self.findings.observe("cross-checked", met.case, target, judged, told, of)
            detail = told.message if told else judged.refusal
            finding.matrix[str(target)] = Cell(outcome=outcome_of(judged), detail=detail)
            if wrong := reduction.bench.regressed(reduction.program, target, judged).wrong:
                symptom = seen.symptom if symptom_of(wrong) == symptom_of(reduction.wrong) else wrong.symptom
                finding.targets.append(str(target))
                finding.by_target[str(target)] = Evidence(reproduced=1, tried=1, symptom=symptom)

    def _verify(self, files: FindingFiles, met: _Met, reduction: Reduction) -> None:
        finding = files.finding
        assert finding.source
        of = self.findings.observe(
            "reduced", met.case, met.target, reduction.judged, None, met.observation, complete=finding.reduced
        )
        bare = files.reproducer if finding.source.why_not else self._short_script(reduction, bare=True)
        for script in dict.fromkeys((bare, files.reproducer)):
            files = files._replace(reproducer=script)
            self._confirm(files, met.target, reduction.judged, of)
            if finding.confirmed or self.is_stopped():
                break
        if not finding.confirmed and not self.is_stopped():
            finding.source.why_not = finding.source.why_not or "the short script did not fail in a fresh process"
            files = files._replace(reproducer=self._whole_script(met))
            self._confirm(files, met.target, met.judged, of)
        self.findings.keep(files)
        self.say(f"reduced: {finding.title}")
        self._on_other_targets(finding, met, reduction, of)
        for name in () if met.is_hidden else met.files.finding.by_target.keys() - finding.by_target.keys():
            finding.targets.append(name)  # where it was met, though the short script passes there
            finding.by_target[name] = met.files.finding.by_target[name]
        self.findings.keep(files)

    def _conclude(self, study: Study, name: str, met: _Met, whole: Program, start: Program, wrong: Wrong) -> None:
        """The finding `name` gets its final id, or is merged into the one that has that id."""
        assert met.judged.wrong
        reduction, cures, useless = self._reduce(study, met, whole, start, wrong)
        if self.is_stopped():
            return
        program, wrong = reduction.program, reduction.wrong
        needs = calls_of(program), sorted(cures.coarse)
        final = finding_id(self.trials.subject.function.imported.name, met.target, as_a_result(wrong), needs)
        self._symptoms.setdefault(final, set()).add(met.judged.wrong.symptom)
        if (earlier := self.findings.files.get(final)) and earlier.finding in self._failing_on(met.target):
            earlier.finding.hits += 1
            earlier.finding.trigger = earlier.finding.trigger if earlier.case == met.case else Trigger()
            self._lines.update(line_of(each) for each in walk(program.statements) if each.call)
            self.findings.keep(earlier, in_place_of=name)
            return
        files = self._reduced_files(final, met, whole, reduction)
        finding = files.finding
        assert finding.source
        finding.reduced, finding.source.useless_cures = study.is_complete, useless
        cures.add_to(finding)
        finding.matrix[str(met.target)] = Cell(outcome="mismatch", detail=finding.message)
        if likeness := listed_bug(program, met.target, wrong, cures.coarse):
            finding.nearest, finding.source.likeness = likeness
        self.findings.keep(files, in_place_of=name)
        self._verify(files, met, reduction)

    def _hidden(self, met: _Met, whole: Program) -> tuple[Target, Program, Wrong] | None:
        """How the function fails without the lines of the findings so far, in the simplest mode that it does."""
        rest = self._rest(whole, met.target)
        if not (wrong := self._bench(met.case, met.target).judged(rest).wrong):
            return None
        for simpler in (each for each in simpler_modes(met.target) if mode_of(each).compiled):
            if (there := self._bench(met.case, simpler).judged(rest).wrong) and there.kind == wrong.kind:
                return simpler, rest, there
        return met.target, rest, wrong

    def _behind(self, met: _Met, whole: Program) -> None:
        for number in range(_MOST_HIDDEN):
            if not (found := self._hidden(met, whole)):
                return
            target, rest, wrong = found
            self.say(f"found: with the lines of that finding cut out, it {wrong.does.rstrip(',')} too")
            name = finding_id("hidden", target, wrong, (met.case.digest, number))
            hidden = met._replace(target=target, is_hidden=True)
            try:
                self._conclude(self._study(name, hidden, whole), name, hidden, whole, rest, wrong)
            except UnreducedError:
                if not self.is_stopped():
                    self.findings.drop(name)
                return

    def _as_source(self, met: _Met, met_on: Target) -> None:
        assert met.judged.wrong
        if met.judged.wrong.kind == "hang":
            raise UnreducedError("each try of a function that hangs takes the whole timeout")
        plainer = self._investigation(met.case, met.target, met.judged, met.variations, lambda: True)
        plainer.simplify()
        met, name = met._replace(case=plainer.case, judged=plainer.judged), met.files.finding.id
        statements = recorded(self.trials, met.case)
        whole = statements.program
        study, rest = self._study(name, met, whole), self._rest(whole, met.target)
        wrong = study.bench.judged(rest).wrong if rest.operations != whole.operations else None
        is_elsewhere = wrong and symptom_of(wrong) == symptom_of(plainer.wrong)
        start = rest if is_elsewhere else study.failing_form(statements, plainer.wrong)
        self._conclude(study, name, met, whole, start, plainer.wrong)
        met = met._replace(target=met_on)
        self._behind(met, whole)
        if not met.case.last.differentiates and met.variations.gradients():  # a draw ends at its first mismatch
            backward = replace(whole, gradients=(*whole.gradients[:-1], "dense"))
            self._behind(met._replace(case=met.case.but(gradient="dense")), backward)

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
        target, simplest = self._simplest(case, met_on, judged)
        try:
            self._as_source(_Met(met, first, case, target, simplest, variations, tries), met_on)
        except UnreducedError as error:
            if self.is_stopped():
                return
            met.finding.source = Source(why_not=str(error))
            self.findings.keep(met)
            self.say(f"  it is not reduced as source: {error}")
            super()._investigate(met, first, met_on, variations, case, judged, tries)
