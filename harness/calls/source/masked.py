"""One bug hides the next. With its lines cut out of the function, what is left can be checked."""

import linecache
from collections.abc import Collection

from harness.calls.source.program import Program, Statement, walk
from reports.source import Source


def line_of(statement: Statement) -> str:
    """Its text, which outlasts an edit elsewhere in the file."""
    return "".join(linecache.getline(*place) for place in statement.place[:1]).strip()


def without_known(program: Program, known: Collection[Source], lines: Collection[str]) -> Program:
    """An operation that fails all by itself is cut wherever it is. `lines` are further ones to cut."""
    lines = {*lines, *(line.text.strip() for source in known for _, line in source.left())}
    calls = {call for source in known if source.operations == 1 for call in source.calls}
    cut = {each.number for each in program.statements if each.call in calls or line_of(each) in lines}
    # An inner function goes with the statements that use it.
    inner = {each.target for each in program.statements if any(line_of(s) in lines for s in walk(each.body or ()))}
    for statement in program.statements:
        if inner.intersection(statement.reads):
            cut.add(statement.number)
            inner.update(name for name in statement.defines if not program.values[name].dtype)
    return program.without(cut)
