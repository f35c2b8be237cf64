"""Print a Markdown table of what one tool makes of the buried bugs, which it takes one at a time.

test: whether each still fails, by a plain comparison.  check: `tensorparity check`.
minifier, bisector: torch's own tools.  transformer: `check` on a transformer, with a fault planted in one lowering.
"""

import argparse
import statistics
from collections.abc import Sequence
from pathlib import Path

from benchmarks.buried import others
from benchmarks.buried.bugs import BUGS, BY_NAME, Bug
from benchmarks.buried.checking import Checked, checked
from benchmarks.tables import print_head, print_row

_SHORT = 25  # lines
_MOST_CALLS = 40  # a limit of time would make the result depend on the load
_TRANSFORMER = "benchmarks.buried.transformer"


def _label(bug: Bug) -> str:
    return f"[{bug.name}]({bug.report})" if bug.report else bug.name


def _check_row(label: str, run: Checked) -> None:
    if not (finding := run.finding):
        print_row(label, "not found", "", "", "", f"{run.seconds:.0f}")
        return
    source = finding.source
    left = f"{source.operations} of {source.operations_before}" if source and run.stands_alone else "not reduced"
    cures = ", ".join([*finding.finer_cures, *finding.cures])
    print_row(label, left, run.lines, cures, finding.nearest.id if finding.nearest else "", f"{run.seconds:.0f}")


def _check(subjects: Sequence[tuple[str, Bug, list[str]]], out: Path, seed: int) -> None:
    print_head("bug", "operations left", "lines", "cures", "listed as", "CPU-s")
    runs = []
    for label, bug, names in subjects:
        options = [*names, f"--target={bug.target}", f"--seed={seed}", f"--programs={_MOST_CALLS}"]
        try:
            runs.append(checked(options, bug.environment, out / bug.name, "fullgraph" * bug.fullgraph))
            _check_row(label, runs[-1])
        except RuntimeError as error:
            print_row(label, "no run", "", str(error)[-120:], "", "")
    found = [run for run in runs if run.finding]
    short = sum(run.stands_alone and run.lines <= _SHORT for run in found)
    print(f"\nFound {len(found)} of {len(subjects)}, and reduced {short} to at most {_SHORT} lines that fail alone.")
    if found:
        print(f"The median is {statistics.median(run.seconds for run in found):.0f} CPU-seconds.")


def _other(tool: str, bugs: Sequence[Bug], seconds: float) -> None:
    print_head("bug", tool, "CPU-s")
    for bug in (bug for bug in bugs if tool == "test" or bug.framework == "torch"):
        if tool == "minifier":
            answer = others.minified(bug, seconds)
        else:
            answer = others.tested(bug) if tool == "test" else others.bisected(bug, seconds)
        print_row(_label(bug), answer.text, f"{answer.seconds:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tool", choices=("test", "check", "minifier", "bisector", "transformer"))
    parser.add_argument("--only", nargs="+", choices=BY_NAME, metavar="BUG")
    parser.add_argument("--out", type=Path, default=Path("runs/buried"))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--limit", type=float, default=90.0, help="CPU-seconds for each of torch's tools on each bug")
    asked = parser.parse_args()
    bugs = [BY_NAME[name] for name in asked.only] if asked.only else BUGS
    if asked.tool == "transformer":
        names = [f"{_TRANSFORMER}:transformer", f"--inputs={_TRANSFORMER}:inputs", f"--setup={_TRANSFORMER}:plant"]
        _check([("transformer", Bug("transformer", "torch:cpu:inductor"), names)], asked.out, asked.seed)
    elif asked.tool == "check":
        subjects = [
            (_label(bug), bug, [f"{bug.module}:{bug.name}", f"--inputs={bug.module}:{bug.inputs}"]) for bug in bugs
        ]
        _check(subjects, asked.out, asked.seed)
    else:
        _other(asked.tool, bugs, asked.limit)


if __name__ == "__main__":
    main()
