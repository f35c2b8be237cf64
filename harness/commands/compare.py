"""`tensorparity compare`."""

import sys
from dataclasses import replace
from typing import Annotated

import typer

from harness.builds import Build, parse_builds, python_of
from harness.commands import options
from harness.commands.campaign import CampaignOptions, plan_of, run_plan, takes_campaign_options
from harness.targets import select_targets
from oracles.errors import InputError
from reports.run import Builds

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
    plan, console = plan_of(given, selection.of_frameworks(olds)), options.console()
    # Of a framework's targets, the CPU's come first.
    targets = {target.framework: target for target in reversed(plan.selection.targets)}
    news = {framework: news.get(framework, _HERE) for framework in targets}
    old_pythons, new_pythons = (
        {framework: python_of(builds[framework], target, console.print) for framework, target in targets.items()}
        for builds in (olds, news)
    )
    named = {name: Builds(old=olds[name].name, new=news[name].name) for name in sorted(targets)}
    workers = replace(plan.workers, pythons=new_pythons, old_pythons=old_pythons)
    run_plan(replace(plan, workers=workers, builds=named, fail_on="new"), given)
