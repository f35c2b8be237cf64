"""Evidence for a finding: its reproducer in a fresh process, and its case on the other targets."""

import contextlib
import os
import re
import signal
import subprocess
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import psutil

from harness.backends import backends
from harness.backends.site import Target
from harness.check import Verdict, check_case
from harness.targets import check_unprobed
from harness.triage.reproducer import MISMATCH_MARK
from harness.triage.signature import error_key, manner
from harness.worker.pool import OutOfTimeError, UnavailableError, WorkerPool
from harness.worker.process import RUNAWAY_BYTES
from oracles.case import Case
from oracles.listing import step_text
from oracles.ops.glue import Constant
from oracles.reference import Estimate
from oracles.verdict import Mismatch, wrong_elements
from reports.finding import Cell, Dossier, Evidence, Finding

# One failure in a fresh process confirms a finding. One that passes there gets more tries, to measure its rate.
_FLAKY_TRIES = 4
_START_ALLOWANCE = 120.0


def _output_within(process: subprocess.Popen[str], seconds: float) -> str | None:
    """None if it had to be stopped, for its time or its memory."""
    until = time.monotonic() + seconds
    while time.monotonic() < until and psutil.Process(process.pid).memory_info().rss < RUNAWAY_BYTES:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=0.5)[0]
    os.killpg(process.pid, signal.SIGKILL)
    return None


def run_reproducer(pool: WorkerPool, text: str, target: Target, mismatch: Mismatch) -> bool:
    """Whether the script fails, and for the reason that was found."""
    folder = pool.scratch / "reproducer"
    folder.mkdir(exist_ok=True)
    (folder / "repro.py").write_text(text, encoding="utf-8")
    pool.time_for(target)
    allowed = min(pool.options.timeout(target) + _START_ALLOWANCE, pool.deadline - time.monotonic())
    with subprocess.Popen(
        [pool.options.python(target), str(folder / "repro.py")],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | pool.environment(target),
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        output = _output_within(process, allowed)
    if output is None:
        pool.time_for(target)
        return mismatch.kind in ("hang", "crash")
    if process.returncode == 0 or "\nImportError" in output or "\nModuleNotFoundError" in output:
        return False
    # Corrupted memory need not fail in the same way twice, so a crash is confirmed by any failure.
    signs = {
        "crash": [],
        "hang": ["Timeout"],
        "exception": re.findall(r"\w+", error_key(mismatch.failure).split(" at ")[0])[:4],
    }
    return all(sign in output for sign in signs.get(mismatch.kind, [MISMATCH_MARK]))


def confirm(pool: WorkerPool, text: str, target: Target, mismatch: Mismatch, evidence: Evidence) -> None:
    for _ in range(_FLAKY_TRIES):
        failed = run_reproducer(pool, text, target, mismatch)
        evidence.tried += 1
        evidence.reproduced += failed
        if evidence.reproduced == evidence.tried:
            return


def cell_of(verdict: Verdict) -> Cell:
    if verdict.limit:
        return Cell(outcome="unsupported", detail=verdict.limit.reason)
    if verdict.mismatches:
        return Cell(outcome="mismatch", detail=f"{verdict.mismatches[0].kind}: {verdict.mismatches[0].message[:200]}")
    return Cell(outcome="agrees")


@dataclass
class CrossCheck:
    matrix: dict[str, Cell] = field(default_factory=dict)
    verdicts: dict[Target, Verdict] = field(default_factory=dict)

    def run(self, pool: WorkerPool, case: Case, targets: Sequence[Target]) -> None:
        self.matrix |= {
            str(t): Cell(outcome="not-run", detail="time ran out") for t in targets if t not in self.verdicts
        }
        # The dearest last, so that a deadline costs the fewest cells.
        for target in sorted(
            targets, key=lambda target: backends()[target.framework].paces[target.mode].reduce_seconds
        ):
            try:
                self.verdicts[target] = check_unprobed(pool, case, target)
                self.matrix[str(target)] = cell_of(self.verdicts[target])
            except UnavailableError as error:
                self.matrix[str(target)] = Cell(outcome="not-run", detail=str(error))

    def failing_alike(self, target: Target, mismatch: Mismatch) -> list[Target]:
        """The targets of the same framework that fail in the same way."""
        return [
            other
            for other, verdict in self.verdicts.items()
            if other.framework == target.framework
            and any(manner(found) == manner(mismatch) or mismatch.kind == "crash" for found in verdict.mismatches)
        ]

    def suspects_reference(self, mismatch: Mismatch) -> bool:
        """Whether every target that ran gives the same wrong result, with at least two independent witnesses."""
        ran = {target: verdict for target, verdict in self.verdicts.items() if not verdict.limit}
        if mismatch.got is None or mismatch.expected is None:
            return False
        theirs = Estimate(mismatch.expected.dtype, mismatch.got.array)
        if mismatch.kind in ("value", "mutation") and mismatch.expected.error is not None:
            theirs.error = 2 * mismatch.expected.error
        for verdict in ran.values():
            got = [found.got for found in verdict.mismatches if found.name == mismatch.name and found.got]
            if not got or got[0].array.shape != theirs.shape or wrong_elements(theirs, got[0].array).any():
                return False
        return len({backends()[t.framework].witnesses.get(t.mode, t.framework) for t in ran}) > 1


def first_wrong_step(pool: WorkerPool, case: Case, target: Target) -> str:
    """The first step whose result is wrong when every result is returned. A compiler bug may hide when they are."""
    steps = [step for step in case.program.steps if not isinstance(step, Constant)]
    if len(steps) == 1:
        return step_text(steps[0])
    names = tuple(step.out for step in steps if step.out and step.out not in case.typing.memory.stale)
    with contextlib.suppress(OutOfTimeError):
        exposed = Case(case.program.replace(outputs=names), case.calls, case.settings)
        wrong = {found.name for found in check_case(pool, exposed, target).mismatches}
        return next((step_text(step) for step in steps if (step.out or step.args[0]) in wrong), "")
    return ""


@dataclass
class Verification:
    evidence: dict[str, Evidence] = field(default_factory=dict)
    confirmed: bool = False
    matrix: dict[str, Cell] = field(default_factory=dict)
    reference_suspect: bool = False
    first_wrong: str = ""

    def apply_to(self, finding: Finding, selected: Collection[str]) -> None:
        """Targets that the run did not select show in the matrix, but have no status."""
        finding.by_target |= {name: seen for name, seen in self.evidence.items() if name in selected}
        finding.targets = list(dict.fromkeys([*finding.targets, *finding.by_target]))
        finding.confirmed, finding.matrix = self.confirmed, self.matrix
        finding.reference_suspect, finding.first_wrong = self.reference_suspect, self.first_wrong


def verify(
    pool: WorkerPool, dossier: Dossier, target: Target, mismatch: Mismatch, others: Sequence[Target]
) -> Verification:
    """As much evidence as there is time for."""
    own, cross, result = Evidence(), CrossCheck(), Verification()
    with contextlib.suppress(OutOfTimeError):
        confirm(pool, dossier.reproducer, target, mismatch, own)
        cross.run(pool, dossier.case, others)
        result.reference_suspect = cross.suspects_reference(mismatch)
        result.first_wrong = first_wrong_step(pool, dossier.case, target) if mismatch.got else ""
    result.confirmed, result.matrix = own.reproduced > 0, cross.matrix
    result.evidence = {str(other): Evidence(reproduced=1, tried=1) for other in cross.failing_alike(target, mismatch)}
    if target in cross.verdicts:
        own.tried += 1
        own.reproduced += str(target) in result.evidence
    result.evidence[str(target)] = own
    return result
