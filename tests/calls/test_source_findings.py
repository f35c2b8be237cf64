"""`check` without a reference, on real bugs of the pinned releases."""

import signal
from pathlib import Path

import pytest

from harness.calls.subject import Named
from harness.campaign.checking import CheckPlan, run_check
from harness.worker.own_code import Imported
from oracles.function_case import FunctionCase
from reports.folder import finding_folder, load_files


def check(out, function, seed=1, say=lambda progress: None):
    named = Named(*(Imported("source_in_jax", name, str(Path(__file__).parent)) for name in (function, "with_starts")))
    run = run_check(CheckPlan(named, out, seed, ["jax:cpu:jit"], calls=1), None, lambda *_: None, say)
    return run, [load_files(finding_folder(out, finding.id)) for finding in run.findings]


def lines_left(finding):
    return [line.text.strip() for _, line in finding.source.left()]


@pytest.fixture(scope="module")
def two_bugs(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return out, *check(out, "with_two_bugs")


def test_two_bugs_of_one_function_are_two_red_findings_that_name_their_listed_bugs(two_bugs):
    _, run, _ = two_bugs
    assert run.exit_status() == 1
    assert {each.nearest.id: lines_left(each) for each in run.findings} == {
        "jax-shifted-self-update": ["return h.at[1:].set(h[:-1])[None]"],
        "jax-nested-dynamic-slice": [
            "page = lax.dynamic_slice_in_dim(x, outer, 3)",
            "window = lax.dynamic_slice_in_dim(page, inner, 2)",
        ],
    }
    assert all(each.status == "new" and "algsimp" in each.cures for each in run.findings)


def test_the_script_is_short_and_fails_alone_while_the_case_is_the_users_call(two_bugs):
    for files in two_bugs[2]:
        assert files.finding.confirmed
        assert "source_in_jax" not in files.reproducer
        assert len(files.reproducer.splitlines()) <= 25
        assert isinstance(files.case, FunctionCase)
        assert files.case.last.sizes == {}


def test_the_reports_mark_the_users_lines_and_link_the_listed_bug(two_bugs):
    out, run, _ = two_bugs
    shifted = next(each for each in run.findings if "set" in each.source.calls)
    ((_, line),) = shifted.source.left()
    for page in (finding_folder(out, shifted.id) / "finding.md", out / "report.html"):
        text = page.read_text().replace("&gt;", ">")
        assert f"> {line.number:>4}  {line.text}" in text
        assert "Probably the listed bug" in text
        assert shifted.nearest.link in text


def test_another_seed_gives_the_same_id_and_an_interruption_keeps_the_best_so_far(two_bugs, tmp_path):
    said = []

    def say(progress):
        said.append(progress)
        if "reducing:" in progress and any(each.startswith("reduced:") for each in said):
            signal.raise_signal(signal.SIGINT)

    run, (first, second) = check(tmp_path, "with_two_bugs", seed=2, say=say)
    assert run.state == "interrupted"
    assert first.finding.id in {each.id for each in two_bugs[1].findings}
    assert not second.finding.reduced
    assert 0 < second.finding.source.operations < second.finding.source.operations_before
    assert "def program(" in second.reproducer


def test_a_function_that_cannot_be_reduced_is_a_finding_that_says_why(tmp_path):
    def say(progress):
        if "not reduced" in progress:
            signal.raise_signal(signal.SIGINT)

    _, (files,) = check(tmp_path, "without_source", say=say)
    assert files.finding.status == "new"
    assert "the source of <lambda> cannot be read" in files.finding.source.summary
    assert "import source_in_jax" in files.reproducer
