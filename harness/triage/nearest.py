"""Pointers for the person who reads a finding: the nearest known issue, and other findings that may be the same bug.

They change no status.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations

from harness.backends.targets import compiler_of, parse_target
from harness.triage.sameness import whole_match
from harness.triage.shipped import described
from oracles.verdict import symptom
from reports.finding import Finding, Listed
from reports.known import Known, Match

_PROBABLY_ONE_BUG = 0.6
_ERROR_WORD = 0.3  # a message has a dozen words, which would outweigh the function that was called


def _words(match: Match, cures: Iterable[str]) -> frozenset[str]:
    traits = (trait for step in match.steps for trait in step.split())
    errors = (f"says {word}" for word in match.error.split())
    return frozenset((*map(symptom, match.kinds), *traits, *match.traits, *errors, *(f"cure {name}" for name in cures)))


def _words_of_finding(finding: Finding) -> frozenset[str]:
    return _words(whole_match(finding), finding.cures)


class Pointers:
    def __init__(self, known: Sequence[Known]) -> None:
        self._listed = [
            (issue, _words(match, issue.cures))
            for issue, _, measured in known
            for match in ([whole_match(described(measured))] if measured else issue.match)
        ]
        self._counts = Counter(word for _, words in self._listed for word in words)

    def _weight(self, words: frozenset[str]) -> float:
        """A word counts for more, the fewer known issues have it."""
        total = len(self._listed) + 2
        return sum(
            math.log(total / (self._counts[word] + 1)) * (_ERROR_WORD if word.startswith("says ") else 1)
            for word in words
        )

    def closeness(self, one: frozenset[str], other: frozenset[str]) -> float:
        return self._weight(one & other) / math.sqrt(self._weight(one) * self._weight(other))

    def _nearest(self, finding: Finding) -> Listed | None:
        words = _words_of_finding(finding)
        applying = [each for each in self._listed if any(map(each[0].names, finding.targets))]
        issue, _ = max(applying, key=lambda each: self.closeness(words, each[1]), default=(None, None))
        return Listed(id=issue.id, reason=issue.reason, link=issue.link) if issue else None

    def _pairs(self, findings: Sequence[Finding]) -> Iterator[tuple[Finding, Finding]]:
        words = {finding.id: _words_of_finding(finding) for finding in findings}
        for one, other in permutations(findings, 2):
            first, second = parse_target(one.targets[0]), parse_target(other.targets[0])
            share_code = first.framework == second.framework or compiler_of(first) == compiler_of(second)
            if share_code and self.closeness(words[one.id], words[other.id]) >= _PROBABLY_ONE_BUG:
                yield one, other

    def add_to(self, findings: Sequence[Finding]) -> None:
        unlisted = [each for each in findings if not each.known and each.change != "unchanged" and each.hits]
        for finding in findings:
            finding.nearest, finding.related = None if finding.known else finding.nearest, []
        for finding in unlisted:
            finding.nearest = self._nearest(finding)
        for one, other in self._pairs([each for each in unlisted if each.reduced]):
            one.related.append(other.id)
