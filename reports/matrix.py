"""One case on every target."""

from reports.finding import Cell, Finding
from reports.run import Run

OUTCOME_WORDS = {"agrees": "right", "mismatch": "wrong", "unsupported": "not expressible", "not-run": "not run"}


def outcome_word(cell: Cell, of_check: bool) -> str:
    return "no verdict" if of_check and cell.outcome == "unsupported" else OUTCOME_WORDS[cell.outcome]


def matrix_of(run: Run, finding: Finding) -> dict[str, Cell]:
    """With the target on which the case failed, and without those that could run nothing, which a report names once."""
    absent = {name for name, target in run.targets.items() if target.status == "unavailable"}
    cells = {name: cell for name, cell in finding.matrix.items() if cell.outcome != "not-run" or name not in absent}
    for name, evidence in finding.by_target.items():
        if evidence.reproduced and name in cells and cells[name].outcome == "agrees":
            cells[name] = Cell(outcome="agrees", detail="the bug showed here in another case, or on another try")
    own = finding.targets[0]
    # Reducing tries the simpler modes, selected or not, and the title names the first that fails.
    simplest = f"{own.rpartition(':')[0]}:{finding.first_mode}"
    if finding.first_mode and simplest != own and (simplest not in cells or cells[simplest].outcome == "not-run"):
        cells.pop(simplest, None)
        cells = {simplest: Cell(outcome="mismatch", detail="it failed here while it was reduced")} | cells
    outcome = cells[own].outcome if own in cells else "not-run"
    if outcome != "mismatch":
        again = ", though a later try passed" if outcome == "agrees" else ""
        cells[own] = Cell(outcome="mismatch", detail=f"it was found here{again}")
    return cells


def matrix_title(finding: Finding) -> str:
    if finding.origin == "history":
        return "This case on each target, when it was found"
    return "This case on each target" + (", with the old build" if finding.change == "fixed" else "")


def matrix_version(run: Run, finding: Finding, name: str) -> str:
    """The release that gave a cell. That of an earlier night is not on record."""
    if finding.origin == "history" or not (target := run.targets.get(name)):
        return ""
    return target.old_version if finding.change == "fixed" else target.version
