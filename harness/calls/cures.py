"""The parts of a compiler without which a failing call passes."""

from collections.abc import Callable
from dataclasses import dataclass, field

from harness.backends.backend import Switch
from harness.backends.finer import Tried, finer_cures
from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.calls.trials import Trials
from harness.calls.verdict import Judged, Wrong
from harness.calls.workers import settings_of
from oracles.function_case import FunctionCase
from reports.finding import Finding


@dataclass
class Cures:
    coarse: dict[str, Switch] = field(default_factory=dict)  # of the mode's switches
    finer: dict[str, Switch] = field(default_factory=dict)  # a single pattern, pass or lowering
    others: list[str] = field(default_factory=list)  # switches that are none
    blame: str = ""

    @property
    def switches(self) -> dict[str, Switch]:
        return self.finer | self.coarse

    def add_to(self, finding: Finding) -> None:
        finding.cures = {name: switch.workaround for name, switch in self.coarse.items()}
        finding.finer_cures = {name: switch.workaround for name, switch in self.finer.items()}
        finding.not_cures, finding.blame = self.others, self.blame


def cures_of(trials: Trials, case: FunctionCase, target: Target, wrong: Wrong, has_time: Callable[[], bool]) -> Cures:
    def judged_with(switch: Switch) -> Judged:
        return trials.run(case, target, switch) if has_time() else Judged(refusal="out of time")

    def tried(switch: Switch) -> Tried:
        judged = judged_with(switch)
        otherwise = not judged.passed and not (judged.wrong and judged.wrong.symptom == wrong.symptom)
        return Tried(judged.passed, judged.facts.get("notes", ()), otherwise)

    cures, mode = Cures(), mode_of(target)
    if not mode.compiled:
        return cures
    for name, switch in mode.switches(settings_of(target, case.last.option)).items():
        if (judged := judged_with(switch)).passed:
            cures.coarse[name] = switch
        elif judged.wrong:
            cures.others.append(name)
    cures.blame = mode.blame(cures.coarse, cures.others)
    if wrong.kind not in ("crash", "hang"):
        cures.finer = finer_cures(mode, cures.coarse, tried)
    return cures
