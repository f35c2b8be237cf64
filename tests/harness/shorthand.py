"""Short ways to make cases and to run the command, for the harness tests."""

import json
import os
import subprocess
import sys
from pathlib import Path
from random import Random

from harness.backends import backends
from harness.backends.emit import emit
from harness.backends.targets import all_targets, mode_of, parse_target
from harness.explore.packs import Spelled
from oracles.case_file import parse_case
from oracles.errors import InvalidCaseError
from oracles.reference import expectations
from strategies.choices import Choices
from strategies.mixing import choose_features, without
from strategies.programs import new_draft

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "harness" / "examples"
REAL_BUGS = ROOT / "benchmarks" / "real_bugs" / "current"
CPU_TARGETS = [
    target
    for target in all_targets()
    if target.device == "cpu" and mode_of(target).default and not mode_of(target).optional
]
TORCH = parse_target("torch:cpu:eager")
COMMAND = [sys.executable, "-c", "from harness.cli import main; main()"]


def case_of(inputs, steps, outputs, *calls, **settings):
    program = {"inputs": inputs, "steps": steps, "outputs": outputs}
    calls = [call if "views" in call or "inputs" in call else {"inputs": call} for call in calls]
    return parse_case({"format": 1, "program": program, "calls": calls, "settings": settings}, Path("test"))


def step(op, out, *args, **attributes):
    return {"op": op, "out": out, "args": args, **attributes}


def member(case, target):
    return Spelled(emit(case, backends()[target.framework], target), expectations(case), 0, set(), [])


def seeded_cases(count, data_sets=1, left_out=()):
    """Generated cases that depend on no Hypothesis release."""
    for seed in range(count):
        choose = Choices(Random(seed).randrange)
        features = without(choose_features(choose), left_out)
        if features.max_elements > 10_000:
            continue
        draft = new_draft(choose, features)
        try:
            expanded = draft and draft.expand(data_sets)
        except InvalidCaseError:
            continue
        if expanded:
            yield expanded[0]


def tensorparity(*arguments, cwd=None, **environment):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=os.environ | environment, check=False)


def read_run(folder):
    return json.loads((folder / "run.json").read_text())


def run_script(text, folder, **environment):
    (folder / "repro.py").write_text(text)
    command = [sys.executable, str(folder / "repro.py")]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, check=False)


def faulty_torch(folder, patch):
    return faulty("torch", folder, patch)


def faulty(module, folder, patch):
    """A PYTHONPATH under which `patch` runs in any process that imports the module."""
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(
        "import builtins, sys\n"
        "real_import = builtins.__import__\n"
        "def hooked(name, *rest, **named):\n"
        f"    first = name == '{module}' and '{module}' not in sys.modules\n"
        "    module = real_import(name, *rest, **named)\n"
        "    if first:\n"
        "        builtins.__import__ = real_import\n"
        f"        exec({patch!r}, {{'{module}': module}})\n"
        "    return module\n"
        "builtins.__import__ = hooked\n"
    )
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}
