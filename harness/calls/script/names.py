"""An argument may have a name that its reproducer needs for something else, such as `seed` or `offset`."""

import re
import symtable
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

from harness.calls.script.writer import Script, importable
from oracles.function_case import case_of


def with_free_names(script: Script) -> Script:
    """Which names are taken is read from the script itself, written with arguments that cannot be in the way."""
    # A result's path starts with `result`, so an argument of that name cannot be told from it.
    names = [name for name in script.given["names"] if name != "result"]
    apart = {name: f"{name}__argument" for name in names}
    table = symtable.symtable(_renamed(script, apart).text({}), "reproducer", "exec")
    taken, free = {*_taken(table, apart.values()), *importable()}, {}
    for name in sorted(taken.intersection(names)):
        free[name] = f"{name}_"
        while free[name] in (*taken, *names):
            free[name] += "_"
        taken.add(free[name])
    return _renamed(script, free)


def _taken(scope: symtable.SymbolTable, arguments: Collection[str]) -> Iterator[str]:
    """The globals and builtins that any function uses, and all names of a scope that has an argument."""
    has_an_argument = not set(arguments).isdisjoint(scope.get_identifiers())
    yield from (each.get_name() for each in scope.get_symbols() if has_an_argument or each.is_global())
    for inner in scope.get_children():
        yield from _taken(inner, arguments)


def _renamed(script: Script, names: Mapping[str, str]) -> Script:
    given, wrong = script.given, script.wrong

    def free(path: str) -> str:
        # A path that goes on with a space is made of words, as `new tensors` is.
        return re.sub(r"^(the memory around |)(\w+)(?=$|[.\[])", lambda at: at[1] + names.get(at[2], at[2]), path)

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
