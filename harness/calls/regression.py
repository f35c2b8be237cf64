"""In a comparison, what a call gets wrong that the old build did not."""

from dataclasses import replace

from harness.calls.verdict import Judged, Wrong
from harness.worker.judge import badness
from oracles.verdict import Mismatch


def mismatch_of(wrong: Wrong) -> Mismatch:
    return Mismatch(wrong.kind, 0, wrong.message, failure=wrong.failure)


def _value(wrong: Wrong) -> tuple[str, bool]:
    return wrong.path, wrong.part in ("gradient", "lost")


def _excuses(old: Wrong, new: Wrong) -> bool:
    """A wrong value excuses only that value. After an error, or with other results altogether, none was compared."""
    is_there = bool(old.failure or new.failure) or old.part in ("results", "stray") or _value(old) == _value(new)
    return is_there and badness(mismatch_of(old)) >= badness(mismatch_of(new)) and (new.of_eager or not old.of_eager)


def regression(new: Judged, old: Judged) -> Judged:
    """`new`, for the first of its faults that is worse than on the old build. What cannot run a case is no better."""
    for wrong in () if old.refusal else new.wrongs:
        if not any(_excuses(each, wrong) for each in old.wrongs):
            return replace(new, wrong=wrong)
    return Judged(refusal="the old build is no better")
