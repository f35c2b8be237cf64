"""The merged run: its record, its statuses and its folder."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from harness.merge.findings import join_findings
from harness.merge.shards import Source, disagreements, refuse_other_builds, split_repeats
from harness.triage.past import past_of
from harness.triage.statuses import assign_statuses, load_with_statuses, restate
from oracles.errors import InputError
from oracles.stored_file import naming_the_file
from reports.finding import FindingFiles
from reports.folder import (
    check_run_folder,
    clear_run_folder,
    create_run_folder,
    refuse_links_out_of,
    run_folder,
    save_finding,
    save_run,
)
from reports.history import History
from reports.observation import OBSERVATIONS, whole_lines
from reports.publish import conclude
from reports.run import FailOn, Run
from reports.totals import total_target


def _problems(sources: Sequence[Source]) -> Iterator[str]:
    for source in sources:
        if source.run.state == "running":
            yield f"{source} did not finish: it was killed, or its disk was full"
        # Another run may have supplied the shard or the target that this one lacked.
        yield from (problem for problem in source.run.problems if problem not in source.run.absences())


def _notes(run: Run, sources: Sequence[Source], repeats: Sequence[Source]) -> Iterator[str]:
    yield from (f"{source} is repeated, and is counted once" for source in repeats)
    yield from disagreements([source.run for source in sources])
    for source in sources:
        if source.run.state == "interrupted":
            yield f"{source} was interrupted"
        for name in run.versions():
            if (target := source.run.targets.get(name)) and target.status != "ran":
                yield f"{name} did not run in {source}: {target.reason or target.status}"
        yield from source.run.notes


def _joined_run(sources: Sequence[Source], repeats: Sequence[Source]) -> Run:
    runs = [source.run for source in sources]
    parts = {part.id: part for source in (*sources, *repeats) for part in source.run.campaigns()}
    names = dict.fromkeys(name for run in runs for name in run.targets)
    joined = Run(
        # The same for the same runs, so that a repeated merge replaces its record in the history.
        id="merged-" + hashlib.sha256(ascii(sorted(parts)).encode()).hexdigest()[:12],
        seed=runs[0].seed,
        started=min(run.started for run in runs),
        seconds=max(run.seconds for run in runs),
        state="finished" if all(run.state == "finished" for run in runs) else "interrupted",
        planned_seconds=runs[0].planned_seconds,
        tool_version=runs[0].tool_version,
        dependencies=runs[0].dependencies,
        command=runs[0].command,
        builds={name: builds for run in reversed(runs) for name, builds in run.builds.items()},
        own=runs[0].own,
        parts=list(parts.values()),
        machine=runs[0].machine,
        targets={name: total_target([run.targets[name] for run in runs if name in run.targets]) for name in names},
        taken_up=sorted({name for run in runs for name in run.taken_up}),
        problems=list(_problems(sources)),
        earlier=max((run.earlier for run in runs), key=len),
    )
    for run in runs:
        for name, outcomes in run.known_issues.items():
            joined.known_issues[name] = outcomes | joined.known_issues.get(name, {})
    joined.lost = {name: day for run in runs for name, day in run.lost.items() if name not in joined.versions()}
    joined.report_absences()
    joined.notes = list(dict.fromkeys(_notes(joined, sources, repeats)))
    return joined


def _not_replayed(run: Run, history: History) -> list[FindingFiles]:
    """Findings of earlier nights that no shard has, because the shards ran without the history."""
    present = {*run.taken_up, *(finding.id for finding in run.findings)}
    absent = {name for (name, _), standing in past_of(run, history).standings.items() if standing.state} - present
    finding_files = [files for files in history.remembered() if files.finding.id in absent] if absent else []
    for files in finding_files:
        files.finding.carry_over()
        files.finding.change = "unchanged" if run.builds else None
    return finding_files


def _write(out: Path, run: Run, finding_files: Sequence[tuple[FindingFiles, Run]], sources: Sequence[Source]) -> None:
    # Until it is published, it reads as a run that did not finish, which `report` and `merge` both take.
    save_run(out, run.model_copy(update={"state": "running"}))
    for files, origin in finding_files:
        save_finding(out, origin, files)
    with naming_the_file(out / OBSERVATIONS), (out / OBSERVATIONS).open("wb") as file:
        for source in sources:
            file.writelines(whole_lines(source.folder))


def merge_runs(paths: Sequence[Path], out: Path, history: Path | None, fail_on: FailOn = "new") -> Run:
    """Every input is read before `out` is made, so a bad one leaves nothing behind."""
    if not paths:
        raise InputError("name at least one run to merge")
    check_run_folder(out)
    for path in paths:
        refuse_links_out_of(run_folder(path))
    sources, repeats = split_repeats([Source(run_folder(path), load_with_statuses(path)) for path in paths])
    refuse_other_builds([*sources, *repeats])
    run = _joined_run(sources, repeats)
    run.fail_on = fail_on
    finding_files = join_findings(run, sources, repeats)
    with History(history) if history else nullcontext() as memory:
        if memory:
            memory.refuse_other_functions(run)
            for files in _not_replayed(run, memory):
                run.findings.append(files.finding)
                finding_files.append((files, run))
            assign_statuses(run, past_of(run, memory))
        else:
            for finding in run.findings:
                restate(finding)
        create_run_folder(out)
        try:
            _write(out, run, finding_files, sources)
        except OSError:
            # Its inputs are all still there, and a half-written folder would only block the next attempt.
            clear_run_folder(out)
            raise
        conclude(out, run, memory, [files for files, _ in finding_files])
    return run
