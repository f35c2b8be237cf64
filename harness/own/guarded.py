"""What a run under a guard shows. The framework's own function, under the same guard, is the control."""

from dataclasses import replace

from harness.own.guards import Guard
from harness.own.mismatch import OwnMismatch
from harness.own.trial import Trial
from harness.worker.judge import Verdict
from oracles.verdict import Mismatch
from reports.coverage import REFUSED_VARIATION


def _blamed(trial: Trial, found: Mismatch, does: str) -> OwnMismatch:
    functions = tuple(str(each.by) for each in trial.own.called)
    return OwnMismatch(**vars(found), functions=functions, guard=trial.guard, does=does)


def _judged(trial: Trial, guard: Guard) -> Verdict:
    (seen,), blamed = trial.results, list[Mismatch]()
    if seen.failure and seen.failure.kind == "hang":
        return Verdict()
    for note in sorted(seen.notes)[:1]:
        if note not in trial.theirs[-1].notes:
            blamed.append(_blamed(trial, Mismatch("mutation", 0, f"it {note}"), note))
    if seen.failure and seen.failure.kind == "exception" and not seen.failure.is_fatal:
        refusal = f"{REFUSED_VARIATION}{guard.words}, {trial.raised(seen.failure).words}"
        return Verdict(blamed, refused=[refusal])
    # The function is given copies, so only the plain run can tell what shares memory.
    for found in (each for each in trial.found if each.kind != "alias" and not blamed and not trial.rivals(each)):
        blamed.append(_blamed(trial, found, guard.crash if found.failure else ""))
    return Verdict(blamed, results=[seen])


def under(guard: Guard, plain: Trial) -> Verdict:
    """With the first data set. A function may refuse a guard, or be too slow for it; it may not be silently wrong."""
    first = replace(plain.emitted, case=plain.case.with_calls(plain.case.calls[:1]))
    with plain.pool.within(plain.pool.patience(plain.target)):
        return _judged(Trial(plain.pool, first, plain.target, plain.reference[:1], guard=guard), guard)
