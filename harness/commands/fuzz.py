"""`tensorparity fuzz`."""

import contextlib
import secrets
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import psutil
import typer

from harness.campaign.jobs.dispatch import Jobs
from harness.campaign.jobs.local import LocalJobs
from harness.campaign.plan import Plan
from harness.campaign.session import run_campaign
from harness.case_folder import load_cases
from harness.commands import options
from harness.commands.progress import watching
from harness.targets import select_targets, target_names
from harness.worker.pool import WorkerOptions
from oracles.errors import InputError
from oracles.ops.base import Family
from reports.folder import check_run_folder
from reports.history import History
from reports.known import SHIPPED, load_with_cases
from reports.run import FailOn
from reports.terminal import closing_summary
from strategies.features import FAMILIES

_DEFAULT_SECONDS = 300.0
_BYTES_A_JOB = 3 * 2**30
_MOST_DEFAULT_JOBS = 8


def _families(names: list[str] | None) -> tuple[Family, ...]:
    for name in set(names or ()).difference(FAMILIES):
        raise InputError(f"--family {name}: choose from {', '.join(FAMILIES)}")
    return tuple(family for family in FAMILIES if not names or family in names)


def _jobs(jobs: int | None, scheduler: str | None, workers: WorkerOptions) -> Jobs:
    if scheduler is None:
        cores = len(psutil.Process().cpu_affinity()) if psutil.LINUX else psutil.cpu_count() or 1
        fitting = min(cores, psutil.virtual_memory().total // _BYTES_A_JOB, _MOST_DEFAULT_JOBS)
        return LocalJobs(jobs or max(1, fitting), workers)
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask; pip install 'tensorparity[dask]'")
    from harness.campaign.jobs.cluster import DaskJobs

    return DaskJobs(scheduler, workers)


def fuzz(
    time: Annotated[str | None, typer.Option(metavar="90s|10m|2h", help="How long to explore. Default: 5m.")] = None,
    programs: Annotated[int | None, typer.Option(min=0, metavar="N", help="Stop each target at this many.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="Default: a fresh one, printed.")] = None,
    target: options.Targets = None,
    family: Annotated[list[str] | None, typer.Option(metavar="|".join(FAMILIES), help="Repeat it for several.")] = None,
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: by cores and memory, up to 8.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: a new folder in runs/.")] = None,
    known: Annotated[Path | None, typer.Option(metavar="FILE", help="Known issues of your own.")] = None,
    history: options.HistoryFile = None,
    python: options.Pythons = None,
    cases: Annotated[Path | None, typer.Option(metavar="DIR", help="Replay these cases first.")] = None,
    no_shipped_known: Annotated[
        bool, typer.Option("--no-shipped-known", help="Ignore the shipped known issues.")
    ] = False,
    fail_on: Annotated[FailOn, typer.Option(help="`open` also fails on ongoing findings.")] = "new",
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Take part I of N of the seed's stream.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask cluster.")] = None,
    timeout: options.Timeout = None,
    no_cross_check: Annotated[
        bool, typer.Option("--no-cross-check", help="Run findings on the selected targets only.")
    ] = False,
) -> None:
    """Run a campaign, and write its findings and reports."""
    own_known = load_with_cases(known, target_names()) if known else []
    default_seconds = _DEFAULT_SECONDS if programs is None else None
    plan = Plan(
        out=out or Path("runs") / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}",
        seed=secrets.randbelow(10**9) if seed is None else seed,
        selection=select_targets(target or ()),
        families=_families(family),
        seconds=default_seconds if time is None else options.parse_duration(time, "--time"),
        programs=programs,
        cross_check=not no_cross_check,
        shard=None if shard is None else options.parse_shard(shard),
        workers=options.worker_options(python, timeout),
        known=own_known + ([] if no_shipped_known else load_with_cases(SHIPPED, target_names())),
        fail_on=fail_on,
        cases=load_cases(cases) if cases else {},
    )
    check_run_folder(plan.out)
    console = options.console()
    with History(history) if history else contextlib.nullcontext() as remembered:
        console.print(f"seed {plan.seed}, writing to {plan.out}", soft_wrap=True)
        with watching(console) as watch:
            run = run_campaign(plan, _jobs(jobs, scheduler, plan.workers), remembered, watch)
    console.print(closing_summary(run, plan.out))
    raise typer.Exit(run.exit_status(fail_on))
