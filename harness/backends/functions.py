"""The frameworks' own functions that spellings call, each with the operations that call it most readily."""

import difflib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from pathlib import Path

from harness.backends.site import Code

TABLE = Path(__file__).with_name("functions.json")  # `python -m harness.function_table` writes it
_CALL = re.compile(r"(?:\b((?:torch|tf|jax|jnp|lax)(?:\.\w+)*))?\.((?:_foreach_|[A-Za-z])\w*?)_?\(")
# As users write a module, and as the emitted source does.
_MODULES = {"jax.numpy.": "jnp.", "jax.lax.": "lax.", "tensorflow.": "tf."}
_FRAMEWORKS = {"torch": "torch", "aten": "torch", "tf": "tf", "jax": "jax", "jnp": "jax", "lax": "jax"}


def calls_in(code: str | Code) -> set[str]:
    """A function by its dotted name and a method by its own, without the underscore that means in place.

    The operator `@` counts as the method `matmul`.
    """
    lines = [code] if isinstance(code, str) else [code.expression or "", *code.before, *code.outside]
    calls = {f"{module}.{name}" if module else name for line in lines for module, name in _CALL.findall(line)}
    return calls | {"matmul" for line in lines if " @ " in line}


@cache
def functions_of(framework: str) -> Mapping[str, Sequence[str]]:
    table: dict[str, dict[str, list[str]]] = json.loads(TABLE.read_text(encoding="utf-8"))
    return table.get(framework, {})


def named_functions(name: str, framework: str) -> set[str]:
    for written, emitted in _MODULES.items():
        name = emitted + name.removeprefix(written) if name.startswith(written) else name
    name, functions = name.removesuffix("_"), functions_of(framework)
    if "." in name and _FRAMEWORKS.get(name.partition(".")[0]) != framework:
        return set()
    end = name.rpartition(".")[2]
    # JAX's `dynamic_slice_in_dim` and its like only call the function of the shorter name.
    same_end = {function for function in functions if function.rpartition(".")[2] in (end, f"{end}_in_dim")}
    # `torch.flip` and `x.flip` are one function, where `lax.scatter` and `jnp.scatter` would be two.
    return {name} if name in functions and "." in name and framework != "torch" else same_end


def near(name: str, choices: Collection[str]) -> str:
    close = difflib.get_close_matches(name, sorted(choices), n=4)
    return f"; did you mean {', '.join(close)}?" if close else "; docs/support.md lists them"
