"""The order of findings and of listed bugs: first what a framework's maintainers are most likely to fix."""

from enum import IntEnum

from reports.finding import EDGE_NEEDS, SEVERITIES, Finding
from reports.reading import listed

# What few programs have, by the trait that shows it.
EXOTIC_NEEDS = {
    "dtype=complex": "complex numbers",
    "index=narrow": "8- or 16-bit indices",
    "forward": "a forward-mode derivative",
    "second-order": "a derivative of a derivative",
    "shared": "inputs that share memory",
    "flag": "a boolean as an index",
    "as_strided": "hand-set strides",
}


class Tier(IntEnum):
    NAMED_PASS = 0  # everyday code, and a switch or a single pass cures it
    EVERYDAY = 1
    UNREDUCED = 2
    EXOTIC = 3
    EDGE = 4


def _needs(finding: Finding, words: dict[str, str]) -> list[str]:
    traits = set(finding.signature.traits).union(*finding.signature.steps)
    traits.update(finding.trigger.data.values() if finding.trigger else ())
    return list(dict.fromkeys(need for trait, need in words.items() if trait in traits))


def standing(finding: Finding) -> tuple[Tier, str]:
    """Its tier, and for a low one the reason."""
    if finding.kind == "missing-error":
        return Tier.EDGE, "it needs an invalid program"
    # Only a reduced case shows what a bug needs.
    if not finding.reduced:
        return Tier.UNREDUCED, "what it needs is not known yet"
    for tier, words in ((Tier.EDGE, EDGE_NEEDS), (Tier.EXOTIC, EXOTIC_NEEDS)):
        if needs := _needs(finding, words):
            return tier, f"it needs {listed(needs)}"
    return Tier.NAMED_PASS if finding.cures or finding.finer_cures else Tier.EVERYDAY, ""


def rank(finding: Finding) -> tuple[Tier, int, int, int, str]:
    """A key to sort by."""
    size = finding.source.operations if finding.source else finding.operations
    return standing(finding)[0], SEVERITIES.index(finding.severity), size, -finding.hits, finding.id


def why_low(finding: Finding) -> str:
    """A sentence, or nothing for everyday code."""
    _, reason = standing(finding)
    return reason and f"Ranked low: {reason}."
