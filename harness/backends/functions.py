"""The frameworks' own functions that spellings call, each with the operations that call it most readily."""

import contextlib
import difflib
import hashlib
import inspect
import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from random import Random

from harness.backends import BUILT_IN, backends
from harness.backends.backend import UnsupportedError
from harness.backends.emit import emit
from harness.backends.mode import Mode
from harness.backends.site import Code, Option, Options, Site, Target
from oracles.case import Case
from oracles.errors import InputError
from oracles.ops import OPERATIONS
from oracles.stored_file import read_json, write_text
from strategies.choices import Choices
from strategies.mixing import choose_features
from strategies.programs import new_draft

Table = dict[str, list[str]]  # operations, by function

TABLE = Path(__file__).with_name("functions.json")  # `python -m harness.function_table` writes it
_LEAST_SHARE = 0.1  # of the rate at which the readiest operation calls a function
_PROGRAMS_FOR_A_PLUGIN = 1500


@cache
def _call_pattern(framework: str) -> re.Pattern[str]:
    modules = "|".join(backends()[framework].imports)
    return re.compile(rf"(?:\b((?:{modules})(?:\.\w+)*))?\.((?:_foreach_|[A-Za-z])\w*?)_?\(")


def calls_in(code: str | Code, framework: str) -> set[str]:
    """A function by its dotted name and a method by its own, without the underscore that means in place.

    The operator `@` counts as the method `matmul`. Of a custom operator only the decorator counts, since no compiler
    sees what it calls.
    """
    expression, before, outside = Code(code) if isinstance(code, str) else code
    lines = [expression or "", *before, *(each.partition("\ndef ")[0] for each in outside)]
    found = (call for line in lines for call in _call_pattern(framework).findall(line))
    calls = {f"{module}.{name}" if module else name for module, name in found}
    return calls | {"matmul" for line in lines if " @ " in line}


def measured_table(modes: Sequence[Mode], cases: Iterable[Case]) -> Table:
    """What the spellings call, when the cases go to one framework's `modes` in turn."""
    steps: Counter[str] = Counter()
    callers: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def note(site: Site, default: Option, others: Options) -> Option:
        steps[site.op.op] += 1
        for function in set().union(*(calls_in(code, site.target.framework) for _, code in (default, *others))):
            callers[function][site.op.op] += 1
        return default

    for number, case in enumerate(cases):
        mode = modes[number % len(modes)]
        with contextlib.suppress(UnsupportedError):
            emit(case, mode.backend, mode.target, note)
    table = {}
    for function, counts in sorted(callers.items()):
        rates = {op: count / steps[op] for op, count in counts.items()}
        table[function] = sorted(op for op in rates if rates[op] >= _LEAST_SHARE * max(rates.values()))
    return table


def sample_cases(count: int) -> Iterator[Case]:
    for seed in range(count):
        choose = Choices(Random(seed).randrange)
        features = choose_features(choose)
        if not features.misuse and features.max_elements <= 10_000 and (draft := new_draft(choose, features)):
            yield draft.with_zeros()


def _plugin_table(modes: Sequence[Mode]) -> Table:
    """Measuring takes seconds, so it is done once for each state of the files that have the spellers."""
    spellers = [speller for mode in modes for speller in map(mode.speller, OPERATIONS) if speller]
    files = sorted({inspect.getfile(each) for each in spellers} | {inspect.getfile(type(modes[0].backend))})
    templates = str([each.__doc__ for each in spellers]).encode()  # those of `always` are not in the speller's file
    digest = hashlib.sha256(b"".join(Path(file).read_bytes() for file in files) + templates).hexdigest()[:16]
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tensorparity", "functions")
    path = folder / f"{modes[0].backend.name}-{digest}.json"
    with contextlib.suppress(InputError):
        if isinstance(stored := read_json(path), dict):
            return stored
    table = measured_table(modes, sample_cases(_PROGRAMS_FOR_A_PLUGIN))
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        write_text(path, json.dumps(table))
    return table


@cache
def functions_of(framework: str) -> Mapping[str, Sequence[str]]:
    backend, shipped = backends()[framework], json.loads(TABLE.read_text(encoding="utf-8")).get(framework, {})
    built_in = {name for kind in BUILT_IN if kind.name == framework for name in kind.modes}
    modes = (backend.mode(Target(framework, backend.devices[0], name)) for name in backend.modes)
    added = [mode for mode in modes if not built_in or (mode.target.mode not in built_in and mode.spellings.spellers)]
    return (_plugin_table(added) if added else {}) | dict(shipped)


def named_functions(name: str, framework: str) -> set[str]:
    imports, functions = backends()[framework].imports, functions_of(framework)
    # From a module as users write it, `jax.numpy`, to its name in the emitted source, `jnp`.
    prefixes = [(module, alias) for alias, module in imports.items() if name.startswith(f"{module}.")]
    module, alias = max(prefixes, default=("", ""))
    name = (alias + name.removeprefix(module)).removesuffix("_")
    root = name.partition(".")[0]
    if "." in name and root not in imports and (framework, root) != ("torch", "aten"):
        return set()
    end = name.rpartition(".")[2]
    # JAX's `dynamic_slice_in_dim` and its like only call the function of the shorter name.
    same_end = {function for function in functions if function.rpartition(".")[2] in (end, f"{end}_in_dim")}
    # `torch.flip` and `x.flip` are one function, where `lax.scatter` and `jnp.scatter` would be two.
    return {name} if name in functions and "." in name and framework != "torch" else same_end


def near(name: str, choices: Collection[str]) -> str:
    close = difflib.get_close_matches(name, sorted(choices), n=4)
    return f"; did you mean {', '.join(close)}?" if close else "; docs/support.md lists them"
