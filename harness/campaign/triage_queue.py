"""Which finding is triaged next, and whether it comes before exploration."""

from collections.abc import Iterable
from typing import NamedTuple

from harness.backends import backends
from harness.campaign.ledger import Entry


class Claim(NamedTuple):
    share: float  # it is triaged while triage has had less than this part of the time,
    closing: float  # and in any case once this part of the run has passed


_MAYBE_NEW = Claim(0.45, 0.75)
# Reducing it may show another bug, and lets explorers recognise its repeats.
_LOOKS_KNOWN = Claim(0.25, 0.9)
_KNOWN = Claim(0.1, 0.95)


def _claim(entry: Entry) -> Claim:
    finding = entry.finding
    if not finding.known:
        return _MAYBE_NEW
    return _KNOWN if finding.reduced or finding.kind == "exception" else _LOOKS_KNOWN


def most_urgent(waiting: Iterable[Entry], share: float, progress: float, now: float) -> Entry | None:
    def urgency(entry: Entry) -> tuple[float, float]:
        # What might be new comes first, and of that the cheapest: each reduction may explain others that wait.
        cost = backends()[entry.target.framework].paces[entry.target.mode].reduce_seconds
        if entry.need == "verify":
            cost = cost / 2 if progress > _MAYBE_NEW.closing else cost + 10
        return -_claim(entry).share, cost - (now - entry.finding.found_after) / 4

    due = (entry for entry in waiting if share < _claim(entry).share or progress > _claim(entry).closing)
    return min(due, key=urgency, default=None)


def may_audit(share: float, progress: float) -> bool:
    """Whether there is time to reduce a mismatch that was recognised, in case its pattern hides another bug."""
    return share < _KNOWN.share and progress <= _MAYBE_NEW.closing
