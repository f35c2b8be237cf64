"""`tensorparity nightly`."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from harness.backends import backends
from harness.bisect.index import UvError
from harness.campaign.plan import Plan
from harness.check.selection import Selection, requiring_builds, select_targets
from harness.commands import options
from harness.commands.campaign import CampaignOptions, plan_of, run_shown, takes_campaign_options
from harness.given.builds import Build, parse_builds, python_of, with_release
from harness.jobs.dispatch import JobsLostError
from harness.nightly import rules
from harness.nightly.gate import GateRun
from harness.nightly.identity import identified
from harness.nightly.rules import Part
from harness.nightly.state import Gate, StateFolder
from harness.nightly.summary import colour, night_summary
from harness.worker.pool import UnavailableError
from oracles.errors import InputError
from oracles.stored_file import write_text
from reports.escaping import one_line
from reports.folder import check_run_folder
from reports.history import History
from reports.reading import counted
from reports.run import Run

# Options of `fuzz` that `nightly` does not take. Most narrow the search, after which a build could not be called good.
_NOT_FOR_A_NIGHT = ("family", "op", "dtype", "replace", "setup", "python", "history", "fail_on")
# One part's trouble must not cost the others their night.
_TROUBLE = (InputError, OSError, UnavailableError, JobsLostError, UvError)


def _selection(patterns: Sequence[str], news: Mapping[str, Build], started: Collection[str]) -> Selection:
    selection = select_targets(patterns)
    targeted = [{target.framework for target in group} for group in selection.groups.values()]
    usual = [
        name for name, backend in backends().items() if not backend.optional or name in started or {name} in targeted
    ]
    narrowed = selection.of_frameworks(news or usual)
    for pattern in selection.groups.keys() - narrowed.groups.keys():
        raise InputError(f"--target {pattern}: --new names no build of {selection.groups[pattern][0].framework}")
    return narrowed


@dataclass(frozen=True)
class _Night:
    given: CampaignOptions
    plan: Plan
    state: StateFolder
    say: Callable[[str], None]

    @property
    def frameworks(self) -> list[str]:
        return list(dict.fromkeys(target.framework for target in self.plan.selection.targets))

    def plan_for(self, name: str, frameworks: Sequence[str]) -> Plan:
        return replace(self.plan, out=self.plan.out / name, selection=self.plan.selection.of_frameworks(frameworks))

    def run(self, plan: Plan, history: Path) -> Run:
        return run_shown(plan, replace(self.given, history=history))

    def decide(self, starts: Mapping[str, Build], tokens: Mapping[str, str]) -> list[str]:
        """Store what a person has decided: all of it or, if some is wrong, none. Returns it in words."""
        gates: dict[str, Gate] = {}
        notes = []
        for framework, token in tokens.items():
            gates[framework] = rules.after_accepting(self.state.load(framework), token)
            accepted = next(each for each in gates[framework].accepted if each.token == token)
            notes.append(f"Accepted {counted(len(accepted.regressions), 'regression')} of {accepted.build.name}.")
        for framework, build in starts.items():
            targets = self.plan.selection.of_frameworks([framework]).targets
            python_of(build, targets[0], self.say)  # a mistyped release must not replace the last good one
            # The targets of another device count once they have run.
            names = [str(target) for target in targets if target.device == targets[0].device]
            gates[framework] = rules.after_starting(self.state.load(framework), identified(build, targets[0]), names)
            notes.append(f"{build.name} was made the last good build by hand, with --start.")
        for framework, gate in gates.items():
            with History(self.state.history(framework)) if framework in starts else contextlib.nullcontext():
                self.state.save(framework, gate)
        return notes

    def gates(self, news: dict[str, Build], olds: Mapping[str, Build]) -> Iterator[Part]:
        """Fills in the releases of `news`, so that the hunt tests the same ones."""
        for framework in self.frameworks:
            plan = self.plan_for(f"gate-{framework}", [framework])
            try:
                news[framework] = with_release(news[framework], plan.selection.targets[0])
                yield GateRun(self.state, plan, news[framework], olds.get(framework), self.say).run(self.run)
            except _TROUBLE as error:
                yield Part(plan.out.name, rules.UNTRUSTED, str(error))

    def hunt(self, news: Mapping[str, Build]) -> Iterator[Part]:
        pythons = {}
        for framework in self.frameworks:
            target = self.plan.selection.of_frameworks([framework]).targets[0]
            try:
                pythons[framework] = python_of(with_release(news[framework], target), target, self.say)
            except _TROUBLE as error:
                yield Part(f"hunt in {framework}", rules.UNTRUSTED, str(error))
        if not pythons:
            return
        plan = self.plan_for("hunt", list(pythons))
        workers = replace(plan.workers, pythons=pythons)
        plan = replace(plan, workers=workers, selection=requiring_builds(plan.selection, pythons))
        try:
            run = self.run(plan, self.state.hunt_history)
            yield replace(rules.hunt_part(run), folder=plan.out)
        except _TROUBLE as error:
            yield Part("hunt", rules.UNTRUSTED, str(error))


def _tokens(texts: Sequence[str]) -> dict[str, str]:
    tokens: dict[str, str] = {}
    for token in map(str.strip, texts):
        if not token.rpartition("-")[0] or "=" in token:
            raise InputError(f"--accept {token}: write the token from a red night's summary, such as jax-0a1b2c3d4e")
        if tokens.setdefault(framework := token.rpartition("-")[0], token) != token:
            raise InputError(f"--accept {token}: {framework} already has {tokens[framework]}")
    return tokens


def _refuse_unused(gated: Sequence[str], **named: Mapping[str, object]) -> None:
    for option, by_framework in named.items():
        for framework in by_framework.keys() - set(gated):
            raise InputError(f"--{option} is for {framework}, which this night leaves out")


def _report(parts: Sequence[Part], notes: Sequence[str], out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    write_text(out / "summary.md", night_summary(parts, notes))
    console = options.console()
    for part in parts:
        accept = f" To accept that: --accept {part.token}" if part.token else ""
        line = f"{part.name}: {colour(part.status)}. {one_line(part.text, 1500)}{accept}"
        console.print(line, style="red" if part.status else "green", soft_wrap=True)
    console.print("\n".join([*notes, f"Summary: {out / 'summary.md'}"]), soft_wrap=True)


@functools.partial(takes_campaign_options, but=_NOT_FOR_A_NIGHT)
def nightly(
    given: CampaignOptions,
    state: Annotated[Path, typer.Option(metavar="DIR", help="What nights hand on to each other.")] = Path("runs/state"),
    new: Annotated[
        list[str] | None, typer.Option(metavar="BUILD", help="Default: the newest release of each framework.")
    ] = None,
    old: Annotated[
        list[str] | None, typer.Option(metavar="BUILD", help="Where the last good build is, if it is no release.")
    ] = None,
    start: Annotated[list[str] | None, typer.Option(metavar="BUILD", help="Make this the last good build.")] = None,
    accept: Annotated[list[str] | None, typer.Option(metavar="TOKEN", help="Accept what a red night showed.")] = None,
    only: Annotated[Literal["gate", "hunt"] | None, typer.Option(help="Default: both.")] = None,
) -> None:
    """Compare the newest builds with the last good ones, which can fail the night, and hunt for bugs in them."""
    news, tokens = parse_builds(new or (), "--new", or_newest=True), _tokens(accept or ())
    olds, starts = parse_builds(old or (), "--old"), parse_builds(start or (), "--start")
    if given.shard and only != "hunt":
        raise InputError("--shard: only the hunt has shards; add --only hunt")
    for framework in starts.keys() & {*olds, *tokens}:
        raise InputError(f"--start {starts[framework].name}: leaves no use for --old or --accept of {framework}")
    folder = StateFolder(state)
    started = [name for name in backends() if name in starts or folder.file(name).exists()]
    plan = plan_of(given, _selection(given.target or (), news, started))
    night = _Night(given, plan, folder, options.console().print)
    _refuse_unused(night.frameworks, new=news)
    _refuse_unused([] if only == "hunt" else night.frameworks, old=olds, start=starts, accept=tokens)
    for name in ("hunt", *(f"gate-{framework}" for framework in night.frameworks)):
        check_run_folder(plan.out / name)
    news = news or parse_builds(night.frameworks, "--new", or_newest=True)
    parts: list[Part] = []
    with night.state.locked():
        notes = night.decide(starts, tokens)
        gates, hunt = night.gates(news, olds | starts), night.hunt(news)
        for part in {"gate": gates, "hunt": hunt, None: itertools.chain(gates, hunt)}[only]:
            parts.append(part)
            if part.status > rules.UNTRUSTED:  # a signal is for the whole night
                break
    _report(parts, notes, plan.out)
    raise typer.Exit(rules.night_status(parts))
