"""The real bugs of the current releases, each with what makes a finding the same bug."""

import tomllib
from collections.abc import Collection
from pathlib import Path

from pydantic import Field, PositiveInt

from harness.triage.sameness import has_traits
from oracles.verdict import Kind
from reports.finding import Finding, Record, Signature, TargetName
from reports.known import Match

REAL_BUGS = Path(__file__).with_name("real_bugs")


class BugMatch(Match):
    without: list[str] = []  # traits that neither the case nor any step has
    most_steps: PositiveInt | None = None

    def holds(self, kind: Kind, signature: Signature) -> bool:
        return (
            kind in self.kinds
            and self.error in signature.error
            and has_traits(signature, self)
            and set(signature.traits).union(*signature.steps).isdisjoint(self.without)
            and (self.most_steps is None or len(signature.steps) <= self.most_steps)
        )


class RealBug(Record):
    target: TargetName
    kind: Kind
    passes_on: list[TargetName]
    match: list[BugMatch] = Field(min_length=1)

    def shows_as(self, targets: Collection[str], kind: Kind, signature: Signature) -> bool:
        """A failure where this bug is absent, such as in eager mode for a compiler's bug, has another cause."""
        same_framework = any(target.partition(":")[0] == self.target.partition(":")[0] for target in targets)
        return (
            same_framework
            and set(targets).isdisjoint(self.passes_on)
            and any(match.holds(kind, signature) for match in self.match)
        )

    def is_found_by(self, finding: Finding) -> bool:
        # An error names its cause. A wrong result does so only once it is reduced, which also finds its simplest mode.
        telling = finding.kind == "exception" or (finding.reduced and self.target in finding.targets)
        return telling and self.shows_as(finding.targets, finding.kind, finding.signature)


def current_bugs() -> dict[str, RealBug]:
    entries = tomllib.loads((REAL_BUGS / "expected.toml").read_text())
    return {case.stem: RealBug.model_validate(entries[case.stem]) for case in sorted(REAL_BUGS.glob("current/*.json"))}
