"""`--replace` and `--setup`. Only these name code to import; no stored file does."""

import keyword
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from harness.backends import backends
from harness.backends.functions import functions_of, named_functions, near
from oracles.errors import InputError
from reports.finding import OwnNames

# These methods take other arguments than the functions of the same name.
_UNLIKE_THEIR_FUNCTIONS = frozenset(("where", "flip", "permute", "reshape", "transpose"))


class Imported(NamedTuple):
    module: str
    name: str
    folder: str = ""  # where to look first

    def __str__(self) -> str:
        return f"{self.module}:{self.name}"

    @property
    def typed(self) -> str:
        """As an option names it from the working folder."""
        file = Path(self.folder, *self.module.split(".")).with_suffix(".py")
        return (
            f"{os.path.relpath(file)}:{self.name}" if Path(self.folder) != Path.cwd() and file.exists() else str(self)
        )

    def lies_in_its_folder(self) -> bool:
        root = Path(self.folder, self.module.partition(".")[0])
        return root.is_dir() or any(root.parent.glob(f"{root.name}.*"))


class Replacement(NamedTuple):
    function: str  # as the user named it
    framework: str
    calls: frozenset[str]  # as the table of functions has them
    by: Imported

    @property
    def in_place(self) -> bool:
        return self.function.endswith("_")

    @property
    def hosts(self) -> frozenset[str]:
        """The operations that can be spelled with it."""
        return frozenset(host for call in self.calls for host in functions_of(self.framework)[call])


@dataclass(frozen=True)
class OwnCode:
    replacements: tuple[Replacement, ...] = ()
    setups: tuple[Imported, ...] = ()

    @property
    def folder(self) -> str | None:
        """From which a reproducer is run."""
        return next((each.folder for each in (*self.setups, *(each.by for each in self.replacements))), None)

    def replacements_in(self, framework: str) -> list[Replacement]:
        return [each for each in self.replacements if each.framework == framework]

    def names(self) -> OwnNames:
        replaced = {each.function: str(each.by) for each in self.replacements}
        return OwnNames(replace=replaced, setup=list(map(str, self.setups)))


def parse_imported(text: str, option: str) -> Imported:
    module, _, name = (part.strip() for part in text.partition(":"))
    if module.endswith(".py") or "/" in module:
        dotted = module.removesuffix(".py").removeprefix("./").replace("/", ".")
        raise InputError(f"{option}: name a module and not a file, such as {dotted}:{name or 'NAME'}")
    if not all(word.isidentifier() and not keyword.iskeyword(word) for word in f"{module}.{name}".split(".")):
        raise InputError(f"{option}: write MODULE:NAME, such as mykernels:index_add")
    return Imported(module, name, str(Path.cwd()))


def parse_callable(text: str, option: str) -> Imported:
    """`MODULE:NAME`, or `FILE.py:NAME`. A file is imported as a module of its folder, or of its packages' folder."""
    place, _, name = (part.strip() for part in text.rpartition(":"))
    if not place.endswith(".py") and "/" not in place:
        return parse_imported(text, option)
    file = Path(place).expanduser().absolute()
    if not file.is_file() or file.suffix != ".py":
        raise InputError(f"{option}: {place} is no Python file")
    folder, parts = file.parent, [file.stem] * (file.stem != "__init__")
    while (folder / "__init__.py").exists():
        folder, parts = folder.parent, [folder.name, *parts]
    if not all(word.isidentifier() and not keyword.iskeyword(word) for word in parts):
        raise InputError(
            f"{option}: Python cannot import {'.'.join(parts)}; use only letters, digits and _ in its name"
        )
    return parse_imported(f"{'.'.join(parts)}:{name}", option)._replace(folder=str(folder))


def _replaceable_calls(function: str, framework: str) -> frozenset[str]:
    end = function.removesuffix("_").rpartition(".")[2]
    calls = {call for call in named_functions(function, framework) if call.rpartition(".")[2] == end}
    if function.endswith("_"):  # only a method writes in place
        return frozenset(calls & {end} if backends()[framework].has_views else ())
    if end == "matmul" and calls:  # every framework has it as `@` too
        return frozenset({*calls, end})
    like_its_function = backends()[framework].has_methods and end not in _UNLIKE_THEIR_FUNCTIONS
    return frozenset(calls if like_its_function or ".Tensor." in function else calls - {end})


def replacement(function: str, by: Imported) -> Replacement:
    having = {framework: calls for framework in backends() if (calls := _replaceable_calls(function, framework))}
    having = {name: calls for name, calls in having.items() if not backends()[name].optional} or having
    if len(having) > 1:
        raise InputError(f"--replace {function}: {' and '.join(having)} each have one; put its module before the name")
    if not having:
        every = {call if "." in call else f"{name}.{call}" for name in backends() for call in functions_of(name)}
        choices = {call for call in every if any(_replaceable_calls(call, name) for name in backends())}
        raise InputError(f"--replace {function}: no program calls a function of this name{near(function, choices)}")
    ((framework, calls),) = having.items()
    return Replacement(function, framework, calls, by)


def parse_own(replaces: Sequence[str], setups: Sequence[str]) -> OwnCode:
    chosen: dict[tuple[frozenset[str], str, bool], Replacement] = {}
    for text in replaces:
        function, equals, by = (part.strip() for part in text.partition("="))
        if not equals:
            raise InputError(f"--replace {text}: write FUNCTION=MODULE:NAME, such as torch.index_add=mykernels:add")
        each = replacement(function, parse_imported(by, f"--replace {text}"))
        earlier = chosen.setdefault((each.calls, each.framework, each.in_place), each)
        if earlier.by != each.by:
            raise InputError(f"--replace {text}: {earlier.by} already replaces {earlier.function}")
    return OwnCode(tuple(chosen.values()), tuple(parse_imported(text, f"--setup {text}") for text in setups))
