"""`junit.xml`: a suite for each target, with a test for its campaign and one for each finding on it."""

from collections import defaultdict
from datetime import UTC
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from reports import overview, reading
from reports.escaping import one_line, printable
from reports.finding import Finding
from reports.finding_page import account
from reports.run import Run, TargetRun

_RUN_SUITE = "run"


def _test(suite: str, name: str, seconds: float = 0.0) -> Element:
    return Element("testcase", classname=f"tensorparity.{suite}", name=name, time=f"{seconds:.3f}")


def _trust_test(run: Run) -> Element:
    test = _test(_RUN_SUITE, "can be trusted")
    if doubts := overview.doubts(run):
        SubElement(test, "error", type="problem", message=one_line(doubts[0])).text = printable("\n".join(doubts))
    remarks = ["\n  ".join([f"{heading}:", *lines]) for heading, lines in overview.remarks(run).items()]
    SubElement(test, "system-out").text = printable("\n".join([overview.headline(run), *overview.facts(run), *remarks]))
    return test


def _campaign_test(name: str, target: TargetRun) -> Element:
    test = _test(name, "campaign", overview.seconds_of(target) or target.cpu_seconds)
    if target.status == "failed":
        SubElement(test, "error", type="failed", message=one_line(target.reason)).text = printable(target.reason)
    elif target.status == "unavailable":
        SubElement(test, "skipped", message=one_line(f"unavailable: {target.reason}"))
    return test


def _finding_test(run: Run, name: str, finding: Finding) -> Element:
    # Named by id alone, so that CI follows it from night to night.
    test = _test(name, finding.id)
    evidence = finding.by_target[name]
    message = f"{finding.change or evidence.status}: {finding.title}"
    if evidence.status in run.failing_statuses():
        details = [*account(finding, run), reading.evidence_text(finding, name), overview.replay_command(run, finding)]
        failure = SubElement(test, "failure", type=finding.kind, message=one_line(message))
        failure.text = printable("\n\n".join(details))
    elif evidence.status != "fixed":
        reason = f" ({finding.known.reason})" if finding.known and evidence.status == "known" else ""
        SubElement(test, "skipped", message=one_line(message + reason))
    return test


def _totals(parent: Element) -> dict[str, str]:
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    seconds = sum(float(test.attrib["time"]) for test in parent.iter("testcase"))
    return {total: str(len(parent.findall(f".//{tag}"))) for total, tag in tags.items()} | {"time": f"{seconds:.3f}"}


def junit(run: Run) -> str:
    tests: dict[str, list[Element]] = defaultdict(list, {_RUN_SUITE: [_trust_test(run)]})
    for name, target in run.targets.items():
        tests[name].append(_campaign_test(name, target))
    for finding in overview.by_urgency(run):
        for name in finding.by_target:
            tests[name].append(_finding_test(run, name, finding))
    root = Element("testsuites", name="tensorparity")
    timestamp = run.started.astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds")
    for name, cases in tests.items():
        suite = SubElement(root, "testsuite", name=name, timestamp=timestamp)
        suite.extend(cases)
        suite.attrib |= _totals(suite)
    # Jenkins's schema has no `skipped` on the root.
    root.attrib |= {total: figure for total, figure in _totals(root).items() if total != "skipped"}
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'
