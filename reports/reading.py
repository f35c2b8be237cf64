"""What a finding's evidence amounts to, in words that every report shares."""

from collections.abc import Collection, Iterable
from datetime import timedelta

from reports.finding import FAILING, Difference, Element, Evidence, Finding, Severity

SEVERITY_MEANINGS: dict[Severity, str] = {
    "silent": "a wrong result, with no sign of it",
    "crash": "the process ends or hangs",
    "error": "it raises on valid input",
    "edge": "it needs an empty tensor, NaN, infinity or an invalid program",
}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str], joint: str = "and") -> str:
    *others, last = list(names) or [""]
    return f"{', '.join(others)} {joint} {last}" if others else last


def percent(part: float, whole: float) -> str:
    """Never rounded to none or all."""
    share = f"{part / whole if whole else 0:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(share, share) if 0 < part < whole else share


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def framework_of(target: str) -> str:
    return target.partition(":")[0]


def mode_name(target: str) -> str:
    return target.rpartition(":")[2]


def frameworks_of(targets: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(framework_of, targets)))


def evidence_text(finding: Finding, target: str) -> str:
    """How it fared on one target, with the status there if that is not the finding's own."""
    evidence = finding.by_target[target]
    runs = counted(evidence.tried, "run")
    if not evidence.tried:
        text = "not replayed"
    elif evidence.reproduced:
        rate = f" (flaky, {percent(evidence.reproduced, evidence.tried)})" if evidence.flaky else ""
        text = f"failed {evidence.reproduced:,} of {runs}{rate}"
    else:
        text = f"{'failed when it was met, then ' * (evidence.status in FAILING)}passed {evidence.tried:,} of {runs}"
    if evidence.status == "unverified" and evidence.before:
        return f"{text}; it was {evidence.before} before"
    # A comparison's one word is its change.
    return text if finding.change or evidence.status == finding.status else f"{text}; {evidence.status} here"


def _sometimes_passes(evidence: Evidence) -> bool:
    return evidence.status in FAILING and evidence.reproduced < evidence.tried


def is_unsteady(finding: Finding) -> bool:
    return any(map(_sometimes_passes, finding.by_target.values()))


def why_unconfirmed(finding: Finding) -> str:
    if finding.reproducer_passes:
        return "the reproducer passed in a fresh process"
    if finding.origin == "history":
        return "the run that found it did not confirm it"
    if finding.change == "unchanged":
        return "a bug that both builds have gets no more experiments"
    if is_unsteady(finding):
        return "the case does not fail every time"
    if finding.status == "known":
        return "a known finding's reproducer is run only with time to spare"
    return "the run ended before the reproducer was tried"


def unsettled_text(finding: Finding) -> str:
    if finding.kind == "hang":
        return "It ran out of time, and no experiment has shown that it is neither merely slow nor an earlier bug."
    return "It resembles an earlier bug, and no experiment has shown whether it is that one."


def caveats(finding: Finding) -> dict[str, str]:
    """Reasons to read a finding with care: a short mark, and what it means."""
    marks = {}
    if not finding.settled and finding.verdict != "unsettled":
        marks["may be a repeat"] = unsettled_text(finding)
    if finding.reference_suspect:
        marks["reference suspect"] = (
            "Independent frameworks agree with each other against the NumPy reference, "
            "so the fault may be in tensorparity. Check the expected values before reporting it."
        )
    if flaky := {name: seen for name, seen in finding.by_target.items() if _sometimes_passes(seen)}:
        rates = (f"{seen.reproduced:,} of {counted(seen.tried, 'run')} on {name}" for name, seen in flaky.items())
        marks["flaky"] = (
            f"{'It' if finding.recurred else 'Tried again, it'} failed {listed(rates)}, so a pass proves little."
        )
    if not finding.confirmed:
        marks["unconfirmed"] = f"The script has not been seen to fail by itself: {why_unconfirmed(finding)}."
    if not finding.reduced:
        advice = "" if flaky or finding.source else "; tensorparity reduce shrinks it"
        marks["unreduced"] = f"The case may be larger than it needs to be{advice}."
    return marks


def issue_text(finding: Finding) -> str:
    if finding.known:
        return f"Listed as {finding.known.id}: {finding.known.reason}"
    if finding.nearest and finding.source and finding.source.likeness:
        return f"Probably the listed bug {finding.nearest.id}: {finding.nearest.reason} {finding.source.likeness}"
    return f"Not listed, but most like {finding.nearest.id}: {finding.nearest.reason}" if finding.nearest else ""


def pointers(finding: Finding) -> list[tuple[str, str]]:
    """What else to read before deciding about a finding, each as a sentence and a link, which may be empty."""
    found = [(issue_text(finding), issue.link)] if (issue := finding.known or finding.nearest) else []
    return [*found, (f"Probably the same bug as {listed(finding.related)}.", "")] if finding.related else found


def workarounds(finding: Finding) -> list[str]:
    """Any one of them makes the case pass."""
    return list(dict.fromkeys(filter(None, (*finding.finer_cures.values(), *finding.cures.values()))))


def workaround_title(finding: Finding) -> str:
    return "Workarounds, of which any one will do" if len(workarounds(finding)) > 1 else "Workaround"


def severity_legend(findings: Iterable[Finding]) -> str:
    present = {finding.severity for finding in findings}
    meanings = [f"{name}: {meaning}." for name, meaning in SEVERITY_MEANINGS.items() if name in present]
    return " ".join(meaning[0].upper() + meaning[1:] for meaning in meanings)


def cures_text(cures: Collection[str], finer_cures: Collection[str]) -> str:
    switches = f"{'any one of ' * (len(cures) > 1)}{', '.join(cures)}"
    return f"Cured by switching off {', or '.join(filter(None, (*finer_cures, switches)))}."


def cause_text(finding: Finding) -> str:
    """What the compiler's switches showed, or nothing if none was tried."""
    if finding.cures or finding.finer_cures:
        useless = finding.source.useless_cures if finding.source else []
        but = (
            f" That holds for the reduced function; the whole still fails without {listed(useless)}." if useless else ""
        )
        return f"{finding.blame} {cures_text(finding.cures, finding.finer_cures)}{but}".lstrip()
    return finding.blame or ("No switch that was tried cures it." if finding.not_cures else "")


def difference_text(difference: Difference) -> str:
    return f"{difference.name}, of shape {list(difference.shape)}, differs in {counted(difference.wrong, 'element')}"


ELEMENT_COLUMNS = ("element", "expected", "got", "allowed error")


def element_row(difference: Difference, element: Element) -> tuple[str, str, str, str]:
    place = f"{difference.name}{list(element.position) or ''}"
    return place, element.expected, element.got, "none (exact)" if element.bound == "0" else element.bound


def finding_folder_name(finding: Finding) -> str:
    """Relative to the run folder, so that it holds wherever the folder is copied."""
    return f"findings/{finding.id}"
