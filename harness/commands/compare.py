"""`tensorparity compare`."""

import sys
from typing import Annotated

import typer

from harness.check.selection import select_targets
from harness.commands import options
from harness.commands.campaign import CampaignOptions, plan_of, run_plan, takes_campaign_options
from harness.given.builds import Build, compared, parse_builds
from oracles.errors import InputError

_HERE = Build("this environment", sys.executable)


@takes_campaign_options
def compare(
    given: CampaignOptions,
    old: Annotated[list[str], typer.Option(metavar="BUILD", help="FRAMEWORK=PATH or PACKAGE==VERSION. May repeat.")],
    new: Annotated[list[str] | None, typer.Option(metavar="BUILD", help="Default: this environment.")] = None,
) -> None:
    """Find what a new build gets wrong that an old one got right."""
    olds, news = parse_builds(old, "--old"), parse_builds([*(new or ()), *(given.python or ())], "--new")
    for framework in news.keys() - olds.keys():
        raise InputError(f"--new {news[framework].name}: name the build of {framework} to compare it with, in --old")
    selection = select_targets(given.target or ())
    for pattern, group in selection.groups.items():
        if olds.keys().isdisjoint(target.framework for target in group):
            raise InputError(f"--target {pattern}: --old names no build of {group[0].framework}")
    plan = plan_of(given, selection.of_frameworks(olds))
    for framework in olds.keys() - {target.framework for target in plan.selection.targets}:
        raise InputError(f"--old {olds[framework].name}: --target, --op or --replace leaves no target of {framework}")
    run_plan(compared(plan, olds, dict.fromkeys(olds, _HERE) | news, options.console().print), given)
