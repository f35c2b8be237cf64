"""What a finding's evidence amounts to, in words that every report shares."""

import shlex
from collections.abc import Iterable, Mapping

from reports.finding import Cell, Difference, Element, Evidence, Finding

OUTCOME_WORDS = {"agrees": "right", "mismatch": "wrong", "unsupported": "not expressible", "not-run": "not run"}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def framework_of(target: str) -> str:
    return target.partition(":")[0]


def mode_of(target: str) -> str:
    return target.rpartition(":")[2]


def frameworks_of(targets: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(framework_of, targets)))


def _contrast(framework: str, right: list[str], wrong: list[str]) -> str:
    if not right:
        return f"{framework}: wrong on every target that ran it"
    if all(":gpu:" in name for name in wrong) and any(name.replace(":gpu:", ":cpu:") in right for name in wrong):
        return f"{framework}: CPU right, GPU wrong"
    if all(":cpu:" in name for name in wrong) and any(name.replace(":cpu:", ":gpu:") in right for name in wrong):
        return f"{framework}: GPU right, CPU wrong"
    eager_right, eager_wrong = (any(name.endswith(":eager") for name in names) for names in (right, wrong))
    if eager_right and not eager_wrong:
        return f"{framework}: eager right, compiled wrong"
    if not eager_right and all(name.endswith(":eager") for name in wrong):
        return f"{framework}: compiled right, eager wrong"
    return f"{framework}: right on some targets, wrong on others"


def matrix_reading(matrix: Mapping[str, Cell]) -> str:
    """The cross-check in one line, such as "torch: eager right, compiled wrong; right in jax, tf"."""
    right = [name for name, cell in matrix.items() if cell.outcome == "agrees"]
    wrong = [name for name, cell in matrix.items() if cell.outcome == "mismatch"]
    if not wrong:
        return "right on every target that ran it" if right else "not cross-checked"
    clauses = [
        _contrast(framework, *([name for name in names if framework_of(name) == framework] for names in (right, wrong)))
        for framework in frameworks_of(wrong)
    ]
    if witnesses := [framework for framework in frameworks_of(right) if framework not in frameworks_of(wrong)]:
        clauses.append(f"right in {', '.join(witnesses)}")
    return "; ".join(clauses)


def evidence_text(evidence: Evidence) -> str:
    if not evidence.tried:
        return "not replayed"
    rate = f" (flaky, {evidence.reproduced / evidence.tried:.0%})" if evidence.flaky else ""
    return f"failed {evidence.reproduced} of {counted(evidence.tried, 'run')}{rate}"


def caveats(finding: Finding) -> dict[str, str]:
    """Reasons to read a finding with care: a short mark, and what it means."""
    marks = {}
    if not finding.settled:
        marks["unsettled"] = "It resembles a known issue or an earlier finding, and " + (
            "no experiment has yet shown whether it is that bug." if finding.recurred else "did not fail again."
        )
    if finding.reference_suspect:
        marks["reference suspect"] = (
            "Independent frameworks agree with each other against the NumPy reference, "
            "so the fault may be in tensorparity. Check the expected values before reporting it."
        )
    if flaky := {name: evidence for name, evidence in finding.by_target.items() if evidence.flaky}:
        rates = ", ".join(f"{seen.reproduced} of {seen.tried} runs on {name}" for name, seen in flaky.items())
        marks["flaky"] = f"It failed {rates}."
    if not finding.confirmed:
        marks["unconfirmed"] = "The reproducer has not been seen to fail in a fresh process."
    if not finding.reduced:
        marks["unreduced"] = "The case may be larger than it needs to be; tensorparity reduce shrinks it."
    return marks


def cause_text(finding: Finding) -> str:
    """What the compiler's switches showed, or nothing if none was tried."""
    if finding.cures:
        each = "any one of " if len(finding.cures) > 1 else ""
        return f"Cured by switching off {each}{', '.join(finding.cures)}."
    return "No switch that was tried cures it." if finding.not_cures else ""


def difference_text(difference: Difference) -> str:
    return f"{difference.name}, of shape {list(difference.shape)}, differs in {counted(difference.wrong, 'element')}"


ELEMENT_COLUMNS = ("element", "expected", "got", "allowed error")


def element_row(difference: Difference, element: Element) -> tuple[str, str, str, str]:
    place = f"{difference.name}{list(element.position) or ''}"
    return place, element.expected, element.got, "none (exact)" if element.bound == "0" else element.bound


def finding_folder_name(finding: Finding) -> str:
    """Relative to the run folder, so that it holds wherever the folder is copied."""
    return f"findings/{finding.id}"


def replay_command(finding: Finding) -> str:
    return shlex.join(["tensorparity", "replay", finding_folder_name(finding), *finding.own.options()])


def search_words(finding: Finding) -> str:
    known = [finding.known.id, finding.known.reason] if finding.known else []
    texts = [finding.id, finding.title, finding.kind, finding.severity, finding.message, finding.raised_in]
    return " ".join([*texts, *finding.listing.split(), *finding.targets, *finding.cures, *known, *caveats(finding)])
