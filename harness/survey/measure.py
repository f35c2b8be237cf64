"""Measure the shipped known issues on the installed releases.

    python -m harness.survey [GLOB...] [--python FRAMEWORK=PATH] [--write | --reproducers]

Each case runs in the mode where it failed before, or if it is new in each mode until it fails, and then with each of
that mode's switches. `--write` stores what was seen, and writes `docs/bugs.md` from it. `--reproducers` tries no
switch, and writes each case's script into `docs/bugs` once it has failed in a fresh process.
"""

import argparse
import json
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from packaging.version import Version

from harness.backends.backend import Switch
from harness.backends.site import Target
from harness.backends.targets import all_targets, mode_of, parse_target, simpler_modes
from harness.check.case import check_case
from harness.check.selection import parse_pythons
from harness.experiments.verify import shortest_reproducer
from harness.survey.bugs_page import bugs_page
from harness.triage.causes import fails_as_listed
from harness.triage.describe import describe
from harness.triage.shipped import MEASURED, Entry, as_known, load_entries, load_measured, shipped_case
from harness.worker.judge import Verdict
from harness.worker.pool import WorkerOptions, WorkerPool
from oracles.case import Case
from oracles.stored_file import write_text
from reports.known import Measured

_REPRODUCERS = Path("docs/bugs")
_TRIES = 3  # a bug that reads stray memory passes now and then, with any switch or none


def _up_to(release: Version, versions: str) -> str:
    """`versions`, up to the end of the series of `release`."""
    lower = [part for part in versions.split(",") if not part.strip().startswith("<")]
    return ",".join([*lower, f"<{release.major}.{release.minor + 1}"])


def _failure(pool: WorkerPool, case: Case, target: Target, switch: Switch | None = None) -> Verdict | None:
    verdicts = (check_case(pool, case, target, switch) for _ in range(_TRIES))
    return next((each for each in verdicts if each.mismatches or each.limit), None)


def _cures(pool: WorkerPool, entry: Entry, case: Case, target: Target) -> list[str]:
    switches = mode_of(target).switches(case.settings)
    cures = [name for name, switch in switches.items() if not _failure(pool, case, target, switch)]
    # Any further switch may only happen to change what lies in the stray memory.
    return cures[:1] if entry.corrupts_memory else cures


def _simplest_failing(pool: WorkerPool, name: str, case: Case) -> Target | None:
    """A case's name starts with its framework, and then with its mode if that is not run by default."""
    framework, mode, *_ = name.split("-")
    targets = [each for each in all_targets() if each[:2] == (framework, "cpu") and mode_of(each).default]
    if (named := Target(framework, "cpu", mode)) in all_targets() and named not in targets:
        targets = [*simpler_modes(named), named]
    return next((t for t in targets if check_case(pool, case, t).mismatches), None)


def surveyed(pool: WorkerPool, entry: Entry, name: str, before: Measured | None) -> tuple[Measured | None, str]:
    """One case as this build shows it, and that in words. One that does not fail as it did keeps its record."""
    case = shipped_case(name)
    target = parse_target(before.target) if before else _simplest_failing(pool, name, case)
    if not target or not (verdict := _failure(pool, case, target)):
        return before, "mended"
    if verdict.limit:
        return before, f"unsupported: {verdict.limit.reason}"
    seen, release = describe(case, target, verdict.mismatches[0]), pool.release(target)
    versions = _up_to(release, f">={release.base_version}")
    if before:
        if not fails_as_listed(known := as_known(entry, name, before), seen):
            return before, f"fails differently: {seen.symptom}"
        versions = before.versions if known.issue.was_seen_in(str(release)) else _up_to(release, before.versions)
    cures = _cures(pool, entry, case, target)
    now = Measured(target=str(target), versions=versions, cures=cures, kind=seen.kind, signature=seen.signature)
    return now, f"fails; cured by {', '.join(cures) or 'no switch'}"


def write_reproducer(pool: WorkerPool, entry: Entry, name: str, measured: Measured) -> str:
    """Says what it did."""
    case, target = shipped_case(name), parse_target(measured.target)
    mismatch = next(iter(check_case(pool, case, target).mismatches), None)
    if not (mismatch and fails_as_listed(as_known(entry, name, measured), describe(case, target, mismatch))):
        return "does not fail as listed"
    text, confirmed = shortest_reproducer(pool, case, target, mismatch)
    if confirmed:
        write_text(_REPRODUCERS / f"{name}.py", text)
    return "written" if confirmed else "its script passed"


def measured_text(measured: Mapping[str, Measured]) -> str:
    """A line for each case, so that a new release gives a short diff."""
    lines = (
        f"{json.dumps(name)}: {measured[name].model_dump_json(exclude_defaults=True)}" for name in sorted(measured)
    )
    return "{\n" + ",\n".join(lines) + "\n}\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m harness.survey", description=__doc__)
    parser.add_argument("globs", nargs="*", metavar="GLOB", help="ids of entries (default: all)")
    parser.add_argument("--python", action="append", default=[], metavar="FRAMEWORK=PATH")
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--reproducers", action="store_true")
    options, entries, stored = parser.parse_args(), load_entries(), load_measured()
    cases = {name: entry for entry in entries for name in entry.cases}
    measured = {name: each for name, each in stored.items() if name in cases}
    with WorkerPool(WorkerOptions(parse_pythons(options.python))) as pool:
        for name, entry in cases.items():
            chosen = any(fnmatchcase(entry.id, glob) for glob in options.globs or ["*"])
            if name not in measured or (chosen and not options.reproducers):
                now, outcome = surveyed(pool, entry, name, measured.get(name))
                if now is None:
                    parser.exit(1, f"{name}: a new case has to fail here, and this one is {outcome}\n")
                measured[name] = now
                print(f"{name}: {outcome}", flush=True)
            if chosen and options.reproducers:
                print(f"{name}: {write_reproducer(pool, entry, name, measured[name])}", flush=True)
    if options.write or options.reproducers:
        write_text(MEASURED, measured_text(measured))
        write_text(Path("docs/bugs.md"), bugs_page(entries, measured, _REPRODUCERS))
