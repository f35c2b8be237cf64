"""When a part of the night is red, and when the last good build moves. Nothing here runs or writes anything."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from harness.nightly.state import Acceptance, Gate, KnownBuild, Offer
from oracles.errors import InputError
from reports import overview
from reports.reading import counted
from reports.run import Run

GREEN, REGRESSED, UNTRUSTED = 0, 1, 3


@dataclass
class Part:
    """What became of one framework's gate, or of the hunt."""

    name: str
    status: int
    text: str
    folder: Path | None = None  # of its run
    regressions: Mapping[str, str] = field(default_factory=dict)
    token: str = ""  # with which to accept them


def night_status(parts: Sequence[Part]) -> int:
    """A signal outranks an untrusted run, and that a regression."""
    return max(part.status for part in parts)


def _if_untrusted(name: str, run: Run) -> Part | None:
    # A run's own status does not tell: `fuzz` gives 1 for what it had found before a signal.
    if run.signal:
        return Part(name, 128 + run.signal, f"Cut short by signal {run.signal}.")
    if run.state != "finished" or run.exit_status() == UNTRUSTED:
        return Part(name, UNTRUSTED, " ".join(overview.doubts(run)))
    return None


def hunt_part(run: Run) -> Part:
    return _if_untrusted("hunt", run) or Part("hunt", GREEN, f"{overview.headline(run)}.")


def _why_it_cannot_move(gate: Gate, run: Run) -> str:
    if left_out := sorted(set(gate.targets).difference(run.targets)):
        return f"this night left out {', '.join(left_out)}"
    return "" if any(target.programs for target in run.targets.values()) else "this night drew no program"


def after_comparison(name: str, gate: Gate, new: KnownBuild, run: Run) -> tuple[Gate, Part]:
    """A regression on record keeps the gate red unless its case has passed tonight, whatever else was drawn."""
    # What had not been compared when time ran out may be a regression too. The next night takes it up.
    met = {finding.id: finding.title for finding in overview.by_urgency(run) if finding.change == "regressed"}
    met |= {finding.id: f"not yet compared: {finding.title}" for finding in run.undecided() if not finding.change}
    on_record = met | {id: title for id, title in gate.regressions.items() if id not in met and id not in run.taken_up}
    passed = {finding.id for finding in run.findings if finding.status == "fixed"}
    unmended = {
        id: title if id in met else f"not seen to pass: {title}" for id, title in on_record.items() if id not in passed
    }
    offer = gate.offer if gate.offer and met.keys() <= gate.offer.regressions.keys() else None
    gate = gate.model_copy(update={"regressions": on_record, "offer": offer})
    if untrusted := _if_untrusted(name, run):
        untrusted.regressions = unmended
        return gate, untrusted
    obstacle, good = _why_it_cannot_move(gate, run), gate.last_good
    gate.targets = sorted({*gate.targets, *run.versions()})
    if unmended:
        text = f"{counted(len(unmended), 'regression')} from {good.name} to {new.name}."
        if obstacle:
            return gate, Part(name, REGRESSED, f"{text} It cannot be accepted, since {obstacle}.", regressions=unmended)
        digest = hashlib.sha256(ascii((good.identity, new.identity, sorted(unmended))).encode()).hexdigest()
        (framework,) = run.builds
        gate.offer = Offer(token=f"{framework}-{digest[:10]}", build=new, regressions=unmended)
        return gate, Part(name, REGRESSED, text, regressions=unmended, token=gate.offer.token)
    text = f"No regression from {good.name} to {new.name}"
    if obstacle or new.identity == good.identity:
        return gate, Part(name, GREEN, f"{text}. The last good build stays{obstacle and f', since {obstacle}'}.")
    moved = Gate(last_good=new, targets=gate.targets, accepted=gate.accepted)
    return moved, Part(name, GREEN, f"{text}, which is now the last good build.")


def after_accepting(gate: Gate | None, token: str) -> Gate:
    """The build that the red night tested becomes the last good one, which need not be the newest."""
    if gate and any(each.token == token for each in gate.accepted):  # as when a job is run again
        return gate
    if not gate or not gate.offer or gate.offer.token != token:
        raise InputError(
            f"--accept {token}: not what the latest red night showed; read its summary, and take the token from there"
        )
    acceptance = Acceptance(**dict(gate.offer), at=datetime.now(UTC))
    return Gate(last_good=gate.offer.build, targets=gate.targets, accepted=[*gate.accepted, acceptance])


def after_starting(gate: Gate | None, build: KnownBuild, targets: list[str]) -> Gate:
    """The regressions on record stay, so that this is no way around them."""
    if not gate:
        return Gate(last_good=build, targets=targets)
    # Left in a scheduled command, it would otherwise make each night's build its own last good one.
    if gate.last_good.name == build.name and gate.last_good.identity != build.identity:
        raise InputError(f"--start {build.name}: has changed since it was the last good build; name one that has not")
    return gate.model_copy(update={"last_good": build, "targets": targets, "offer": None})
