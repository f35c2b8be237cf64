"""Count the distinct causes of several runs by one rule, whichever release made them.

Each explored finding's case is run again, and all go through one triage together. So do the real bugs of
`real_bugs/`: a run has rediscovered one if that triage files them under one cause.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.bug_matchers import REAL_BUGS
from harness.backends.targets import parse_target, target_names
from harness.campaign.one_case import triaged
from harness.check.case import check_case
from harness.experiments.sample import Sample, sample_of
from harness.triage.shipped import shipped_known
from harness.worker.pool import WorkerPool
from oracles.case import Case
from oracles.case_file import load_case
from oracles.verdict import Kind, symptom
from reports.finding import Finding
from reports.folder import finding_folder, load_files, load_run

_BUG_FOLDERS = (REAL_BUGS / "current", REAL_BUGS / "models")
_FIRST_MODES = ("eager", "aot", "inductor", "graph", "xla", "jit")
_FIRST_FAMILIES = ("gather", "vmap", "matmul", "update")


class Met(NamedTuple):
    folder: Path  # of a run, or of real bugs
    name: str
    sample: Sample | None  # None: its case does not fail now
    is_old: bool = False  # on a target, and of families, that the first release had


def _is_old(finding: Finding) -> bool:
    modes = {parse_target(name).mode for name in finding.targets}
    return not modes.isdisjoint(_FIRST_MODES) and set(finding.families) <= set(_FIRST_FAMILIES)


def _failing(pool: WorkerPool, case: Case, targets: Iterable[str], kind: Kind | None = None) -> Sample | None:
    for target in map(parse_target, targets):
        for mismatch in check_case(pool, case, target).mismatches:
            if kind is None or symptom(mismatch.kind) == symptom(kind):
                return sample_of("explored", case, target, mismatch)
    return None


def met_by_run(pool: WorkerPool, run: Path) -> Iterator[Met]:
    for finding in load_run(run).findings:
        if finding.origin == "explored":
            case = load_files(finding_folder(run, finding.id)).case
            assert isinstance(case, Case)
            yield Met(run, finding.id, _failing(pool, case, finding.targets, finding.kind), _is_old(finding))


def real_bugs(pool: WorkerPool, folder: Path) -> Iterator[Met]:
    for path in sorted(folder.glob("*.json")):
        targets = [name for name in target_names() if name.startswith(f"{path.stem.partition('_')[0]}:cpu:")]
        yield Met(folder, path.stem, _failing(pool, load_case(path), targets))


def by_cause(pool: WorkerPool, everything: Sequence[Met]) -> dict[str, list[Met]]:
    samples = [met.sample for met in everything if met.sample]
    by_id = {met.sample.observation.id: met for met in everything if met.sample}
    triage = triaged(pool, samples, shipped_known())
    causes = defaultdict(list)
    for group in triage.grouping.groups:
        for one in group.filed:
            # A second bug that a reduction happens to meet here is not the run's.
            if met := by_id.get(one.trail.first.id):
                causes[group.finding.id].append(met)
    return causes


def report(run: Path, everything: Sequence[Met], causes: Mapping[str, Sequence[Met]]) -> None:
    findings = [met for met in everything if met.folder == run]
    own = [members for members in causes.values() if any(met.folder == run for met in members)]
    old = sum(any(met.is_old for met in members if met.folder == run) for members in own)
    print(f"\n{run}: {len(own)} causes, {old} of them on the first release's targets and families")
    print(f"  {len(findings)} findings, of which {sum(not met.sample for met in findings)} did not fail again")
    for folder in _BUG_FOLDERS:
        failing = sum(met.folder == folder and met.sample is not None for met in everything)
        found = sorted({met.name for members in own for met in members if met.folder == folder})
        print(f"  {len(found)} of the {failing} in {folder.name} that fail here: {' '.join(found)}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.causes", description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN")
    runs = parser.parse_args().runs
    with WorkerPool() as pool:
        everything = [met for folder in _BUG_FOLDERS for met in real_bugs(pool, folder)]
        everything += [met for run in runs for met in met_by_run(pool, run)]
        causes = by_cause(pool, everything)
    for name, members in sorted(causes.items()):
        print(f"{name:64}", *(f"{sum(met.folder == run for met in members) or '-':>3}" for run in runs))
    for run in runs:
        report(run, everything, causes)


if __name__ == "__main__":
    main()
