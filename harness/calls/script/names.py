"""An argument may have a name that its reproducer needs for something else, such as `seed` or `offset`."""

import re
from dataclasses import replace
from typing import Any, TypeVar

from harness.calls.script.calling import Calling
from oracles.function_case import NEW_TENSORS, case_of

Written = TypeVar("Written", bound=Calling)

_TAKEN = """
    contextlib ctypes faulthandler inspect mmap mock os random sys jax jnp ml_dtypes mx np tf torch list tuple len type
    seed result given got expected version compiled program tensors forward sources pull tape gradient incoming
    transposed permuted stepped strided padded offset pages far span fenced framed frames new_tensors
"""


def with_free_names(script: Written) -> Written:
    subject, given, wrong = script.subject, script.given, script.wrong
    modules = (code.imported.module.partition(".")[0] for code in (subject.function, subject.maker, subject.reference))
    # A result's path starts with `result`, so an argument of that name cannot be told from it.
    taken = {*_TAKEN.split(), *modules}.intersection(given["names"]) - {"result"}

    def free(path: str) -> str:
        def renamed(match: re.Match[str]) -> str:
            return f"{match[0]}_" if match[2] in taken and path != NEW_TENSORS else match[0]

        return re.sub(r"^(the memory around )?(\w+)", renamed, path)

    def keyed(table: dict[str, Any]) -> dict[str, Any]:
        return {free(path): value for path, value in table.items()}

    lists = {key: list(map(free, given[key])) for key in ("names", "tuples")}
    wanted = (free(wrong.wanted[0]), wrong.wanted[1]) if wrong.part == "shares" else wrong.wanted
    return replace(
        script,
        given=given | lists | {"tensors": keyed(given["tensors"]), "keywords": given["names"]},
        case=case_of(*(call.but(layouts=keyed(call.layouts)) for call in script.case.function_calls)),
        judged=replace(script.judged, wrong=replace(wrong, path=free(wrong.path), wanted=wanted)),
    )
