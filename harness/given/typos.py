"""Names in a user's file that only a back end can check. Unnoticed, a wrong one would run or excuse something else."""

import difflib
from collections.abc import Collection, Iterator
from functools import cache

from harness.backends import backends
from harness.backends.targets import all_targets, known_flags, mode_of
from oracles.case import Case, Settings
from oracles.program import walk
from oracles.traits import CASE_TRAITS, trait_of_setting
from reports.known import KnownIssue


def _hint(word: str, choices: Collection[str]) -> str:
    close = difflib.get_close_matches(word, sorted(choices), n=3)
    return f"; did you mean {', '.join(close)}?" if close else ""


@cache
def _spellings(framework: str) -> set[str]:
    """Of every operation, since a reduction may leave a step with the spelling of the one that it replaced."""
    modes = (mode_of(target) for target in all_targets() if target.framework == framework)
    return {name for mode in modes for names in mode.spelling_names().values() for name in names}


def typos_in_case(case: Case) -> Iterator[str]:
    for flag in case.settings.flags:
        if flag not in known_flags():
            yield f"settings.{flag}: unknown field{_hint(flag, {*known_flags(), *Settings.model_fields})}"
    aliases = {alias: name for name, backend in backends().items() for alias in (name, backend.module)}
    for step, _ in walk(case.program.steps):
        for framework, name in step.spelling.items():
            place = f"step {step.out}: spelling"
            if framework not in backends():
                # A name that is like no other belongs to a back end that is not installed here.
                for close in difflib.get_close_matches(framework, aliases, n=1):
                    yield f"{place}: {framework!r} is no framework; did you mean {aliases[close]}?"
            elif name not in (names := _spellings(framework)):
                yield f"{place}: {framework} has no spelling {name!r}{_hint(name, names)}"


def typos_in_known(issue: KnownIssue) -> Iterator[str]:
    frameworks = {target.framework for target in all_targets() if issue.names(str(target))}
    # A finding has the cures of the mode in which it was reduced, which its entry need not name.
    modes = [target for target in all_targets() if target.framework in frameworks]
    switches = {name for target in modes for name in mode_of(target).switches(Settings())}
    for cure in issue.cures:
        if cure not in switches:
            yield f"cures: {cure!r} is no switch of {' or '.join(sorted(frameworks))}{_hint(cure, switches)}"
    traits = {*CASE_TRAITS, *map(trait_of_setting, known_flags())}
    for trait in (trait for match in issue.match for trait in match.traits if trait not in traits):
        yield f"traits: {trait!r} is not a trait of a case; choose from {', '.join(sorted(traits))}"
    names = set().union(*map(_spellings, frameworks))
    for word in (word for match in issue.match for step in match.steps for word in step.split()):
        if word.startswith("spelling=") and (name := word.removeprefix("spelling=")) not in names:
            yield f"steps: {' or '.join(sorted(frameworks))} has no spelling {name!r}{_hint(name, names)}"
