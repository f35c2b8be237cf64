"""Join shards, or whole runs, into one run."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

from oracles.errors import InputError
from reports.finding import Dossier, Finding
from reports.folder import (
    check_run_folder,
    create_run_folder,
    finding_folder,
    load_dossier,
    load_run,
    run_folder,
    save_finding,
)
from reports.history import History
from reports.publish import publish
from reports.run import Run
from reports.shards import Source, disagreements, is_missing_shard, missing_shards, split_repeats
from reports.status import assign_statuses, is_lost_target, restate
from reports.totals import quality, total_finding, total_target


def _problems(run: Run, sources: Sequence[Source]) -> Iterator[str]:
    yield from missing_shards(run.parts)
    for source in sources:
        if source.run.state == "running":
            yield f"{source} did not finish: it was killed, or its disk was full"
        for problem in source.run.problems:
            # Another run may have supplied the shard or the target that this one lacked.
            if not (is_missing_shard(problem) or any(is_lost_target(problem, name) for name in run.versions())):
                yield problem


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
        tool_version=runs[0].tool_version,
        command=runs[0].command,
        parts=list(parts.values()),
        machine=runs[0].machine,
        targets={name: total_target([run.targets[name] for run in runs if name in run.targets]) for name in names},
        earlier=max((run.earlier for run in runs), key=len),
    )
    joined.problems = list(dict.fromkeys(_problems(joined, sources)))
    joined.notes = list(dict.fromkeys(_notes(joined, sources, repeats)))
    return joined


def _join_findings(run: Run, sources: Sequence[Source], repeats: Sequence[Source]) -> list[tuple[Dossier, Run]]:
    """Fill `run.findings`. Returns their dossiers, each with the run that it comes from."""
    copies: defaultdict[str, list[tuple[Finding, Source]]] = defaultdict(list)
    for source in sources:
        for finding in source.run.findings:
            copies[finding.id].append((finding, source))
    # A repeat adds to no count, but a bug that only it met is still a bug.
    for source in repeats:
        for finding in source.run.findings:
            copies.setdefault(finding.id, [(finding, source)])
    dossiers = []
    for finding_id, found in copies.items():
        folders = {source.folder: finding_folder(source.folder, finding_id) for _, source in found}
        complete = {root for root, folder in folders.items() if (folder / "finding.json").exists()}
        found.sort(key=lambda copy: (copy[1].folder in complete, quality(copy[0])), reverse=True)
        total, best = total_finding([finding for finding, _ in found]), found[0][1]
        run.findings.append(total)
        if complete:
            dossiers.append((load_dossier(folders[best.folder])._replace(finding=total), best.run))
        else:
            run.notes.append(f"no run has the folder of finding {finding_id}")
    return dossiers


def _not_replayed(run: Run, history: History) -> list[Dossier]:
    """Findings of earlier nights that no shard has, because the shards ran without the history."""
    absent = {finding_id for finding_id, _ in history.before(run).sightings} - {finding.id for finding in run.findings}
    dossiers = [dossier for dossier in history.remembered() if dossier.finding.id in absent] if absent else []
    for finding, _, _ in dossiers:
        finding.carry_over()
    return dossiers


def merge_runs(paths: Sequence[Path], out: Path, history: Path | None) -> Run:
    """Every input is read before `out` is made, so a bad one leaves nothing behind."""
    if not paths:
        raise InputError("name at least one run to merge")
    check_run_folder(out)
    sources, repeats = split_repeats([Source(run_folder(path), load_run(path)) for path in paths])
    run = _joined_run(sources, repeats)
    dossiers = _join_findings(run, sources, repeats)
    with History(history) if history else nullcontext() as memory:
        if memory:
            for dossier in _not_replayed(run, memory):
                run.findings.append(dossier.finding)
                dossiers.append((dossier, run))
            assign_statuses(run, memory)
        else:
            for finding in run.findings:
                restate(finding)
        create_run_folder(out)
        for dossier, origin in dossiers:
            save_finding(out, origin, dossier)
        # Before the record: a night that was recorded but never reported would hide its new findings.
        publish(out, run)
        if memory:
            memory.record(run, [dossier for dossier, _ in dossiers])
    return run
