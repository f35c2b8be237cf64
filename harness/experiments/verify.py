"""Evidence for a finding: its reproducer in a fresh process, and its case on the other targets."""

import contextlib
import os
import re
import signal
import subprocess
import time
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import psutil

from harness.backends import backends
from harness.backends.site import Target
from harness.backends.targets import compiler_of, mode_of, simpler_modes
from harness.check.case import check_case
from harness.check.probe import check_unprobed, this_machine
from harness.experiments.narrow import Narrow
from harness.experiments.rerun import Experiment
from harness.experiments.sample import Sample, sample_of, sample_of_verdict
from harness.script.checks import failed_at_a_check
from harness.script.writer import Circumstances, script
from harness.triage.sameness import symptom_of
from harness.worker.crash import HANG, RUNAWAY, crash_of
from harness.worker.error_words import error_key
from harness.worker.judge import Verdict
from harness.worker.pool import UnavailableError, WorkerPool
from harness.worker.process import RUNAWAY_BYTES
from oracles.case import Case
from oracles.listing import step_text
from oracles.ops.glue import Constant
from oracles.reference import Estimate
from oracles.verdict import Failure, Mismatch, symptom, wrong_elements

# One failure in a fresh process confirms a finding. One that passes there gets more tries, to measure its rate.
_FLAKY_TRIES = 4
_START_ALLOWANCE = 120.0
_RANK_PREFIX = re.compile(r"^\[rank\d+\]: ?", re.MULTILINE)  # torch.distributed puts it before a traceback's lines


def _output_within(process: subprocess.Popen[str], seconds: float) -> str | Failure:
    """What it printed, or why it had to be stopped."""
    until = time.monotonic() + seconds
    while (in_time := time.monotonic() < until) and psutil.Process(process.pid).memory_info().rss < RUNAWAY_BYTES:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=0.5)[0]
    os.killpg(process.pid, signal.SIGKILL)
    return RUNAWAY if in_time else HANG


def _shows(mismatch: Mismatch, status: int, output: str, any_crash: bool) -> bool:
    if status == 0 or "\nImportError" in output or "\nModuleNotFoundError" in output:
        return False
    if mismatch.kind == "crash":
        return status < 0 if any_crash else error_key(crash_of(status, output)) == error_key(mismatch.failure)
    if mismatch.kind == "hang":
        return "Timeout (" in output
    if mismatch.kind == "exception":
        name, _, words = error_key(mismatch.failure).split(" at ")[0].partition(":")
        # Compilers wrap an error, and name the wrapper otherwise from release to release.
        return all(word in output for word in words.split()[:4] or [name])
    return failed_at_a_check(output)


def run_reproducer(pool: WorkerPool, text: str, target: Target, mismatch: Mismatch, any_crash: bool = False) -> bool:
    """Whether the script fails, and for the reason that was found."""
    folder = pool.scratch / "reproducer"
    folder.mkdir(exist_ok=True)
    (folder / "repro.py").write_text(text, encoding="utf-8")
    pool.time_for(target)
    allowed = min(pool.options.timeout(target) + _START_ALLOWANCE, pool.deadline - time.monotonic())
    apart = backends()[target.framework].reproducer_environment(str(folder / uuid.uuid4().hex))
    with subprocess.Popen(
        [pool.options.python(target), "-X", "faulthandler", str(folder / "repro.py")],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=pool.options.own.folder,
        env=os.environ | pool.environment(target) | apart,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        output = _output_within(process, allowed)
    if isinstance(output, Failure):
        pool.time_for(target)
        return symptom_of(mismatch) == error_key(output)
    return _shows(mismatch, process.returncode, _RANK_PREFIX.sub("", output), any_crash)


def shortest_reproducer(pool: WorkerPool, case: Case, target: Target, mismatch: Mismatch) -> tuple[str, bool]:
    """The bare one if it shows the bug, or else the careful one; and whether it did."""
    run = Circumstances(pool.options.timeout(target), this_machine().flags, pool.options.own)
    for bare in (True, False):
        text = script(case, target, mismatch, run, bare=bare)
        if run_reproducer(pool, text, target, mismatch):
            return text, True
    return text, False


def suspects_reference(mismatch: Mismatch, verdicts: Mapping[Target, Verdict]) -> bool:
    """Whether every target that ran gives the same wrong result, and at least two of them share no code."""
    ran = {target: verdict for target, verdict in verdicts.items() if not verdict.limit}
    if mismatch.got is None or mismatch.expected is None:
        return False
    theirs = Estimate(mismatch.expected.dtype, mismatch.got.array)
    if mismatch.kind in ("value", "mutation") and mismatch.expected.error is not None:
        theirs.error = 2 * mismatch.expected.error
    for verdict in ran.values():
        got = [found.got for found in verdict.mismatches if found.name == mismatch.name and found.got]
        if not got or got[0].array.shape != theirs.shape or wrong_elements(theirs, got[0].array).any():
            return False
    return len(set(map(compiler_of, ran))) > 1


def first_wrong_step(pool: WorkerPool, case: Case, target: Target) -> str:
    """The first step whose result is wrong when every result is returned. A compiler bug may hide when they are."""
    steps = [step for step in case.program.steps if not isinstance(step, Constant)]
    if len(steps) == 1:
        return step_text(steps[0])
    names = tuple(step.out for step in steps if step.out and step.out not in case.typing.memory.stale)
    exposed = Case(case.program.replace(outputs=names), case.calls, case.settings)
    wrong = {found.name for found in check_case(pool, exposed, target, quickly=True).mismatches}
    return next((step_text(step) for step in steps if (step.out or step.args[0]) in wrong), "")


@dataclass(frozen=True)
class Verify(Experiment):
    """Confirm the reproducer, run the case on the `others`, and find its first wrong operation."""

    bare: str  # its reproducer, and the one for when that does not show the bug
    careful: str
    others: tuple[Target, ...]
    selected: tuple[Target, ...]  # another failure on one of these is a mismatch in its own right
    narrow: Narrow | None = None  # comes last, since nothing depends on it

    def _confirmation(self, pool: WorkerPool, mismatch: Mismatch) -> Sample:
        of = self.subject.observation.id
        tries = 1 if self.is_of_a_hang else _FLAKY_TRIES  # each may take the whole timeout
        if (
            self.bare != self.careful
            and not self.is_of_a_hang
            and run_reproducer(pool, self.bare, self.target, mismatch)
        ):
            return sample_of("confirmed", self.subject.case, self.target, mismatch, of=of, bare=True)
        tried, failed = 0, 0
        while tried < tries and not failed == tried > 0:
            failed += run_reproducer(pool, self.careful, self.target, mismatch)
            tried += 1
        fields = {"of": of, "tried": tried, "failed": failed}
        return sample_of("confirmed", self.subject.case, self.target, mismatch if failed else None, **fields)

    def _not_run(self, target: Target, reason: str) -> Sample:
        fields = {"of": self.subject.observation.id, "outcome": "not-run", "tried": 0, "detail": reason}
        return sample_of("cross-checked", self.subject.case, target, None, **fields)

    def run(self, pool: WorkerPool) -> Iterator[Sample]:
        case, mismatch, of = self.subject.case, self.subject.mismatch, self.subject.observation.id
        assert mismatch
        yield (confirmation := self._confirmation(pool, mismatch))
        verdicts = {}
        # The dearest last, so that a deadline costs the fewest cells.
        for target in sorted(self.others, key=lambda t: mode_of(t).effort.reduce_seconds):
            if mismatch.kind == "hang" and self.target in simpler_modes(target):
                yield self._not_run(target, f"it hangs in {self.target.mode} mode already")
                continue
            try:
                with pool.within(pool.patience(target)):
                    verdict = verdicts[target] = check_unprobed(pool, case, target)
            except UnavailableError as error:
                yield self._not_run(target, str(error))
                continue
            if verdict.hangs and not self.is_of_a_hang:
                yield self._not_run(target, f"it gave no answer in {pool.patience(target):.0f} seconds")
            else:
                yield sample_of_verdict("cross-checked", case, target, verdict, of=of)
            for found in verdict.mismatches[:1] if target in self.selected else ():
                if target.framework != self.target.framework or symptom(found.kind) != symptom(mismatch.kind):
                    yield sample_of("by-product", case, target, found)
        step = first_wrong_step(pool, case, self.target) if mismatch.got else ""
        suspect = suspects_reference(mismatch, verdicts)
        fields = {"outcome": "not-run", "tried": 0, "detail": step, "reference_suspect": suspect}
        yield sample_of("traced", case, self.target, None, of=of, **fields)
        if self.narrow and confirmation.observation.failed == confirmation.observation.tried:
            yield from self.narrow.run(pool)
