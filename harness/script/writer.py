"""Put a script together: imports, settings, the program, its inputs, its calls and a check."""

import ast
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from harness.backends import backends
from harness.backends.emit import emit, python_name
from harness.backends.site import Target, listed
from harness.own.frameworks import framework_of
from harness.own.mismatch import OwnMismatch
from harness.own.poison import looks_unwritten
from harness.own.rewrite import bound_name, import_line, rewritten
from harness.script import tidy
from harness.script.checks import shape_check, value_check
from harness.script.literals import tensor_text
from harness.script.opening import environment_lines, opening, path_lines
from harness.worker.own_code import OwnCode
from oracles.case import Call, Case, View
from oracles.reference import Expectation, expectations
from oracles.verdict import Mismatch, wrong_elements
from reports.escaping import one_line

_LONGEST_CHECK = 200  # characters, of one that only follows an error


@dataclass(frozen=True)
class Circumstances:
    """What a run had, beside the case."""

    timeout: float = 60.0
    flags: Mapping[str, str] = field(default_factory=dict)
    own: OwnCode = field(default_factory=OwnCode)


def _indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for text in lines for line in text.splitlines()]


class _Script:
    def __init__(self, case: Case, target: Target, mismatch: Mismatch | None, run: Circumstances, bare: bool) -> None:
        self.target, self.mismatch, self.run, self.backend = target, mismatch, run, backends()[target.framework]
        self.source = emit(case, self.backend, target)
        self.guard = guard = mismatch.guard if isinstance(mismatch, OwnMismatch) else None
        own = rewritten(self.source, target, run.own.replacements_in(target.framework), guard.name if guard else "")
        self.case, self.replacements, self.parts = self.source.case, own.called, tidy.parts_of(own.source.program)
        if isinstance(mismatch, OwnMismatch) and mismatch.variation:
            self.parts = tidy.decorated(self.parts, mismatch.variation.source)
        self.mode, prelude = self.backend.mode(target), self.backend.prelude(target.device, case.settings)
        self.notation = self.backend.notation(target, self.case, prelude, bare)
        self.taken = set(re.findall(r"\w+", own.source.program)).union(*(call.buffers for call in case.calls))
        self.expected = expectations(self.case)[: mismatch.call + 1 if mismatch else None]
        self.returned = [*case.program.outputs, *self.source.written]
        # What each value is called once the program has run.
        self.names = {name: python_name(name, self.backend) for name in (*case.typing.types, *self.taken)}
        if len(self.returned) == 1 and not self.source.written and self.returned[0] not in case.program.inputs:
            self.names[self.returned[0]] = self._fresh("got")

    def _fresh(self, wanted: str) -> str:
        numbered = (f"{wanted}{number}" for number in itertools.count(2))
        name = next(name for name in itertools.chain([wanted], numbered) if name not in self.taken)
        self.taken.add(name)
        return name

    def _program(self) -> tuple[list[str], list[str]]:
        """The lines that come once, and those that make one call."""
        _, before, function, launch = self.parts
        returned = [python_name(name, self.backend) for name in self.returned]
        if self.notation.bare and not self.replacements:
            strided = {name for call in self.case.calls for name in call.views()}
            row_major = self.case.typing.memory.row_major.items()
            tidy.drop_contiguous(function, [name for name, inputs in row_major if inputs.isdisjoint(strided)])
        tidy.rename(function, {name: self._fresh("body") for name in tidy.inner_functions(function)})
        once = list(map(tidy.text_of, before))
        if isinstance(launch, ast.Name) and len(self.expected) == 1:
            tidy.rename(function, {old: self.names[name] for old, name in zip(returned, self.returned, strict=True)})
            if self.notation.bare:
                tidy.inline(function, kept=[self.names[name] for name in (*self.returned, *self.case.program.inputs)])
            return once, list(map(tidy.text_of, function.body))
        bracketed = "[{}]" if self.source.trains else "{}"  # the training step replaces items of a list
        if returned or not function.body:
            function.body += ast.parse(f"return {bracketed.format(listed(returned))}").body
        if self.notation.bare:
            tidy.inline(function)
        name = self._fresh("f")
        for tree in (function, launch):
            tidy.rename(tree, {"program": name})
        once.append(tidy.function_text(function))
        called = tidy.text_of(launch)
        if len(self.expected) > 1 and called != name:
            compiled = self._fresh("compiled")
            once.append(f"\n{compiled} = {called}")
            called = compiled
        call = f"{called}({listed(self.names[name] for name in self.case.program.inputs)})"
        results = bracketed.format(listed(self.names[name] for name in self.returned))
        return once, [f"{results} = {call}" if returned else call]

    def _inputs(self, call: Call) -> Iterator[str]:
        dtypes = {name: type_.dtype for name, type_ in self.case.program.inputs.items()}
        dtypes |= {view.buffer: dtypes[name] for name, view in call.views().items()}
        for name, given in (*call.buffers.items(), *call.inputs.items()):
            if isinstance(given, View):
                offset = f", {given.offset}" if given.offset else ""
                made = f"{self.names[given.buffer]}.as_strided({given.shape}, {given.strides}{offset})"
            else:
                made = tensor_text(given, dtypes[name], self.notation)
            yield f"{self.names[name]} = {made}"

    def _every_check(self, expected: Expectation) -> list[str]:
        written = {
            name: expected.after[name] for name in self.case.program.inputs if name in expected.typing.memory.written
        }
        return [
            value_check(self.names[name], each, None, self.notation)
            for name, each in (expected.outputs | written).items()
        ]

    def _check(self, mismatch: Mismatch, expected: Expectation) -> str:
        assert mismatch.name
        tensor, address = self.names[mismatch.name], self.notation.address
        if mismatch.partner:
            shared, other = expected.typing.memory.shared(mismatch.name, mismatch.partner), self.names[mismatch.partner]
            complaint = f"{tensor} must {'' if shared else 'not '}share memory with {other}"
            return f'assert {address(tensor)} {"==" if shared else "!="} {address(other)}, "{complaint}"'
        if mismatch.kind == "alias":
            return f'assert {address(tensor)} == addresses, "{tensor} has moved"'
        assert mismatch.expected
        if not mismatch.got:  # a corrupted shape, too large to keep
            return shape_check(tensor, mismatch.expected)
        if mismatch.got.array.shape != mismatch.expected.shape:
            return f"{shape_check(tensor, mismatch.expected)}  # got {mismatch.got.array.shape}"
        if mismatch.got.dtype != mismatch.expected.dtype:
            right = self.notation.has_dtype(tensor, mismatch.expected.dtype)
            return f"assert {right}  # got {one_line(mismatch.got.dtype)}"
        return value_check(tensor, mismatch.expected, mismatch.got.array, self.notation)

    def _failing_call(self, call: list[str], expected: Expectation, mismatch: Mismatch) -> list[str]:
        # On a line of its own, which no traceback quotes.
        lines = [f"# {'raises ' if mismatch.kind == 'exception' else ''}{one_line(mismatch.message, 110)}", *call]
        checks = [line for line in self._every_check(expected) if len(line) < _LONGEST_CHECK]
        return lines + checks[:1]

    def _judged_call(self, call: list[str], expected: Expectation, mismatch: Mismatch | None) -> list[str]:
        if expected.raises or (mismatch and mismatch.failure):
            call = [*call, *self.notation.computed([self.names[name] for name in self.returned])]
        if expected.raises:
            refusal = 'raise AssertionError("the invalid program returned a result")'
            return ["try:", *_indented(call), "except Exception:", "    pass", "else:", f"    {refusal}"]
        if mismatch is None:
            return [*call, *self._every_check(expected)]
        if mismatch.failure:
            return self._failing_call(call, expected, mismatch)
        if self.guard and not mismatch.name:  # only the guard can see it
            return [*call, "assert not notes, notes"]
        moved = mismatch.kind == "alias" and not mismatch.partner
        before = [f"addresses = {self.notation.address(self.names[mismatch.name or ''])}"] if moved else []
        return [*before, *call, self._check(mismatch, expected)]

    def _calls(self, call: list[str]) -> Iterator[str]:
        for number, (given, expected) in enumerate(zip(self.case.calls, self.expected, strict=False)):
            judged = not self.mismatch or number == self.mismatch.call or expected.raises
            inputs = self._inputs(given if self.backend.has_views else given.contiguous())
            yield "\n".join([*inputs, *(self._judged_call(call, expected, self.mismatch) if judged else call)])

    def _shows_poison(self) -> bool:
        got, expected = (self.mismatch.got, self.mismatch.expected) if self.mismatch else (None, None)
        if not (got and expected and got.array.shape == expected.shape):
            return False
        return looks_unwritten(got.array[wrong_elements(expected, got.array)])

    def _own_code(self) -> Iterator[str]:
        setups, functions = self.run.own.setups, [each.by for each in self.replacements]
        yield from path_lines([*setups, *functions])
        bound = {each: bound_name(each, self.source, self.target) for each in setups}
        yield from dict.fromkeys([*(import_line(each, bound[each]) for each in setups), *self.parts.imports])
        yield from (f"{self._fresh('kept')} = {bound[each]}.{each.name}()" for each in setups)
        framework = framework_of(self.target.framework)
        if functions and framework.poison and (not self.notation.bare or self._shows_poison()):
            yield f"\n{framework.poison}"
        if functions and (settings := framework.settings_for(self.case)):
            yield settings

    def text(self) -> str:
        once, call = self._program()
        if self.mismatch and self.mismatch.kind == "hang":  # in any of the calls
            once.append(f"faulthandler.dump_traceback_later({self.run.timeout:g}, exit=True)")
        code = [self.guard.source(self.target) if self.guard else "", "\n".join(once), *self._calls(call)]
        variables = self.notation.environment(self.source.environment) | self.mode.script_environment()
        environment = environment_lines(self.run.flags, variables)
        blocks = opening(self.notation, self.mode, list(environment), list(self._own_code()), "\n".join(code))
        return "\n\n".join(filter(None, [*blocks, *code])) + "\n"


def script(
    case: Case,
    target: Target,
    mismatch: Mismatch | None = None,
    run: Circumstances | None = None,
    *,
    bare: bool = False,
) -> str:
    """It exits non-zero while `mismatch` is there, or without one, if any result is wrong.

    A `bare` one takes the framework's default settings and joins short lines, so it must be tried before it is trusted.
    """
    return _Script(case, target, mismatch, run or Circumstances(), bare).text()
