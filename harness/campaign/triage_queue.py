"""Which finding is triaged next, and whether it comes before exploration."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from harness.backends import backends
from harness.campaign.ledger import Entry


class Claim(NamedTuple):
    """A kind of triage. Each has its own part of the time, so that slow reductions cannot starve quick ones."""

    share: float  # of the time so far
    closing: float  # once this part of the run has passed, it comes before exploration whatever it has had


MAYBE_NEW = Claim(0.3, 0.8)
# Reducing it may show another bug, and lets explorers recognise and avoid its repeats.
LOOKS_KNOWN = Claim(0.15, 0.9)
KNOWN = Claim(0.05, 0.95)  # confirming what is known, and auditing what was recognised
CLAIMS = (MAYBE_NEW, LOOKS_KNOWN, KNOWN)


def claim_of(entry: Entry) -> Claim:
    if not entry.finding.known:
        return MAYBE_NEW
    return LOOKS_KNOWN if entry.need == "reduce" else KNOWN


def most_urgent(waiting: Iterable[Entry], due: Collection[Claim], progress: float, now: float) -> Entry | None:
    def urgency(entry: Entry) -> tuple[float, float]:
        # What might be new comes first, and of that the cheapest: each reduction may explain others that wait.
        cost = backends()[entry.target.framework].paces[entry.target.mode].reduce_seconds
        if entry.need == "verify":
            cost = cost / 2 if progress > MAYBE_NEW.closing else cost + 10
        return claim_of(entry).closing, cost - (now - entry.finding.found_after) / 20

    return min((entry for entry in waiting if claim_of(entry) in due), key=urgency, default=None)


class TimeAccount:
    def __init__(self) -> None:
        self._spent: defaultdict[Claim | None, float] = defaultdict(float)  # None: exploration

    def charge(self, claim: Claim | None, seconds: float) -> None:
        self._spent[claim] += seconds

    def due(self, progress: float) -> list[Claim]:
        total = sum(self._spent.values())
        return [claim for claim in CLAIMS if self._spent[claim] <= claim.share * total or progress > claim.closing]
