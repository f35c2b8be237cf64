"""What holds for every option of every command: none is dropped for being given twice, and `~` is the home folder."""

import functools
import os
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from typer.core import TyperCommand

from oracles.errors import InputError

# The nox sessions give these a default and append the user's arguments, so the later one has to win.
_OVERRIDABLE = ("--time", "--history")


class OnceOnlyCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count == 1 or option.multiple or getattr(option, "is_flag", False):
                continue
            name = option.opts[0]
            if name not in _OVERRIDABLE:
                raise InputError(f"{name} is given {count} times, and takes one value")
            print(f"tensorparity: {name} is given {count} times; the last one is used", file=sys.stderr)
        return super().parse_args(ctx, args)


def _expanded(value: object) -> object:
    if isinstance(value, list):
        return list(map(_expanded, value))
    # Path.expanduser raises for a name such as `~draft`, which a shell leaves as it is.
    return Path(os.path.expanduser(value)) if isinstance(value, Path) else value  # noqa: PTH111


def expanding_home(command: Callable[..., None]) -> Callable[..., None]:
    """A shell leaves the `~` in `--history=~/h.sqlite`."""

    @functools.wraps(command)
    def expand(**given: object) -> None:
        command(**{name: _expanded(value) for name, value in given.items()})

    return expand
