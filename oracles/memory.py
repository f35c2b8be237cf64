"""Which values of a program share memory, and which may be written or viewed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from oracles.errors import InvalidCaseError, require
from oracles.ops.base import Op, Types
from oracles.ops.glue import Reinterpret
from oracles.ops.keys import is_basic
from oracles.ops.update import Assign


@dataclass
class Memory:
    """Which values share memory, as the steps are taken in order. A root is a value or buffer that owns memory."""

    roots: dict[str, frozenset[str]] = field(default_factory=dict)  # the roots that a value may share
    uncertain: set[str] = field(default_factory=set)  # each may be a view or a copy
    read_only: set[str] = field(default_factory=set)
    stale: set[str] = field(default_factory=set)  # uncertain, and the memory behind it has since been written
    written: set[str] = field(default_factory=set)  # roots
    row_major: dict[str, frozenset[str]] = field(default_factory=dict)  # each lies so if these inputs do
    needed_row_major: set[str] = field(default_factory=set)  # the inputs that must, for the sake of a view
    starts: set[str] = field(default_factory=set)  # the roots of what says where a view starts

    def receive(self, name: str, buffer: str | None = None) -> None:
        self.roots[name], self.row_major[name] = frozenset((buffer or name,)), frozenset((name,))

    def shared(self, first: str, second: str) -> bool:
        return not self.roots[first].isdisjoint(self.roots[second])

    def take(self, step: Op, args: Types) -> None:
        self.check_readable(step.args)
        if step.out is None:
            self._write(step)
            return
        aliasing = step.aliasing(args)
        if aliasing == "copy":
            self.roots[step.out] = frozenset((step.out,))
        elif aliasing == "unspecified":
            self.roots[step.out] = frozenset((step.out,)).union(*(self.roots[name] for name in step.args))
            self.uncertain.add(step.out)
            self.read_only.add(step.out)
        else:
            self._view(step, step.out, args)
        if step.keeps_row_major(args) and all(name in self.row_major for name in step.args):
            self.row_major[step.out] = frozenset().union(*(self.row_major[name] for name in step.args))

    def _view(self, step: Op, name: str, args: Types) -> None:
        source, *starts = step.args
        if step.needs_row_major(args):
            require(source in self.row_major, f"{source} may not be in row-major order, so it has no such view")
            self.needed_row_major |= self.row_major[source]
        if source in self.uncertain:
            # torch may not have applied a conjugation to the bits yet.
            require(not isinstance(step, Reinterpret), f"{source} may be a view or a copy; copy it first")
            self.uncertain.add(name)
        if source in self.read_only or step.repeats_elements():
            self.read_only.add(name)
        self.roots[name] = self.roots[source]
        self.starts.update(*(self.roots[start] for start in starts))

    def check_readable(self, names: Sequence[str]) -> None:
        for name in self.stale.intersection(names):
            raise InvalidCaseError(f"{name} may be a view or a copy of memory that has since been written")

    def _write(self, step: Op) -> None:
        target, *sources = step.args
        require(target not in self.read_only, f"{target} is broadcast, or may be a view or a copy; write to a copy")
        require(self.starts.isdisjoint(self.roots[target]), f"{target} says where a view starts")
        if isinstance(step, Assign) and step.disjoint:  # the reference checks the promise, on the data's layout
            require(is_basic(step.key) and sources[0] not in self.uncertain, "`disjoint` needs slices and sure views")
            sources = []
        for source in sources:
            require(not self.shared(source, target), f"{source} shares memory with {target}; copy it first")
        self.written |= self.roots[target]
        self.stale.update(name for name in self.uncertain if self.shared(name, target))
