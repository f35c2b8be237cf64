"""Run a saved case of `check` again, outside any run."""

import contextlib
from collections.abc import Iterator, Sequence

from harness.calls.opening import old_options, started, subject_of
from harness.calls.subject import Named
from harness.calls.trials import Trials
from harness.worker.pool import WorkerOptions


@contextlib.contextmanager
def trials_of(named: Named, options: WorkerOptions, frameworks: Sequence[str]) -> Iterator[Trials]:
    """With an old build in `options`, that runs the maker and the reference."""
    with contextlib.ExitStack() as stack:
        workers = stack.enter_context(started(options))
        referee = stack.enter_context(started(old_options(options))) if options.old_pythons else workers
        yield Trials(subject_of(named, workers, (), frameworks), workers, referee)
