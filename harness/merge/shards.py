"""Check that the runs given to a merge belong together, and find those that repeat another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from oracles.errors import InputError
from reports.reading import framework_of
from reports.run import Run


class Source(NamedTuple):
    folder: Path
    run: Run

    def __str__(self) -> str:
        shard = self.run.shard
        return f"shard {shard.index}/{shard.count} ({self.folder})" if shard else str(self.folder)


def _repeats(run: Run, other: Run) -> bool:
    if run.covers() <= other.covers():
        return True
    # The same stream on other targets, as on a GPU runner, is new work.
    same_stream = any(run.shard and (run.seed, run.shard) == (part.seed, part.shard) for part in other.campaigns())
    return same_stream and run.versions().keys() <= other.versions().keys()


def _completeness(source: Source) -> tuple[int, bool, int]:
    run = source.run
    return len(run.covers()), run.state == "finished", sum(target.programs for target in run.targets.values())


def split_repeats(sources: Sequence[Source]) -> tuple[list[Source], list[Source]]:
    """The runs to count and the repeats, each in the given order. Of two attempts, the more complete one counts."""
    counted: dict[int, Source] = {}
    for place, source in sorted(enumerate(sources), key=lambda pair: _completeness(pair[1]), reverse=True):
        if any(_repeats(source.run, other.run) for other in counted.values()):
            continue
        for other in counted.values():
            if source.run.covers() & other.run.covers():
                raise InputError(f"{source} and {other} were merged from some of the same runs; merge those instead")
        counted[place] = source
    repeats = [source for place, source in enumerate(sources) if place not in counted]
    return [counted[place] for place in sorted(counted)], repeats


def refuse_other_builds(sources: Sequence[Source]) -> None:
    """A change means something only between the same two builds."""
    pairs: dict[str, tuple[str, str]] = {}
    for source in sources:
        if bool(source.run.builds) != bool(sources[0].run.builds):
            raise InputError(f"of {sources[0]} and {source}, only one compares builds; merge like with like")
        own, first = source.run.own, sources[0].run.own
        for option in ("replace", "function", "inputs", "reference"):
            if getattr(own, option) != getattr(first, option):
                differing = "the function that check was given" if option == "function" else f"--{option}"
                raise InputError(f"{sources[0]} and {source} differ in {differing}; merge like with like")
        for name in source.run.versions() if source.run.builds else ():
            pair = source.run.targets[name].old_version, source.run.targets[name].version
            if pairs.setdefault(name, pair) != pair:
                raise InputError(
                    f"{source} compares {' with '.join(pair)} on {name}, and another run {' with '.join(pairs[name])}"
                )


def disagreements(runs: Sequence[Run]) -> Iterator[str]:
    shards = [(part.seed, part.shard.count) for run in runs for part in run.campaigns() if part.shard]
    if len(seeds := sorted({seed for seed, _ in shards})) > 1:
        yield f"the shards have different seeds: {', '.join(map(str, seeds))}"
    if len(counts := sorted({count for _, count in shards})) > 1:
        yield f"the shards have different shard counts, so their programs may overlap: {', '.join(map(str, counts))}"
    versions = defaultdict(set)
    for run in runs:
        for name, version in run.versions().items():
            versions[framework_of(name)].add(version)
    for framework, found in versions.items():
        if len(found) > 1:
            yield f"the runs have different versions of {framework}: {', '.join(sorted(found))}"
