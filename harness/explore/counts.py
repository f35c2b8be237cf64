"""What an explorer did in one turn."""

from collections import Counter
from dataclasses import dataclass, field

from harness.backends.backend import Limit


@dataclass
class Counts:
    programs: dict[int, int] = field(default_factory=dict)  # operations, by digest
    sequences: set[int] = field(default_factory=set)
    executions: int = 0
    limits: Counter[str] = field(default_factory=Counter)
    trimmed: Counter[str] = field(default_factory=Counter)  # limits that cost a program only some of its calls
    refused: Counter[str] = field(default_factory=Counter)
    replaced: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    coverage: Counter[str] = field(default_factory=Counter)
    screened: set[int] = field(default_factory=set)  # digests
    leads: int = 0  # screened programs that were wrong
    followed: int = 0  # those of them that then ran on the real target
    following_cpu: float = 0.0
    remaining: list[int] = field(default_factory=list)  # the batches that it did not start

    def add_limit(self, limit: Limit, operation: str = "") -> None:
        self.limits[f"{limit.name}: {limit.reason}"] += 1
        if operation:
            self.refused[f"operation:{operation}"] += 1
