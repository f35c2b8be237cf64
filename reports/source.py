"""What became of a user's function when it was reduced as Python statements."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveInt

Mark = Literal["", "left", "calls"]  # "left": an operation of this line is. "calls": the line leads to such a one
SIGNS: dict[Mark, str] = {"": " ", "left": ">", "calls": "-"}
LEGEND = "A line that is left has the mark >, and one through which it is reached has -."


class Line(BaseModel):
    model_config = ConfigDict(extra="forbid")

    number: PositiveInt
    text: str
    mark: Mark = ""


class Excerpt(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: str
    lines: list[Line]

    def shown(self) -> Iterator[tuple[Mark, str]]:
        before = None
        for line in self.lines:
            if before and line.number > before + 1:
                yield "", "  ..."
            yield line.mark, f"{SIGNS[line.mark]} {line.number:>4}  {line.text}".rstrip()
            before = line.number


class Source(BaseModel):
    """It is text for people, and is never run."""

    model_config = ConfigDict(extra="forbid")

    why_not: str = ""  # repro.py imports the user's module after all
    operations: NonNegativeInt = 0
    operations_before: NonNegativeInt = 0
    calls: list[str] = []  # the framework's functions that matter in what is left
    excerpts: list[Excerpt] = []
    useless_cures: list[str] = []  # they cure what is left, and the whole function still fails with them
    likeness: str = ""  # what speaks for the finding's `nearest`

    @property
    def summary(self) -> str:
        if not self.operations:
            return f"The function was not reduced as source: {self.why_not}."
        left = f"Reduced to {self.operations:,} of its {self.operations_before:,} operations."
        return left + f" The reproducer calls the whole function, since {self.why_not}." * bool(self.why_not)

    def left(self) -> list[tuple[str, Line]]:
        return [(each.file, line) for each in self.excerpts for line in each.lines if line.mark == "left"]
