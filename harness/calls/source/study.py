"""From a failing program to the smallest that has the same bug, and to its cures."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from harness.backends.backend import Switch
from harness.calls.cures import Cures, cures_of
from harness.calls.source.program import Program
from harness.calls.source.recorded import Recorded, UnreducedError
from harness.calls.source.reduction import Bench, Reduction, shortcut_for, symptom_of
from harness.calls.verdict import Judged, Wrong

_MOST_GAPS = 3


@dataclass
class Study:
    bench: Bench
    seconds: float  # for each of its stages
    is_stopped: Callable[[], bool]
    improved: Callable[[Reduction], None]
    is_complete: bool = True

    def allow_time(self) -> None:
        until = time.monotonic() + self.seconds
        self.bench.has_time = lambda: time.monotonic() < until and not self.is_stopped()

    def failing_form(self, recorded: Recorded, wrong: Wrong) -> Program:
        """The statements, in a form that fails as the user's function did."""
        program, judged = recorded.program, Judged()
        captured = replace(program, captures=True)
        self.allow_time()
        for form in (program, *[captured] * bool(captured.constants and program.framework != "torch")):
            for switch in dict.fromkeys((bool(shortcut_for(self.bench)), False)):
                judged = self.bench.judged(form, shortcut_for(self.bench) if switch else None)
                if judged.wrong and symptom_of(judged.wrong) == symptom_of(wrong):
                    return form
        outcome = f"fails in another way ({judged.wrong.message})" if judged.wrong else "passes"
        outcome = f"has no verdict ({judged.refusal})" if judged.refusal else outcome
        gaps = "".join(f"; {gap}" for gap in list(dict.fromkeys(recorded.gaps))[:_MOST_GAPS])
        raise UnreducedError(f"written out as the framework's calls alone, it {outcome}{gaps}")

    def reduced(self, program: Program, wrong: Wrong, cure: Switch | None = None) -> Reduction:
        """With the mode's shortcut first, if it fails there too."""
        shortcut = shortcut_for(self.bench)
        for switch in (*[shortcut] * bool(shortcut), None):
            self.allow_time()
            judged = self.bench.judged(program, switch)
            if not (judged.wrong and symptom_of(judged.wrong) == symptom_of(wrong)):
                continue
            reduction = Reduction(self.bench, program, judged, self.improved, cure, switch)
            reduction.run()
            self.is_complete = self.bench.has_time()
            self.allow_time()
            if reduction.fails_with_all_care():
                return reduction
        raise UnreducedError("what it was reduced to did not fail when it was judged again")

    def cures(self, program: Program, wrong: Wrong) -> Cures:
        self.allow_time()
        small = self.bench.candidate(program)
        return cures_of(small.trials, small.case, self.bench.target, wrong, self.bench.has_time)
