"""Every report tells the same story, and it is that of the exit status."""

import itertools
import re
from xml.etree import ElementTree

import pytest

from harness.merge.runs import merge_runs
from reports.finding import STATUSES, Evidence
from reports.folder import load_run
from reports.junit import junit
from reports.overview import headline
from reports.run import Builds, TargetRun
from tests.reports.sample_runs import (
    EAGER,
    INDUCTOR,
    JIT,
    LINK,
    WORKAROUND,
    comparison,
    finding,
    judged,
    listed_as,
    lookalikes,
    ran,
    run_with,
    saved,
    texts_of,
)

OF_THE_RUN = ("terminal", "summary", "page")
ENDINGS = [
    {},
    {"problems": ["the disk is full"]},
    {"state": "interrupted", "signal": 15},
    {"state": "interrupted"},  # a merged run, or one of an earlier format
    {"state": "running"},
]
CHANGES = {"new": "regressed", "returned": "regressed", "ongoing": "unchanged", "fixed": "fixed"}


def lacking(texts, phrase, names=OF_THE_RUN):
    return [name for name in names if phrase not in texts[name]]


def every_state():
    kinds = [(status, 1) for status in STATUSES] + [("unsettled", 0)]
    mixes = [mix for size in range(3) for mix in itertools.combinations(kinds, size)]
    for mix, ending, comparing, fail_on in itertools.product(mixes, ENDINGS, (False, True), ("new", "open")):
        findings = [
            finding(
                f"{status}-{reproduced}",
                status=status,
                change=CHANGES.get(status) if comparing else None,
                by_target={JIT: Evidence(status=status, reproduced=reproduced, tried=1)},
            )
            for status, reproduced in mix
        ]
        builds = {"jax": Builds(old="a", new="b")} if comparing else {}
        yield run_with(*findings, builds=builds, fail_on=fail_on, **ending)


def test_the_headline_and_junit_agree_with_the_exit_status():
    seen = set()
    for run in every_state():
        status = run.exit_status()
        root, words = ElementTree.fromstring(junit(run)), headline(run)
        failures, errors = int(root.get("failures")), int(root.get("errors"))
        seen.add(status)
        assert words.startswith(("No findings", "No regressions", "Nothing new")) == (status == 0), words
        assert (failures + errors == 0) == (status == 0), words
        assert bool(errors) == (status not in (0, 1) or run.state != "finished") == words.startswith("This run")
        assert ("cut short" in words) == (run.state != "finished")
        assert failures == sum(map(int, re.findall(r"(\d+) (?:\w+ finding|regression)", words))), words
        assert failures or status != 1
    assert seen == {0, 1, 3, 143}


@pytest.mark.parametrize("make", [run_with, comparison])
def test_no_report_of_an_interrupted_run_is_green(tmp_path, make):
    texts = texts_of(tmp_path, make(state="interrupted", signal=15, seconds=42, planned_seconds=600))
    assert not lacking(texts, "This run was cut short", texts)
    assert not lacking(texts, "interrupted by SIGTERM after 0:00:42 of 0:10:00", texts)
    assert not [text for text in texts.values() if re.search("No regressions|No finding|Nothing", text)]


def test_a_merge_that_fails_on_open_findings_says_so_in_its_reports_and_again_later(tmp_path):
    run = run_with(finding(status="ongoing", by_target={JIT: Evidence(status="ongoing", before="open")}))
    merge_runs([saved(tmp_path / "shard", run)], tmp_path / "merged", None, "open")
    stored = load_run(tmp_path / "merged")
    assert (stored.exit_status(), headline(stored)) == (1, "1 ongoing finding")
    assert ElementTree.parse(tmp_path / "merged" / "junit.xml").getroot().get("failures") == "1"


def test_a_regression_has_its_workaround_and_its_known_issue(tmp_path):
    cured = finding(change="regressed", known=listed_as(), cures={"algsimp": WORKAROUND})
    texts = texts_of(tmp_path, comparison(cured, finding("bare", change="regressed")))
    for phrase in (WORKAROUND, "Listed as old-friend", LINK):
        assert not lacking(texts, phrase, texts)
    assert not lacking(texts, "No workaround is known", ("page",))
    assert " ".join(cured.listing.split()) in texts["summary"]


def test_a_finding_names_the_nearest_issue_and_related_findings_and_still_fails_the_run(tmp_path):
    texts = texts_of(tmp_path, run := lookalikes())
    for phrase in ("Not listed, but most like cousin: Slices are merged.", LINK):
        assert not lacking(texts, phrase, texts)
    assert not lacking(texts, "Probably the same bug as two.", texts)
    assert not lacking(texts, "3 new findings")
    assert run.exit_status() == 1


@pytest.mark.parametrize(("count", "found"), [(0, "No fix was found."), (2, "The new build fixes 2 bugs.")])
def test_a_comparison_counts_its_fixes_and_says_how_little_it_looked(tmp_path, count, found):
    texts = texts_of(tmp_path, comparison(*(finding(f"bug-{n}", 0, 1, change="fixed") for n in range(count))))
    phrase = f"{found} Only 15% of the search (0:01:30 of 0:10:00) looked for fixes"
    assert not lacking(texts, phrase, (*OF_THE_RUN, "junit"))


@pytest.mark.parametrize(
    ("reproduced", "replays"),
    [(1, "failed 1 of 400 runs (flaky, <1%)"), (0, "failed when it was met, then passed 400 of 400 runs")],
)
def test_a_regression_that_seldom_fails(tmp_path, reproduced, replays):
    seldom = finding("rare", reproduced, 400, change="regressed", hits=20, reduced=False, confirmed=False, matrix={})
    texts = texts_of(tmp_path, comparison(seldom))
    assert not lacking(texts, "1 regression")
    assert not lacking(texts, "the case does not fail every time", texts)
    assert not lacking(texts, "fails more often than the old build (0.6.2)", ("summary", "page", "finding", "junit"))
    assert not lacking(texts, replays, ("page", "finding", "junit"))
    assert not [text for text in texts.values() if re.search("while the bug is there|reduce shrinks|run ended", text)]


@pytest.mark.parametrize(("version", "named"), [("", ""), ("0.10.2", "0.10.2 ")])
def test_builds_that_could_not_be_compared_are_named(tmp_path, version, named):
    broken = TargetRun(status="failed", reason="it does not import", version=version)
    texts = texts_of(tmp_path, comparison(targets={JIT: broken}, problems=[f"{JIT} did not run"]))
    assert not lacking(texts, f"Could not compare jax (jax==0.6.2) → {named}(this environment).", texts)
    assert not [text for text in texts.values() if re.search("Compared|No fix", text)]


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"reproducer_passes": 3}, "the reproducer passed in a fresh process"),
        ({"known": listed_as()}, "a known finding's reproducer is run only with time to spare"),
        ({"change": "unchanged"}, "a bug that both builds have gets no more experiments"),
        ({"origin": "history"}, "the run that found it did not confirm it"),
        ({}, "the run ended before the reproducer was tried"),
    ],
)
def test_why_a_finding_is_unconfirmed(tmp_path, fields, why):
    assert not lacking(texts_of(tmp_path, judged(finding(confirmed=False, **fields))), why, (*OF_THE_RUN, "finding"))


@pytest.mark.parametrize(
    ("make", "kind", "doubt"),
    [(judged, "value", "is that one"), (judged, "hang", "merely slow"), (comparison, "value", "is a regression")],
)
def test_an_unsettled_finding_says_once_what_is_open(tmp_path, make, kind, doubt):
    text = texts_of(tmp_path, make(finding(kind=kind, settled=False)))["finding"]
    assert (text.lower().count("unsettled"), text.count(doubt)) == (1, 1)


def test_every_report_explains_a_severity(tmp_path):
    texts = texts_of(tmp_path, judged(finding()))
    assert not lacking(texts, "a wrong result, with no sign of it", texts)


def test_time_by_target(tmp_path):
    targets = {JIT: ran(explore_seconds=50, triage_seconds=25), INDUCTOR: ran(explore_seconds=25)}
    texts = texts_of(tmp_path, run_with(targets=targets))
    assert not lacking(texts, f"{JIT} 0.10.2 10 80 0 0 75%", ("terminal", "summary"))
    assert not lacking(texts, "Triage took 25% of the time.")
    assert ElementTree.parse(tmp_path / "junit.xml").find(f"testsuite[@name='{JIT}']").get("time") == "75.000"


def test_one_known_issue_is_shown_once_unless_it_leaves_a_finding_unexplained(tmp_path):
    run = judged(
        finding("stored", known=listed_as(targets=[EAGER]), target=EAGER),
        finding("old-friend", known=listed_as()),
        finding("elsewhere", known=listed_as(targets=[])),
    )
    texts = texts_of(tmp_path, run)
    assert not lacking(texts, "1 known")
    assert not lacking(texts, "1 new finding")
    assert f"{JIT} {EAGER} findings/old-friend" in texts["summary"]
    assert "findings/stored" not in texts["summary"]
    assert len(run.findings) == 3


def test_a_green_run_names_what_it_never_reached(tmp_path):
    counts = {"dtype:int8": 9, "dtype:bool": 0, "dtype:complex128": 0, "layout:offset": 4, "layout:stride-0": 0}
    targets = {
        JIT: ran(coverage=counts),
        EAGER: ran(coverage={"dtype:int8": 0, "dtype:bool": 0, "layout:offset": 1}),
        INDUCTOR: ran(coverage={"dtype:int8": 0}, programs=0),
    }
    texts = texts_of(tmp_path, run_with(targets=targets))
    gaps = (
        f"No verdict on {JIT} for bool, complex128, stride-0 tensors. No verdict on {EAGER} for int8, bool tensors. "
        f"No verdict on {INDUCTOR} for any drawn program."
    )
    assert not lacking(texts, gaps, texts)


def test_a_green_run_says_how_much_it_excused(tmp_path):
    limits = {"too-slow: it would take minutes": 30, "graph-break: Dynamo gave up": 10}
    target = ran(programs=50, unsupported=40, limits=limits, skipped={"take-1": 10}, trimmed={"masks": 5})
    texts = texts_of(tmp_path, run_with(targets={JIT: target}))
    excused = (
        "Of 100 programs, 40 (40%) met a limit (chiefly too-slow 30, graph-break 10); "
        "10 (10%) resembled a finding, and were skipped; 5 (5%) ran without some data sets."
    )
    assert not lacking(texts, excused, texts)


def test_a_run_that_reached_everything_lists_no_gap(tmp_path):
    texts = texts_of(tmp_path, run_with(targets={JIT: ran(coverage={"dtype:int8": 1, "layout:offset": 1})}))
    assert not [text for text in texts.values() if re.search("No verdict|Not checked", text)]
