"""Run `tensorparity check` on a set of subjects, one at a time, and print a Markdown table.

planted: kernels with one bug each.  mended: the same without their bugs.  usual: both, under a usual test.
right: functions that sum in another order.  ports: a transformer block, ported rightly and wrongly.
real: other projects' kernels.  start: the time to a first verdict, and the memory of a short run.
models: other projects' models, compiled, against their eager results.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.checked import subjects
from benchmarks.checked.measuring import measure
from benchmarks.checked.subjects import Subject
from benchmarks.checked.usual_test import usual_failure
from benchmarks.tables import print_head, print_row
from reports.reading import percent

# Each set, and the time that each of its subjects gets.
_SETS = {
    "planted": (subjects.planted(), "45s"),
    "mended": (subjects.mended(), "45s"),
    "usual": (subjects.mended() + subjects.planted(), ""),
    "right": (subjects.right(), "5m"),
    "ports": (subjects.ports(), "45s"),
    "real": (subjects.real(), "3m"),
    "models": (subjects.models(), "30m"),  # a number of calls ends them sooner
    "start": (subjects.mended()[:1], "30s"),
}


def _label(subject: Subject) -> str:
    return f"[{subject.name}]({subject.report})" if subject.report else subject.name


def _usual(chosen: Sequence[Subject]) -> bool:
    print_head("subject", "usual test")
    failed = []
    for subject in chosen:
        if failure := usual_failure(subject):
            failed.append(subject)
        print_row(_label(subject), failure or "passes")
    print(f"\nFound {sum(bool(s.wrong) for s in failed)} of {sum(bool(s.wrong) for s in chosen)} bugs.")
    return all(subject.wrong for subject in failed)


def _checked(chosen: Sequence[Subject], out: Path, options: Sequence[str]) -> bool:
    print_head("subject", "exit status", "first finding (s)", "title", "calls", "unsupported", "peak (GB)")
    surprises = []
    for subject in chosen:
        try:
            run = measure(subject, out / subject.name, options, until="reduced" if subject.wrong else "end")
        except RuntimeError as error:
            print_row(_label(subject), "no run", "", str(error)[-200:], "", "", "")
            surprises.append(subject.name)
            continue
        first = "" if run.first_finding is None else f"{run.first_finding:.1f}"
        titles = "; ".join(run.titles)
        print_row(_label(subject), run.status, first, titles, run.calls, run.unsupported, f"{run.gigabytes:.2f}")
        if run.status not in ((0, 1) if subject.wrong is None else (int(subject.wrong),)):
            surprises.append(subject.name)
    print(f"\n{len(chosen) - len(surprises)} of {len(chosen)} ended as they should.")
    if surprises:
        print("The others:", ", ".join(surprises))
    return not surprises


def _models(chosen: Sequence[Subject], out: Path, options: Sequence[str]) -> bool:
    """A run's notes say if a dtype had no backward pass, or if the bounds are from shaking only the inputs."""
    print_head("model", "exit status", "calls", "elements", "open", "nearest to its bound", "findings", "notes")
    statuses = []
    for subject in chosen:
        measured = measure(subject, out / subject.name, options, until="found", weighs=False)
        (target,) = measured.run.targets.values()
        shares = percent(target.open_elements, target.elements), f"{target.nearest_to_bound:.2f}"
        words = "; ".join(measured.titles), "; ".join([*measured.run.notes, *target.limits])
        print_row(subject.name, measured.status, measured.calls, f"{target.elements:,}", *shares, *words)
        statuses.append(measured.status)
    return set(statuses) <= {0, 1}


def _start(subject: Subject, out: Path, options: Sequence[str]) -> bool:
    first = measure(subject, out / "first", [*options, "--programs=1"])
    longer = measure(subject, out / "longer", options)
    print_head("run", "exit status", "seconds", "calls", "peak (GB)")
    for name, run in (("first verdict", first), ("whole run", longer)):
        print_row(name, run.status, f"{run.seconds:.1f}", run.calls, f"{run.gigabytes:.2f}")
    return first.status == longer.status == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", choices=_SETS)
    parser.add_argument("names", nargs="*", help="only these subjects; `combine` also names `combine.some_bug`")
    parser.add_argument("--time", help="for each subject")
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs/checked"))
    arguments = parser.parse_args()
    every, time = _SETS[arguments.set]
    named = {name: [s for s in every if f"{s.name}.".startswith(f"{name}.")] for name in arguments.names}
    if unknown := [name for name, matches in named.items() if not matches]:
        parser.error(f"no subject {unknown[0]}; there are {', '.join(subject.name for subject in every)}")
    chosen = [subject for matches in named.values() for subject in matches] or every
    chosen = [subjects.on_device(subject, arguments.device) for subject in chosen]
    out, options = arguments.out / arguments.set, [f"--time={arguments.time or time}", f"--seed={arguments.seed}"]
    if arguments.set == "usual":
        return not _usual(chosen)
    if arguments.set == "start":
        return not _start(chosen[0], out, options)
    if arguments.set == "models":
        return not _models(chosen, out, options)
    return not _checked(chosen, out, options)


if __name__ == "__main__":
    sys.exit(main())
