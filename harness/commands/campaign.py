"""What `fuzz` and `compare` share: their options, and the running of a plan."""

import contextlib
import functools
import inspect
import secrets
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, NoReturn

import psutil
import typer

from harness.campaign.plan import Plan
from harness.campaign.session import run_campaign
from harness.check.selection import Selection, keeping_every_target, narrowed_to_replacements, requiring_builds
from harness.commands import options
from harness.commands.progress import watching
from harness.explore.focus import parse_focus
from harness.explore.methods import Method
from harness.given.case_folder import load_cases
from harness.given.known_files import load_known_files
from harness.jobs.dispatch import Jobs
from harness.jobs.local import LocalJobs
from harness.worker.own_code import parse_own
from harness.worker.pool import WorkerOptions
from oracles.errors import InputError
from oracles.ops.base import Family
from reports.folder import check_run_folder
from reports.history import History
from reports.run import FailOn, Run
from reports.terminal import closing_summary
from strategies.features import FAMILIES

_DEFAULT_SECONDS = 300.0
_BYTES_A_JOB = 3 * 2**30
_MOST_DEFAULT_JOBS = 8
_METHODS = {"screening": Method.SCREENING, "enumeration": Method.ENUMERATION}


@dataclass(frozen=True)
class CampaignOptions:
    time: Annotated[str | None, typer.Option(metavar="90s|10m|2h", help="How long to explore. Default: 5m.")] = None
    programs: Annotated[int | None, typer.Option(min=0, metavar="N", help="Stop each target at this many.")] = None
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="Default: a fresh one, printed.")] = None
    target: options.Targets = None
    family: Annotated[list[str] | None, typer.Option(metavar="|".join(FAMILIES), help="Repeat it for several.")] = None
    op: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only programs that use this function.")] = None
    dtype: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only programs of this dtype.")] = None
    replace: options.Replaces = None
    setup: options.Setups = None
    jobs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: by cores and memory, up to 8.")] = None
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: a new folder in runs/.")] = None
    known: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Your own known issues. May repeat.")] = None
    history: options.HistoryFile = None
    python: options.Pythons = None
    cases: Annotated[list[Path] | None, typer.Option(metavar="DIR", help="Replay these first. May repeat.")] = None
    no_shipped_known: Annotated[bool, typer.Option("--no-shipped-known", help="Ignore the shipped known issues.")] = (
        False
    )
    fail_on: Annotated[FailOn, typer.Option(help="`open` also fails on ongoing findings.")] = "new"
    shard: Annotated[str | None, typer.Option(metavar="I/N", help="Take part I of N of the seed's stream.")] = None
    without: Annotated[
        list[str] | None, typer.Option(metavar="|".join(_METHODS), help="Leave out a method of the search.")
    ] = None
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on a Dask cluster.")] = None
    timeout: options.Timeout = None
    no_cross_check: Annotated[
        bool, typer.Option("--no-cross-check", help="Run findings on the selected targets only.")
    ] = False


def takes_campaign_options(command: Callable[..., None], but: Collection[str] = ()) -> Callable[..., None]:
    """Show typer the options one by one, in place of the command's first parameter."""
    shared = {name: each for name, each in inspect.signature(CampaignOptions).parameters.items() if name not in but}
    parameters = [*list(inspect.signature(command).parameters.values())[1:], *shared.values()]

    @functools.wraps(command)
    def spread(**given: Any) -> None:
        command(CampaignOptions(**{name: given.pop(name) for name in shared}), **given)

    vars(spread)["__signature__"] = inspect.Signature(parameters)
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return spread


def _families(names: list[str] | None) -> tuple[Family, ...]:
    for name in set(names or ()).difference(FAMILIES):
        raise InputError(f"--family {name}: choose from {', '.join(FAMILIES)}")
    return tuple(family for family in FAMILIES if not names or family in names)


def _methods(names: list[str]) -> Method:
    methods = Method.NONE
    for name in names:
        if name in ("mutation", "weighting"):
            raise InputError(f"--without {name}: the search no longer has this method; leave the option out")
        if name not in _METHODS:
            raise InputError(f"--without {name}: choose from {', '.join(_METHODS)}")
        methods |= _METHODS[name]
    return methods


def _jobs(jobs: int | None, scheduler: str | None, workers: WorkerOptions) -> Jobs:
    if scheduler is None:
        cores = len(psutil.Process().cpu_affinity()) if psutil.LINUX else psutil.cpu_count() or 1
        fitting = min(cores, psutil.virtual_memory().total // _BYTES_A_JOB, _MOST_DEFAULT_JOBS)
        return LocalJobs(jobs or max(1, fitting), workers)
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask; pip install 'tensorparity[dask]'")
    from harness.jobs.cluster import DaskJobs

    return DaskJobs(scheduler, workers)


def default_folder() -> Path:
    return Path("runs") / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def plan_of(given: CampaignOptions, selection: Selection) -> Plan:
    default_seconds = _DEFAULT_SECONDS if given.programs is None else None
    own = parse_own(given.replace or (), given.setup or ())
    selection = narrowed_to_replacements(selection, own)
    focus = parse_focus(given.op or (), given.dtype or (), {target.framework for target in selection.targets}, own)
    selection = keeping_every_target(given.target or (), selection.of_frameworks(focus) if focus else selection)
    workers = options.worker_options(given.python, given.timeout, own)
    # With --replace, a bug of the user's function must not pass for a shipped one. Running the framework's own
    # function is what sets the framework's bugs aside.
    known = load_known_files(given.known or (), shipped=not (given.no_shipped_known or own.replacements))
    plan = Plan(
        out=given.out or default_folder(),
        seed=secrets.randbelow(10**9) if given.seed is None else given.seed,
        selection=requiring_builds(selection, workers.pythons),
        families=_families(given.family),
        focus=focus,
        seconds=default_seconds if given.time is None else options.parse_duration(given.time, "--time"),
        programs=given.programs,
        cross_check=not (given.no_cross_check or own.replacements),
        shard=None if given.shard is None else options.parse_shard(given.shard),
        workers=workers,
        known=known,
        fail_on=given.fail_on,
        cases=load_cases(*given.cases or ()),
        without=_methods(given.without or []),
    )
    check_run_folder(plan.out)
    return plan


def run_shown(plan: Plan, given: CampaignOptions) -> Run:
    console = options.console()
    with History(given.history) if given.history else contextlib.nullcontext() as history:
        console.print(f"seed {plan.seed}, writing to {plan.out}", soft_wrap=True)
        with watching(console) as watch:
            run = run_campaign(plan, _jobs(given.jobs, given.scheduler, plan.workers), history, watch)
    console.print(closing_summary(run, plan.out), crop=False)
    return run


def run_plan(plan: Plan, given: CampaignOptions) -> NoReturn:
    raise typer.Exit(run_shown(plan, given).exit_status())
