"""A `Program` as Python. Candidates and the final script have the same text, so the two cannot drift."""

import ast
import builtins
import itertools
import keyword
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from harness.calls.source.program import VARIABLE, Program, Statement, walk
from harness.worker.inside.recording.literals import SAME_DEVICE

FUNCTION = "program"
_LONGEST_FOLDED = 90  # characters
_IMPORTS = {
    **{name: f"import {name}" for name in ("base64", "os", "sys", "zlib")},
    "jax": "import jax",
    "jnp": "import jax.numpy as jnp",
    "np": "import numpy as np",
    "tf": "import tensorflow as tf",
    "torch": "import torch",
    "F": "import torch.nn.functional as F",
}
_RESERVED = {FUNCTION, *_IMPORTS, *keyword.kwlist, *vars(builtins)} - {"input"}
# The script and the maker have these beside the inputs.
_BESIDE_THE_INPUTS = {
    "run", "function", "result", "device", "step", "forward", "pull", "tape", "gradients", "leaves", "call", "dtype",
}  # fmt: skip


def indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def needs_of(program: Program) -> dict[str, Mapping[str, Sequence[str]]]:
    code = "\n".join(each.code for each in walk(program.statements))
    return {name: needs for name, needs in program.needs.items() if re.search(rf"(?<![\w.]){re.escape(name)}\(", code)}


def import_lines(code: str) -> list[str]:
    used = set(re.findall(r"(?<![\w.])(\w+)\.", code))
    return [line for name, line in _IMPORTS.items() if name in used]


def _tidied(line: str) -> str:
    match ast.parse(line).body[0]:
        case ast.Return(ast.Tuple(parts)) if len(parts) > 1:
            return f"return {', '.join(map(ast.unparse, parts))}"
        case statement:
            return ast.unparse(statement)


class _Substitution(ast.NodeTransformer):
    def __init__(self, variable: str, code: str) -> None:
        self.variable, self.code = variable, code

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.parse(self.code, mode="eval").body if node.id == self.variable else node


class Text:
    def __init__(self, program: Program) -> None:
        self.program = program
        every = list(walk(program.statements))
        self._uses = Counter([*program.results, *(name for each in every for name in VARIABLE.findall(each.code))])
        self._uses.update(2 * [name for each in every for name in each.within])
        returned = [Statement("", f"return {', '.join(program.results)}")] * bool(program.results)
        self._statements = self._folded([*program.statements, *returned])
        self.names: dict[str, str] = {}
        self._taken = {*_RESERVED, *_BESIDE_THE_INPUTS, *(name.partition(".")[0] for name in program.needs)}
        for variable in program.inputs:
            self._name(variable)
        self._taken -= _BESIDE_THE_INPUTS

    def _folds(self, last: Statement, statement: Statement) -> bool:
        """A value that had no name, and whose only use comes next, goes back into that expression."""
        variable = last.target
        is_once = self._uses[variable] == 1 and variable in VARIABLE.findall(statement.code)
        if not is_once or last.writes or last.body is not None or last.within != statement.within:
            return False
        is_assigned = statement.code.startswith(variable) and not statement.target
        is_short = len(last.code + statement.code) < _LONGEST_FOLDED
        is_returned = statement.code == f"return {variable}"
        return (is_returned or not self.program.values[variable].name) and not is_assigned and is_short

    def _folded(self, statements: Sequence[Statement]) -> list[Statement]:
        folded: list[Statement] = []
        for statement in statements:
            while folded and self._folds(folded[-1], statement):
                last = folded.pop()
                tree = _Substitution(last.target, last.code).visit(ast.parse(statement.code))
                statement = replace(statement, code=ast.unparse(tree))
            folded.append(replace(statement, body=tuple(self._folded(statement.body))) if statement.body else statement)
        return folded

    def _name(self, variable: str) -> str:
        if variable not in self.names:
            value = self.program.values[variable]
            stem = value.name if value.name.isidentifier() else "x" if value.dtype else "made"
            numbered = (f"{stem}{number}" for number in itertools.count(2))
            name = value.keyword or next(each for each in itertools.chain([stem], numbered) if each not in self._taken)
            self.names[variable] = name
            self._taken.add(name)
        return self.names[variable]

    def _named(self, code: str) -> str:
        return VARIABLE.sub(lambda found: self._name(found[0]) if self._uses[found[0]] else "_", code)

    def _lines(self, statements: Sequence[Statement], depth: int = 0) -> Iterator[str]:
        for contexts, group in itertools.groupby(statements, lambda each: each.within[depth : depth + 1]):
            if contexts:
                yield from (f"with {self._name(contexts[0])}:", *indented(list(self._lines(list(group), depth + 1))))
                continue
            for statement in group:
                if statement.body is None:
                    line = f"{statement.target} = {statement.code}" if statement.target else statement.code
                    yield self._named(_tidied(line))
                else:
                    yield f"def {self._name(statement.target)}({', '.join(map(self._name, statement.parameters))}):"
                    yield from indented(list(self._lines(statement.body)))

    @property
    def arguments(self) -> list[str]:
        return [self.names[variable] for variable in self.program.arguments]

    def function(self) -> str:
        device = f"{self.arguments[0]}.device" if self.arguments else "'cpu'"
        body = [line.replace(SAME_DEVICE, device) for line in self._lines(self._statements)]
        return "\n".join([f"def {FUNCTION}({', '.join(self.arguments)}):", *indented(body or ["pass"])])

    def paths(self) -> dict[str, str]:
        """The variable of each argument and result, by the path that a verdict gives it."""
        results = self.program.results
        paths = {f"result[{place}]" if len(results) > 1 else "result": each for place, each in enumerate(results)}
        return paths | dict(zip(self.arguments, self.program.arguments, strict=True))
