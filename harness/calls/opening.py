"""From what the user named to something that can be run: its workers, its frameworks and its targets."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.calls.subject import NUMPY, Named, Subject, subjects_of
from harness.calls.trials import Trials
from harness.calls.workers import Workers, eager_target, environment_of
from harness.check.probe import Probe, locate
from harness.check.selection import Selection, select_targets
from harness.worker.pool import WorkerOptions, WorkerPool
from oracles.errors import InputError
from oracles.function_case import FunctionCall
from strategies.calls import nearest


@contextlib.contextmanager
def started(options: WorkerOptions) -> Iterator[Workers]:
    with WorkerPool(options) as pool:
        workers = Workers(pool)
        try:
            yield workers
        finally:
            workers.close_plain()


def old_options(options: WorkerOptions) -> WorkerOptions:
    return replace(options, pythons={**options.pythons, **options.old_pythons})


def _takes(subject: Subject, workers: Workers) -> bool:
    """Whether the reference runs in the framework that `subject` has for it."""
    trials = Trials(subject, workers, workers)
    sizes = {name: nearest(4, allowed) for name, allowed in subject.sizes.items()}
    call = FunctionCall(sizes=sizes, choices={name: texts[0] for name, texts in subject.choices.items()})
    return bool((made := trials.made(call)).unsupported) or not trials.expected(call, made.content).failure


def subject_of(named: Named, workers: Workers, dtypes: Sequence[str] = (), targeted: Sequence[str] = ()) -> Subject:
    possible = subjects_of(named, workers.look_at(named), dtypes, targeted)
    subject = next((each for each in possible if len(possible) == 1 or _takes(each, workers)), possible[0])
    if subject.reference.framework != NUMPY:
        workers.close_plain()
    return subject


def frameworks_named(patterns: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(target.framework for target in select_targets(patterns).targets))


def targets_for(subject: Subject, patterns: Sequence[str], comparing: bool = False) -> Selection:
    """A kernel is the same in every mode, so only the quickest run. Without a reference, the modes are the point."""
    framework, asked = subject.function.framework, select_targets(patterns)
    targets, groups = asked.of_frameworks([framework])
    for pattern in set(patterns).difference(groups):
        raise InputError(f"--target {pattern}: {subject.function.imported} is a function of {framework}")
    modes = [mode for mode in map(mode_of, targets) if not mode.sharded]
    if subject.is_its_own_reference:  # on another build than its reference, eager mode is worth a run too
        modes = [mode for mode in modes if comparing or mode.target != eager_target(framework)]
    elif not patterns:
        modes = [mode for mode in modes if mode.quick_for_kernels or not mode.builds_on]
    targets = [mode.target for mode in modes]
    for pattern in (pattern for pattern, group in groups.items() if set(group).isdisjoint(targets)):
        reason = (
            "check has no sharded targets"
            if mode_of(groups[pattern][0]).sharded
            else "without --reference, that is the reference"
        )
        raise InputError(f"--target {pattern}: {reason}")
    return Selection(
        targets, {pattern: [each for each in group if each in targets] for pattern, group in groups.items()}
    )


def located(workers: Workers, target: Target) -> Probe:
    return locate(workers.pool, target, environment_of(target))
