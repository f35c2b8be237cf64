"""How long the reproducers of a run are: `python -m benchmarks.reproducer_sizes RUN`."""

import argparse
import statistics
from pathlib import Path

from oracles.stored_file import read_text
from reports.folder import finding_folder, load_run


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reproducer_sizes", description=__doc__)
    parser.add_argument("run", type=Path)
    run = parser.parse_args().run
    findings = load_run(run).findings
    groups = {"all": findings, "reduced": [each for each in findings if each.reduced]}
    for name, members in groups.items():
        scripts = [read_text(finding_folder(run, each.id) / "repro.py").splitlines() for each in members]
        lengths = [sum(bool(line.strip()) for line in lines) for lines in scripts]
        widths = [max(map(len, lines)) for lines in scripts]
        if members:
            print(
                f"{name}: {len(members)} reproducers, {sum(each.confirmed for each in members)} confirmed; "
                f"median {statistics.median(lengths):g} non-blank lines, {sum(n <= 25 for n in lengths)} within 25, "
                f"longest {max(lengths)}; {sum(width > 200 for width in widths)} with a line of over 200 characters"
            )


if __name__ == "__main__":
    main()
