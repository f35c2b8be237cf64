"""One recorded call of a user's function."""

from __future__ import annotations

import builtins
import re
from typing import Any

from ..side import Side
from ..trees import leaves, mapped, opened
from .hooks import Hooks
from .ledger import Ledger
from .names import Names
from .rewriting import HOOKS


class Session:
    """A callable that does what the function does, and then has its `recorded` statements."""

    def __init__(self, function: Any, side: Side, framework: str, argument_names: list[str]) -> None:
        self.function, self.side, self.framework, self.argument_names = function, side, framework, argument_names
        self.recorded: dict[str, Any] = {}

    def __call__(self, *positional: Any, **named: Any) -> Any:
        names = Names(self.framework)
        ledger = Ledger(self.side, self.framework, names.root)
        hooks, paths = Hooks(ledger, names), {}

        def taken(path: str, leaf: Any) -> Any:
            if ledger.is_tensor(leaf):
                leaf = ledger.apart(leaf)
                paths[path] = ledger.add(leaf, "argument", re.findall(r"[^\W\d]\w*", path)[-1])
            return leaf

        given = [mapped(each, taken, name) for name, each in zip(self.argument_names, positional)]
        named = {name: mapped(each, taken, name) for name, each in named.items()}
        setattr(builtins, HOOKS, hooks)  # it stays, for any function that the call has defined and kept
        try:
            with self.side.uncompiled():
                returned = hooks.callee(self.function)(*given, **named)
        finally:
            hooks.recorder.is_paused = True
        found = opened(leaves(returned, "result"), ledger.is_tensor)
        results = {path: ledger.variables.get(id(leaf)) for path, leaf in found.items()}
        self.recorded = {
            "statements": ledger.statements,
            "values": ledger.values,
            "arguments": paths,
            "results": {path: variable for path, variable in results.items() if variable},
            "needs": hooks.needs,
            "gaps": hooks.recorder.gaps,
        }
        ledger.close()
        return returned
