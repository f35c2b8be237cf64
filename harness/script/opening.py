"""What comes before a script's program: imports, variables of the environment, settings and the user's own code."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from harness.backends.mode import Mode
from harness.backends.notation import Notation
from harness.backends.site import listed
from harness.worker.helpers import STANDARD_MODULES
from harness.worker.own_code import Imported

_STEERING = ("XLA_FLAGS", "TF_XLA_FLAGS")  # these change results, so the script must set them as the run did
_STANDARD_MODULES = sorted((*STANDARD_MODULES, "base64", "faulthandler", "os", "sys", "tempfile", "zlib"))


def _quoted(text: str) -> str:
    written = ascii(text)
    return written if '"' in written or "\\" in written else f'"{written[1:-1]}"'


def environment_lines(flags: Mapping[str, str], variables: Mapping[str, str]) -> Iterator[str]:
    """`flags` are those that the run had, and `variables` those that the case needs."""
    for name in _STEERING:
        if name in flags and name not in variables:
            yield f"os.environ.setdefault({_quoted(name)}, {_quoted(flags[name])})"
    if variables:
        pairs = (f"{name}={_quoted(value)}" for name, value in variables.items())
        yield f"os.environ.update({listed(pairs)})"


def path_lines(imported: Sequence[Imported]) -> Iterator[str]:
    for folder in dict.fromkeys(each.folder for each in imported if each.lies_in_its_folder()):
        yield f"sys.path.insert(0, {_quoted(os.path.relpath(folder, Path.cwd()))})"


def opening(notation: Notation, mode: Mode, environment: Sequence[str], own: Sequence[str], code: str) -> list[str]:
    """Blocks of lines, with only the imports that something uses."""
    imports, settings = notation.opening(code)
    mode_imports, mode_settings = mode.script_opening(notation.case, notation.bare)
    imports, settings = [*imports, *mode_imports], [*settings, *filter(None, mode_settings)]
    used = set(re.findall(r"(?<![\w.])(\w+)\.", "\n".join([*environment, *settings, *own, code])))
    standard = [f"import {name}" for name in _STANDARD_MODULES if name in used]
    standard += ["from unittest import mock"] * ("mock" in used)
    if "np" in used:
        imports.append("import numpy as np")
    imports.sort(key=lambda line: (line.startswith("from"), line))
    return ["\n".join(lines) for lines in (standard, environment, imports, [*settings, *own])]
