"""Options that several commands take, and their parsing."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from harness.calls.subject import Named
from harness.given.builds import parse_interpreters
from harness.worker.own_code import OwnCode, parse_callable
from harness.worker.pool import WorkerOptions
from oracles.errors import InputError
from reports.run import Shard

Targets = Annotated[
    list[str] | None,
    typer.Option("--target", metavar="GLOB", help="framework:device:mode, or a glob. Repeat it for several."),
]
Pythons = Annotated[
    list[str] | None,
    typer.Option("--python", metavar="FRAMEWORK=PATH", help="Test the build in another environment."),
]
Replaces = Annotated[
    list[str] | None,
    typer.Option("--replace", metavar="FUNCTION=MODULE:NAME", help="Test your own function in place of this one."),
]
Setups = Annotated[list[str] | None, typer.Option("--setup", metavar="MODULE:NAME", help="Call this in each worker.")]
Function = Annotated[
    str | None, typer.Option(metavar="FUNCTION", help="For a finding of check: as check was given it.")
]
Inputs = Annotated[str | None, typer.Option(metavar="MAKER", help="Likewise.")]
Reference = Annotated[str | None, typer.Option(metavar="FUNCTION", help="What the function of check must agree with.")]
OldReference = Annotated[
    str | None, typer.Option("--old", metavar="BUILD", help="Without --reference: expect this build's eager result.")
]
HistoryFile = Annotated[Path | None, typer.Option("--history", metavar="FILE", help="Remember findings between runs.")]
Timeout = Annotated[
    str | None,
    typer.Option(
        metavar="TIME",
        help="A case with no progress for this long is a hang. Default: 30s eager, 4m compiled.",
    ),
]

_DURATION = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([smh]?)")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """`fuzz | head` must still finish its run and write its reports."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def console() -> Console:
    """Text is never markup. A pipe gets lines wide enough for a path."""
    return _Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160)


def parse_duration(text: str, option: str) -> float:
    match = _DURATION.fullmatch(text.strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"{option} {text}: write a time above zero, such as 90s, 10m or 2h")
    return float(match[1]) * _UNITS[match[2]]


def parse_shard(text: str) -> Shard:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--shard {text}: write I/N, with I from 1 to N")
    return Shard(index=int(match[1]), count=int(match[2]))


def parse_named(function: str | None, inputs: str | None, reference: str | None) -> Named | None:
    if function is None and inputs is None and reference is None:
        return None
    if function is None or inputs is None:
        raise InputError("--function and --inputs go together")
    named = parse_callable(function, function), parse_callable(inputs, f"--inputs {inputs}")
    if reference is not None and parse_callable(reference, f"--reference {reference}") == named[0]:
        raise InputError(f"--reference {reference}: is the function itself. To check its compiled forms, leave it out")
    return Named(*named, None if reference is None else parse_callable(reference, f"--reference {reference}"))


def worker_options(pythons: list[str] | None, timeout: str | None = None, own: OwnCode | None = None) -> WorkerOptions:
    timeouts = WorkerOptions.timeouts if timeout is None else (parse_duration(timeout, "--timeout"),) * 2
    return WorkerOptions(parse_interpreters(pythons or ()), timeouts=timeouts, own=own or OwnCode())
