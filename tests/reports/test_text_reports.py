import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness.triage.baseline import changes_since
from reports.escaping import markdown_text, one_line, printable, web_link
from reports.finding import STATUSES, Evidence
from reports.finding_page import finding_page
from reports.folder import load_finding, load_run
from reports.publish import publish
from reports.run import TargetRun
from reports.summary import SIZE_LIMIT
from reports.terminal import closing_summary, difference_table, matrix_table
from tests.reports.sample_runs import (
    EAGER,
    GPU,
    HOSTILE,
    INDUCTOR,
    JIT,
    MARKDOWN,
    REPRODUCER,
    finding,
    hostile_run,
    printed,
    ran,
    run_with,
    saved,
)


def one_of_each_status():
    return [finding(status, status=status, by_target={JIT: Evidence(status=status)}) for status in STATUSES]


def test_a_finding_page_has_what_a_tracker_asks_for():
    found = finding(reproduced=1, tried=4, reduced=False, confirmed=False, reference_suspect=True)
    page = finding_page(found, REPRODUCER, run_with(found))
    assert page.startswith("# take gives wrong values")
    facts = [REPRODUCER, "| 1.0 | 0.0 | 1.2e-07 |", "**wrong**", "0.10.2", "Some CPU", "Threads: 1"]
    marks = ["XLA_FLAGS=--some_flag", "flaky, 25%", "Unreduced", "Unconfirmed", "Reference suspect"]
    assert [text for text in (*facts, *marks) if text not in page] == []


@pytest.mark.parametrize(
    "text", [HOSTILE, "- item", "1. item", "12) 3. item", "4.", "__init__ a_b *c* ~~d~~ <b> \\| `e` ![f](g)", "---"]
)
def test_markdown_text_renders_as_itself(text):
    _, inline, _ = MARKDOWN.parse(markdown_text(text))
    assert [(token.type, token.content) for token in inline.children] == [("text", one_line(text))]


def test_a_long_text_loses_whole_words():
    text = "the function is a class, and it must override forward"
    for limit in range(4, len(text)):
        line = one_line(text, limit)
        assert len(line) <= limit
        assert text.startswith(line.removesuffix("…") + " ")


def test_a_long_trace_starts_with_a_whole_line():
    found = finding(trace="".join(f"frame number {number}\n" for number in range(1000)))
    shown = finding_page(found, REPRODUCER, run_with(found)).partition("…\n")[2]
    assert shown.startswith("frame number ")
    assert "frame number 999" in shown


@pytest.mark.parametrize("name", ["summary.md", "findings/take-1/finding.md"])
def test_hostile_text_stays_text_in_markdown(tmp_path, name):
    run = hostile_run()
    publish(saved(tmp_path, run, HOSTILE), run)
    text = (tmp_path / name).read_text(encoding="utf-8")
    html = MARKDOWN.render(text)
    assert text == printable(text)
    assert html.count("<h1>") == 1
    assert not any(tag in html for tag in ("<script", "<img", "<a ", "<td>a</td>"))


@pytest.mark.parametrize(
    ("link", "safe"),
    [
        ("https://example.org/issues/1?a=b#c", "https://example.org/issues/1?a=b#c"),
        ('http://example.org/"><b>', "http://example.org/%22%3E%3Cb%3E"),
        ("javascript:alert('https://example.org')", ""),
        ("file:///tmp", ""),
    ],
)
def test_only_web_links_are_links(link, safe):
    assert web_link(link) == safe


def test_the_summary_fits_a_job_summary(tmp_path):
    targets = [f"framework_number_{number}:cpu:eager" for number in range(400)]
    run = run_with(*(finding(f"bug-{number}", targets=targets, status="ongoing") for number in range(120)))
    for found in run.findings:
        found.by_target[JIT].status = "ongoing"
    publish(tmp_path, run)
    content = (tmp_path / "summary.md").read_bytes()
    assert len(content) <= SIZE_LIMIT
    assert content.endswith(b"has the rest.\n")


def test_junit_fails_what_fails_the_job(tmp_path):
    publish(tmp_path, run_with(*one_of_each_status(), targets={JIT: ran(), GPU: TargetRun(status="unavailable")}))
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    suite = root.find(f"testsuite[@name='{JIT}']")
    assert {test.get("name"): [child.tag for child in test] for test in suite} == {
        **{name: [] for name in ("campaign", "fixed")},
        **{name: ["failure"] for name in ("new", "returned")},
        **{name: ["skipped"] for name in ("unsettled", "ongoing", "known", "unverified")},
    }
    assert [suite.get(total) for total in ("tests", "failures", "errors", "skipped")] == ["8", "2", "0", "4"]
    assert (root.get("tests"), root.get("failures")) == ("10", "2")


def test_hostile_text_stays_text_in_junit(tmp_path):
    publish(tmp_path, hostile_run())
    assert ElementTree.parse(tmp_path / "junit.xml").find(".//error").text == printable(HOSTILE)


def test_a_killed_run_is_not_reported_as_clean(tmp_path):
    publish(tmp_path, run_with(state="running"))
    assert all("did not finish" in (tmp_path / name).read_text() for name in ("summary.md", "report.html", "junit.xml"))


def test_publishing_refreshes_findings_and_a_baseline_changes_no_status(tmp_path):
    run = run_with(finding(), finding("no-folder"))
    shutil.rmtree(saved(tmp_path, run) / "findings/no-folder")
    run.findings[0].hits = 41
    publish(tmp_path, run, changes_since(run_with(finding(), finding("absent")), run))
    assert load_finding(tmp_path / "findings/take-1").finding.hits == 41
    assert "41 hits" in (tmp_path / "findings/take-1/finding.md").read_text()
    assert "**not seen**" in (tmp_path / "summary.md").read_text()
    assert [found.status for found in load_run(tmp_path).findings] == ["new", "new"]


def test_publishing_does_not_follow_a_link_out_of_the_run(tmp_path):
    run = run_with(finding())
    folder = saved(tmp_path / "run", run) / "findings/take-1"
    outside = folder.rename(tmp_path / "outside")
    folder.symlink_to(outside)
    (outside / "finding.md").write_text("mine")
    publish(tmp_path / "run", run)
    assert (outside / "finding.md").read_text() == "mine"


def test_the_closing_summary_lists_what_needs_attention():
    no_gpu = TargetRun(status="unavailable", reason="no GPU")
    spellings = {"spelling:take/a": 0, "spelling:take/b": 0}
    targets = {JIT: ran(coverage=spellings), EAGER: ran(coverage=spellings | {"spelling:take/a": 1})}
    run = run_with(*one_of_each_status(), targets=targets | {GPU: no_gpu, "jax:gpu:eager": no_gpu})
    run.findings[-1].by_target[JIT].before = "fixed"
    text = printed(closing_summary(run, Path("out")))
    assert [status for status in STATUSES if f"out/findings/{status}" in text] == [
        "returned",
        "new",
        "unsettled",
        "ongoing",
    ]
    assert "1 known, 1 unverified, 1 fixed" in text
    assert f"{GPU}, jax:gpu:eager: no GPU" in text
    assert "1 of 2 spellings never ran" in text
    assert text.endswith("not a broken install.\n")


def test_the_table_of_targets_fits_80_columns():
    run = run_with(targets={INDUCTOR: ran("2.13.0+cpu", explore_seconds=5)})
    lines = printed(closing_summary(run, Path("out")), 80).splitlines()
    assert "unsupported" in lines[0]
    assert lines[2].split() == [INDUCTOR, "2.13.0+cpu", "10", "80", "0", "0", "100%"]


def test_hostile_text_stays_text_in_the_terminal():
    run = hostile_run()
    found = run.findings[0]
    for view in (closing_summary(run, Path(HOSTILE)), matrix_table(found.matrix), difference_table(found.difference)):
        text = printed(view)
        assert "[bold red]x[/] [/oops]" in text
        assert text == printable(text)
