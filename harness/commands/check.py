"""`tensorparity check`."""

import contextlib
import secrets
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated

import typer

from harness.calls.subject import Named
from harness.calls.workers import eager_target
from harness.campaign.checking import CheckPlan, run_check
from harness.commands import options
from harness.commands.campaign import CampaignOptions, default_folder, takes_campaign_options
from harness.commands.progress import watching
from harness.given.builds import parse_builds, python_of
from harness.worker.own_code import parse_own
from reports.folder import check_run_folder
from reports.history import History
from reports.run import Builds, Run
from reports.terminal import closing_summary

_OF_DRAWN_PROGRAMS = (
    "family", "op", "replace", "jobs", "known", "cases", "no_shipped_known", "shard", "without", "scheduler",
    "no_cross_check",
)  # fmt: skip


def _compared(plan: CheckPlan, texts: Sequence[str]) -> CheckPlan:
    olds, pythons = parse_builds(texts, "--old"), plan.workers.pythons
    on_gpu = any(":gpu" in pattern for pattern in plan.patterns)
    old_pythons = {
        name: python_of(build, eager_target(name)._replace(device="gpu" if on_gpu else "cpu"), options.console().print)
        for name, build in olds.items()
    }
    new = {
        name: f"{name}={pythons[name]}" if pythons.get(name, sys.executable) != sys.executable else "this environment"
        for name in olds
    }
    builds = {name: Builds(old=build.name, new=new[name]) for name, build in olds.items()}
    return replace(plan, workers=replace(plan.workers, old_pythons=old_pythons), builds=builds)


def run_check_shown(plan: CheckPlan, history: History | None = None) -> Run:
    console = options.console()
    console.print(f"seed {plan.seed}, writing to {plan.out}", soft_wrap=True)
    with watching(console) as watch:
        run = run_check(plan, history, watch, partial(console.print, soft_wrap=True))
    console.print(closing_summary(run, plan.out), crop=False)
    return run


@partial(takes_campaign_options, but=_OF_DRAWN_PROGRAMS)
def check(
    given: CampaignOptions,
    function: Annotated[str, typer.Argument(metavar="FUNCTION", help="MODULE:NAME or FILE.py:NAME.")],
    inputs: Annotated[str, typer.Option(metavar="MAKER", help="A function that returns the arguments.")],
    reference: options.Reference = None,
    old: Annotated[
        list[str] | None, typer.Option(metavar="BUILD", help="Report only what this build got right.")
    ] = None,
) -> None:
    """Check your own kernel, port or model against its reference, or its compiled forms against its eager result.

    It takes a minute with --reference, and five without.
    """
    named: Named | None = options.parse_named(function, inputs, reference)
    assert named
    plan = CheckPlan(
        named,
        out=given.out or default_folder(),
        seed=secrets.randbelow(10**9) if given.seed is None else given.seed,
        patterns=given.target or (),
        dtypes=given.dtype or (),
        seconds=None if given.time is None else options.parse_duration(given.time, "--time"),
        calls=given.programs,
        workers=options.worker_options(given.python, given.timeout, parse_own((), given.setup or ())),
        fail_on=given.fail_on,
    )
    check_run_folder(plan.out)
    with History(given.history) if given.history else contextlib.nullcontext() as history:
        raise typer.Exit(run_check_shown(_compared(plan, old) if old else plan, history).exit_status())
