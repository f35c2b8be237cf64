"""What `replay` does in one way for a program, and in another for a case of `check`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rich.console import RenderableType
from rich.text import Text

from harness.backends.site import Target
from harness.calls import words
from harness.calls.findings import outcome_of
from harness.calls.opening import located
from harness.calls.trials import Trials
from harness.check.probe import Probe, check_unprobed, locate, probe
from harness.experiments.sample import sample_of_verdict
from harness.experiments.verify import first_wrong_step
from harness.triage.describe import difference_of
from harness.triage.evidence import cell_of
from harness.worker.pool import WorkerPool
from oracles.case import Case
from oracles.function_case import FunctionCase, StoredCase
from oracles.listing import listing
from reports.escaping import one_line, printable
from reports.finding import Cell, Difference
from reports.terminal import difference_table


class Replayed(NamedTuple):
    cell: Cell
    account: Iterator[RenderableType]  # of its mismatch; it may run more, so it is read for one target only


def _account(heading: str, difference: Difference | None, *lines: str) -> Iterator[RenderableType]:
    yield Text(f"\n{one_line(heading)}", "red")
    yield from (Text(printable(line)) for line in lines if line)
    if difference:
        yield difference_table(difference)


@dataclass
class Programs:
    pool: WorkerPool

    def locate(self, target: Target) -> Probe:
        return locate(self.pool, target)

    def is_absent(self, target: Target) -> bool:
        """Of a target that was located, and then could not run a case."""
        return probe(self.pool, target).report.status == "unavailable"

    def listing(self, case: StoredCase) -> str:
        assert isinstance(case, Case)
        return "\n".join(filter(None, [case.note, listing(case)]))

    def run(self, case: StoredCase, target: Target) -> Replayed:
        assert isinstance(case, Case)
        verdict = check_unprobed(self.pool, case, target)

        def account() -> Iterator[RenderableType]:
            found, step = verdict.mismatches[0], ""
            if found.got:
                first = first_wrong_step(self.pool, case, target)
                step = f"first wrong operation: {first or 'none alone; it shows only when they are compiled together'}"
            heading = f"{target}, call {found.call + 1}: {found.kind}: {found.message}"
            yield from _account(heading, difference_of(found), step)

        return Replayed(cell_of(sample_of_verdict("cross-checked", case, target, verdict).observation), account())


@dataclass
class Calls:
    trials: Trials

    def locate(self, target: Target) -> Probe:
        return located(self.trials.workers, target)

    def is_absent(self, target: Target) -> bool:
        return False

    def listing(self, case: StoredCase) -> str:
        assert isinstance(case, FunctionCase)
        subject = self.trials.subject
        if not subject.takes(case.last) or (made := self.trials.made(case.last)).unsupported:
            return f"{subject.maker.imported.name}({words.parameters(case.last)})"
        return words.listing(case, made.content, subject.maker.imported.name)

    def run(self, case: StoredCase, target: Target) -> Replayed:
        assert isinstance(case, FunctionCase)
        judged = self.trials.run(case, target)
        if not judged.wrong:
            return Replayed(Cell(outcome=outcome_of(judged), detail=judged.refusal), iter(()))
        seen = words.described(self.trials.subject.function.imported.name, judged.wrong, "")
        account = _account(f"{target}: {seen.title}", seen.difference, seen.trace or seen.message)
        return Replayed(Cell(outcome="mismatch", detail=seen.message), account)
