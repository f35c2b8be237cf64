"""A case of `check`: how to call a user's maker, and how to hand what it makes to their function.

It names no code. The command line does that, every time.
"""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, StrictInt, field_validator

from oracles.case import Case
from oracles.case_file import case_content, case_text, parse_case
from oracles.ops.base import Frozen
from oracles.stored_file import parse_versioned

FUNCTION_CASE_FORMAT = 1

Layout = Literal[
    "transposed", "permuted", "stepped", "padded", "offset", "far", "shared", "framed", "fenced", "fenced_before"
]
# "": the arguments are as the maker gave them. "none": gradients are switched off. Otherwise a backward pass follows,
# and this is the layout of the gradients that it is given.
Gradient = Literal["", "none", "dense", "strided", "broadcast"]
CompilerOption = Literal["", "fullgraph", "dynamic"]  # it is set to True; "": the defaults
NEW_TENSORS = "new tensors"  # among a call's layouts, whatever the function allocates


class FunctionCall(Frozen):
    sizes: dict[str, StrictInt] = {}
    choices: dict[str, str] = {}  # as text, which is looked up among the maker's defaults
    seed: Annotated[NonNegativeInt, Field(lt=2**32)] = 0
    layouts: dict[str, Layout] = {}  # by the path of an argument, such as "cache['keys']"
    gradient: Gradient = ""
    option: CompilerOption = ""

    @property
    def differentiates(self) -> bool:
        return self.gradient not in ("", "none")

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


class FunctionCase(Frozen):
    """The calls go through one compiled function, and the last is judged."""

    format: int = FUNCTION_CASE_FORMAT
    function_calls: Annotated[tuple[FunctionCall, ...], Field(min_length=1, max_length=64)]

    @field_validator("function_calls")
    @classmethod
    def _with_one_option(cls, calls: tuple[FunctionCall, ...]) -> tuple[FunctionCall, ...]:
        return tuple(call.but(option=calls[-1].option) for call in calls)

    @property
    def last(self) -> FunctionCall:
        return self.function_calls[-1]

    @property
    def earlier(self) -> tuple[FunctionCall, ...]:
        return self.function_calls[:-1]

    @property
    def digest(self) -> str:
        return hashlib.blake2b(json.dumps(stored_content(self), sort_keys=True).encode(), digest_size=8).hexdigest()

    def but(self, **changes: Any) -> "FunctionCase":
        """With another last call."""
        return case_of(*self.earlier, self.last.but(**changes))


def case_of(*calls: FunctionCall) -> FunctionCase:
    return FunctionCase(function_calls=calls)


StoredCase = Case | FunctionCase


def stored_content(case: StoredCase) -> dict[str, Any]:
    if isinstance(case, Case):
        return case_content(case)
    return {"format": FUNCTION_CASE_FORMAT} | case.model_dump(mode="json", exclude_defaults=True)


def stored_text(case: StoredCase) -> str:
    return case_text(case) if isinstance(case, Case) else json.dumps(stored_content(case), indent=1) + "\n"


def parse_stored(content: object, path: Path) -> StoredCase:
    if isinstance(content, dict) and "function_calls" in content:
        return parse_versioned(FunctionCase, content, path, FUNCTION_CASE_FORMAT)
    return parse_case(content, path)
