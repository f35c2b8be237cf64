"""The frameworks' own functions that spellings call, each with the operations that call it most readily."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from harness.backends.site import Code

TABLE = Path(__file__).with_name("functions.json")  # `python -m harness.function_table` writes it
_CALL = re.compile(r"(?:\b((?:torch|tf|jax|jnp|lax)(?:\.\w+)*))?\.([A-Za-z]\w*?)_?\(")


def calls_in(code: str | Code) -> set[str]:
    """A function by its dotted name and a method by its own, without the underscore that means in place."""
    lines = [code] if isinstance(code, str) else [code.expression or "", *code.before, *code.outside]
    return {f"{module}.{name}" if module else name for line in lines for module, name in _CALL.findall(line)}


@cache
def functions_of(framework: str) -> Mapping[str, Sequence[str]]:
    table: dict[str, dict[str, list[str]]] = json.loads(TABLE.read_text(encoding="utf-8"))
    return table.get(framework, {})
