"""Judge a program that calls the user's function: only what that function is to blame for is a mismatch."""

import re
from collections.abc import Sequence
from dataclasses import replace

from harness.backends import backends
from harness.backends.backend import Limit, Switch, UnsupportedError
from harness.backends.emit import Source, emit, switched
from harness.backends.site import Target
from harness.judge import Verdict, is_worse, judge, run_calls
from harness.own.accuracy import with_wide_sums
from harness.own.rewrite import Rewritten, rewritten
from harness.worker.pool import WorkerPool
from oracles.ops.transform import Derivative
from oracles.program import walk
from oracles.reference import Expectation
from oracles.verdict import CallResult, Failure, Mismatch, mismatches

UNTRACEABLE = "untraceable"  # the name of a limit
NOT_CALLED = Limit("not-called", "the program does not call the function that is replaced", "")
_NOT_TO_BLAME = Limit("framework-bug", "the program fails with the framework's own function too", "")
_NO_DERIVATIVE = Limit("no-rule", "the function defines no derivative, and the one that it gets is wrong", "")
_REFUSED_ARGUMENTS = re.compile(r"TypeError: ([\w.<>]+)\(\) (got an unexpected keyword|takes .* positional|missing \d)")

_HAS_A_RULE = "it defines a derivative"
_RAISE_AT_A_RULE = """\
import sys


def watch(frame, event, argument):
    assert not frame.f_code.co_filename.endswith({file!r}), {mark!r}


def run(*inputs):
    sys.setprofile(watch)
    try:
        return program(*inputs)
    finally:
        sys.setprofile(None)
"""


def _words(failure: Failure) -> str:
    """Without the numbers, so that one reason is counted once."""
    return re.sub(r"(?<![\w.])-?\d+(, -?\d+)*", "N", failure.summary)[:120].rstrip(": ")


def _declined(failure: Failure | None, own: Rewritten) -> Limit | None:
    if failure is None:
        return None
    refused = _REFUSED_ARGUMENTS.match(failure.summary)
    # Deeper inside the function, the same words are a bug of its own.
    by_signature = refused and (not failure.origin or any(refused[1] == each.by.name for each in own.called))
    if by_signature or "builtins.NotImplementedError" in failure.classes:
        return Limit("declined", _words(failure), "")
    return None


def _run_eagerly(pool: WorkerPool, own: Rewritten, target: Target, switch: Switch | None = None) -> list[Failure]:
    eager = target._replace(mode="eager")
    try:
        source = rewritten(emit(own.source.case, backends()[target.framework], eager), eager, own.called).source
    except UnsupportedError:
        return []
    return [
        seen.failure for seen in run_calls(pool, switched(source, switch) if switch else source, eager) if seen.failure
    ]


def _lacks_a_rule(pool: WorkerPool, own: Rewritten, target: Target, found: Mismatch) -> Limit | None:
    """Most kernels cannot be mapped, differentiated or traced. Programs that do none of these meet their errors."""
    derived = any(isinstance(step, Derivative) for step, _ in walk(own.source.case.program.steps))
    if found.failure and found.kind == "exception":
        if own.transformed:
            return Limit("no-rule", f"under {'a derivative' if derived else 'vmap'}, {_words(found.failure)}", "")
        if target.compiled and all(_declined(each, own) for each in _run_eagerly(pool, own, target)):
            return Limit(UNTRACEABLE, f"when compiled, {_words(found.failure)}", "")
    elif own.transformed and derived and found.kind in ("value", "dtype", "shape"):
        file = backends()[target.framework].custom_derivative_file
        watching = Switch("", _RAISE_AT_A_RULE.format(file=file, mark=_HAS_A_RULE))
        if file and not any(_HAS_A_RULE in each.summary for each in _run_eagerly(pool, own, target, watching)):
            return _NO_DERIVATIVE
    return None


def _judged(own: Rewritten, expected: Sequence[Expectation], results: list[CallResult]) -> Verdict:
    """A function may decline one data set, and take the next."""
    declines = [_declined(seen.failure, own) for seen in results]
    taken = [number for number, decline in enumerate(declines) if not decline]
    if not taken:
        return Verdict(limit=declines[0], results=results)
    found = [each for number in taken for each in mismatches(expected[number], results[number], number)]
    if found and found[-1].failure:  # a lost worker cannot say which call it was in
        found[-1:] = Verdict.of_failure(replace(own.source, limits=()), results[: taken[-1] + 1]).mismatches
    return Verdict(found, None, [results[number] for number in taken])


def check_replaced(pool: WorkerPool, source: Source, target: Target, expected: Sequence[Expectation]) -> Verdict:
    source = replace(source, prelude=source.prelude + backends()[target.framework].poison)
    own = rewritten(source, target, pool.options.own.replacements_in(target.framework))
    if not own.called:
        return Verdict(limit=NOT_CALLED)
    expected = with_wide_sums(source.case, {host for each in own.called for host in each.hosts}, expected)
    verdict = _judged(own, expected, run_calls(pool, own.source, target))
    verdict.replaced = [each.function for each in own.called]
    if not verdict.mismatches:
        return verdict
    one_of_each = {found.kind: found for found in verdict.mismatches}
    excuses = {kind: limit for kind, found in one_of_each.items() if (limit := _lacks_a_rule(pool, own, target, found))}
    if not (left := [found for found in verdict.mismatches if found.kind not in excuses]):
        return Verdict(limit=next(iter(excuses.values())))
    theirs = judge(source, expected, run_calls(pool, source, target))
    verdict.mismatches = [found for found in left if is_worse(found, theirs) and not _hidden(found, theirs)]
    return verdict if verdict.mismatches else Verdict(limit=theirs.limit or _NOT_TO_BLAME)


def _hidden(found: Mismatch, theirs: Verdict) -> bool:
    """Where the framework's own function gave no result, nothing shows that the later steps are right."""
    return not found.failure and any(each.failure for each in theirs.mismatches)
