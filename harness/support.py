"""Write `docs/support.md` from the back ends' own tables: `python -m harness.support > docs/support.md`."""

from collections.abc import Iterator

from harness.backends import backends
from harness.backends.backend import Backend, Limit
from harness.backends.emit import COMMON_LIMITS
from harness.backends.functions import functions_of
from harness.backends.mode import Mode
from harness.backends.site import Target
from harness.backends.targets import known_flags
from oracles.ops import OPERATIONS
from oracles.traits import CASE_TRAITS, STEP_TRAITS, trait_of_setting
from reports.escaping import markdown_table

_HEAD = """\
# Spellings, limits and traits

`python -m harness.support` generates this page from the code.

## Spellings

A spelling is one way to write an operation in one framework. A case picks one with `"spelling": {"torch": "take"}`.
Where the named one does not apply, or none is named, the back end uses its default for those arguments.
"""
_FUNCTIONS = """
## Functions

`--op` takes the name of an operation above. It and `--replace` take a function or method that the spellings call:
"""
_LIMITS = """
## Limits

Each limit has a condition on the program. One that meets it is counted as unsupported on that target, under the
limit's name; one that is marked * only if the framework then says so too.
So is a program that uses a function that the installed release does not have (`other-release`).
"""
_TRAITS = """
## Traits

[Known issues](known-issues.md) match on these. A step also has its operation's name, and `fn=`, `combine=`,
`bounds=`, `padding=`, `mistake=`, `spelling=`, `index=` (`int32`, `narrow`) and `dtype=` (`bool`, `integer`, `half`,
`float64`, `complex`) where they apply. Min and max are both `minmax`.
float32 data, int64 indices and `inside` bounds have no trait.
"""


def _limit_row(owner: str, limit: Limit) -> list[str]:
    where = owner + " on GPU" * (limit.devices == ("gpu",))
    return [where, f"`{limit.name}`{' *' if limit.raised_as else ''}", limit.reason, limit.source or "-"]


def _modes(backend: Backend) -> dict[str, Mode]:
    return {name: backend.mode(Target(backend.name, "cpu", name)) for name in backend.modes}


def _names(backend: Backend, op: str) -> str:
    own = {name: mode.spellings.names.get(op) for name, mode in _modes(backend).items()}
    more = [f"in `{name}`, {', '.join(names)}" for name, names in own.items() if names]
    return "; ".join([", ".join(backend.spellings.names.get(op, ("-",))), *more])


def _limit_rows(backend: Backend) -> Iterator[list[str]]:
    yield from (_limit_row(backend.title, limit) for limit in backend.limits)
    modes = _modes(backend)
    for limit in dict.fromkeys(limit for mode in modes.values() for limit in mode.limits):
        having = ", ".join(f"`{name}`" for name, mode in modes.items() if limit in mode.limits)
        yield _limit_row(f"{backend.title} {having}", limit)


def support_page() -> str:
    every = backends().values()
    spellings = [[f"`{op}`", *(_names(backend, op) for backend in every)] for op in OPERATIONS]
    functions = [[backend.title, ", ".join(functions_of(backend.name))] for backend in every]
    limits = [_limit_row("any", limit) for limit in COMMON_LIMITS]
    limits += [row for backend in every for row in _limit_rows(backend)]
    of_a_case = CASE_TRAITS | {trait_of_setting(flag): f"`{flag}` is set: {it}" for flag, it in known_flags().items()}
    traits = [
        [f"`{name}`", owner, meaning]
        for owner, table in (("step", STEP_TRAITS), ("case", of_a_case))
        for name, meaning in table.items()
    ]
    return "\n".join([
        _HEAD, markdown_table(["operation", *(backend.title for backend in every)], spellings),
        _FUNCTIONS, markdown_table(["framework", "functions"], functions),
        _LIMITS, markdown_table(["framework", "limit", "reason", "source"], limits),
        _TRAITS, markdown_table(["trait", "of a", "meaning"], traits),
    ]) + "\n"  # fmt: skip


if __name__ == "__main__":
    print(support_page(), end="")
