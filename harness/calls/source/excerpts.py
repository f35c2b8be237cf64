"""The lines of the user's own files that a reduced function came from."""

import linecache
import os
from collections.abc import Iterator

from harness.calls.source.program import Place, Program, walk
from reports.escaping import one_line
from reports.source import Excerpt, Line, Mark

_AROUND = 2  # lines that are shown on each side
_MOST_MARKS = 40


def _marks(program: Program) -> dict[Place, Mark]:
    statements = [each for each in walk(program.statements) if each.call]
    marks: dict[Place, Mark] = {place: "left" for each in statements for place in each.place[:1]}
    for place in (place for each in statements for place in each.place[1:]):
        marks.setdefault(place, "calls")
    return dict(list(marks.items())[:_MOST_MARKS])


def _shown(file: str) -> str:
    relative = os.path.relpath(file)
    return file.rpartition("-packages/")[2] if "-packages/" in file or relative.startswith("..") else relative


def excerpts(program: Program) -> Iterator[Excerpt]:
    marks = _marks(program)
    for file in dict.fromkeys(place.file for place in marks):
        linecache.checkcache(file)
        texts, shown = linecache.getlines(file), set[int]()
        for place in (place for place in marks if place.file == file):
            around = _AROUND * (marks[place] == "left")
            shown.update(range(max(1, place.line - around), min(len(texts), place.line + around) + 1))
        lines = [
            Line(number=number, text=texts[number - 1].rstrip()[:300], mark=marks.get(Place(file, number), ""))
            for number in sorted(shown)
        ]
        if lines:
            yield Excerpt(file=one_line(_shown(file)), lines=lines)
