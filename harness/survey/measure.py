"""Check the shipped known issues against the installed releases, and group them by cause.

    python -m harness.survey [GLOB...] [--python FRAMEWORK=PATH] [--write | --reproducers]

Each entry's case runs in the simplest mode that the entry names, then with each of that mode's switches. `--write`
stores the cures and the releases in the shipped list, and writes `docs/bugs.md` from it. `--reproducers` tries no
switch, and writes each case's script into `docs/bugs` once it has failed in a fresh process.
"""

import argparse
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path

from packaging.version import Version

from harness.backends import backends
from harness.backends.targets import target_names
from harness.check.case import check_case
from harness.check.selection import parse_pythons
from harness.experiments.verify import shortest_reproducer
from harness.survey.bugs_page import bugs_page, by_cause, cause_of_entry, first_target
from harness.triage.causes import fails_as_listed
from harness.triage.describe import describe
from harness.worker.judge import Verdict
from harness.worker.pool import WorkerOptions, WorkerPool
from oracles.stored_file import write_text
from reports.known import KNOWN_FORMAT, SHIPPED, Known, KnownIssue, entry_text, load_with_cases

_REPRODUCERS = Path("docs/bugs")
_TRIES = 3  # a bug that reads stray memory passes now and then, with any switch or none
_HEAD = f"""\
# Bugs that campaigns have found, grouped by `python -m harness.survey`. docs/known-issues.md explains the fields.
format = {KNOWN_FORMAT}
"""


def _widened(versions: str, release: Version) -> str:
    """Up to the end of the series of `release`."""
    lower = [part for part in versions.split(",") if not part.strip().startswith("<")]
    return ",".join([*lower, f"<{release.major}.{release.minor + 1}"])


def surveyed(pool: WorkerPool, known: Known) -> tuple[KnownIssue, str]:
    """The entry as this build shows it, and what was seen. One that does not fail as listed stays as it is."""
    issue, case, _ = known
    assert case
    target = first_target(issue)
    verdicts = (check_case(pool, case, target) for _ in range(_TRIES))
    verdict = next((each for each in verdicts if each.mismatches or each.limit), None)
    if verdict is None:
        return issue, "mended"
    if verdict.limit:
        return issue, f"unsupported: {verdict.limit.reason}"
    if not fails_as_listed(known, seen := describe(case, target, verdict.mismatches[0])):
        return issue, f"fails differently: {seen.symptom}"
    cures = [
        name
        for name, switch in backends()[target.framework].switches(target, case.settings).items()
        if all(_passes(check_case(pool, case, target, switch)) for _ in range(_TRIES))
    ]
    if any(match.any_crash for match in issue.match):
        cures = cures[:1]  # any other switch may happen to change what lies in the stray memory
    release = pool.release(target)
    versions = issue.versions if issue.was_seen_in(str(release)) else _widened(issue.versions, release)
    return issue.model_copy(
        update={"cures": cures, "versions": versions}
    ), f"fails; cured by {', '.join(cures) or 'no switch'}"


def write_reproducer(pool: WorkerPool, known: Known) -> str:
    """Says what it did."""
    assert known.case
    target = first_target(known.issue)
    mismatch = next(iter(check_case(pool, known.case, target).mismatches), None)
    if not (mismatch and fails_as_listed(known, describe(known.case, target, mismatch))):
        return "does not fail as listed"
    text, confirmed = shortest_reproducer(pool, known.case, target, mismatch)
    if confirmed:
        write_text(_REPRODUCERS / f"{known.issue.id}.py", text)
    return "written" if confirmed else "its script passed"


def _passes(verdict: Verdict) -> bool:
    return not verdict.mismatches and not verdict.limit


def list_text(issues: Sequence[KnownIssue]) -> str:
    groups = groupby(by_cause(issues), cause_of_entry)
    return _HEAD + "".join(f"\n# {cause}\n{''.join(map(entry_text, entries))}" for cause, entries in groups)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m harness.survey", description=__doc__)
    parser.add_argument("globs", nargs="*", metavar="GLOB", help="ids of entries (default: all)")
    parser.add_argument("--python", action="append", default=[], metavar="FRAMEWORK=PATH")
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--reproducers", action="store_true")
    options = parser.parse_args()
    issues = []
    with WorkerPool(WorkerOptions(parse_pythons(options.python))) as pool:
        for known in load_with_cases(SHIPPED, target_names()):
            issue = known.issue
            if any(fnmatchcase(issue.id, glob) for glob in options.globs or ["*"]):
                issue, outcome = (
                    (issue, write_reproducer(pool, known)) if options.reproducers else surveyed(pool, known)
                )
                print(f"{issue.id}: {outcome}", flush=True)
            issues.append(issue)
    if options.write or options.reproducers:
        write_text(SHIPPED, list_text(issues))
        write_text(Path("docs/bugs.md"), bugs_page(issues, _REPRODUCERS))
