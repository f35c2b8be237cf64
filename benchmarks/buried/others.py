"""What a plain test, torch's minifier and `CompilerBisector` make of a buried bug."""

import contextlib
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.buried.bugs import Bug
from benchmarks.buried.checking import cpu_seconds

ROOT = Path(__file__).parents[2]
_TEST_SECONDS = 300.0


class Answer(NamedTuple):
    text: str
    seconds: float  # of CPU time


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _python(arguments: Sequence[str], folder: str, variables: Mapping[str, str], seconds: float) -> Answer:
    """The last line that it printed."""
    before = _children_seconds()
    usual = {"PYTHONPATH": str(ROOT), "TORCHINDUCTOR_COMPILE_THREADS": "1", "OMP_WAIT_POLICY": "PASSIVE"}
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env={**os.environ, **usual, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as process:
        root, lines = psutil.Process(process.pid), list[str]()
        while not lines:
            if cpu_seconds(root) > seconds:
                os.killpg(process.pid, signal.SIGKILL)
                return Answer("out of time", seconds)
            with contextlib.suppress(subprocess.TimeoutExpired):
                lines = process.communicate(timeout=1)[0].splitlines() or [""]
    return Answer("crashes" if process.returncode < 0 else lines[-1], _children_seconds() - before)


def _tool(name: str, bug: Bug, folder: str, seconds: float, **variables: str) -> Answer:
    arguments = ["-m", "benchmarks.buried.without_check", name, bug.name]
    return _python(arguments, folder, {**bug.environment, **variables}, seconds)


def tested(bug: Bug) -> Answer:
    with tempfile.TemporaryDirectory() as folder:
        return _tool("test", bug, folder, _TEST_SECONDS)


def bisected(bug: Bug, seconds: float) -> Answer:
    with tempfile.TemporaryDirectory() as folder:
        return _tool("bisector", bug, folder, seconds)


def minified(bug: Bug, seconds: float) -> Answer:
    """As its manual says: a run that writes a launcher, and then that launcher. Only `dynamo` serves the aot mode."""
    variables = {
        "TORCHDYNAMO_REPRO_AFTER": "dynamo" if bug.target.endswith("aot") else "aot",
        "TORCHDYNAMO_REPRO_LEVEL": "2" if bug.raises else "4",
    }
    with tempfile.TemporaryDirectory() as folder:
        first = _tool("minifier", bug, folder, seconds, **variables)
        launcher = next(Path(folder).rglob("minifier_launcher.py"), None)
        if not launcher:
            return first._replace(text=first.text if first.text in ("out of time", "crashes") else "saw no failure")
        second = _python([str(launcher)], folder, {}, seconds - first.seconds)
        text = "out of time" if second.text == "out of time" else "wrote no reproducer"
        if script := max(Path(folder).rglob("repro.py"), key=os.path.getmtime, default=None):
            source = script.read_text()
            operations = len(re.findall(r"^ {8}\w+ = ", source, re.MULTILINE))
            text = f"{operations} operations in {len(source.splitlines())} lines" + (
                ", when out of time" * (second.text == "out of time")
            )
        return Answer(text, first.seconds + second.seconds)
