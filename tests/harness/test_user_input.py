"""What a user types is used or refused, never dropped; and a command that checked nothing does not succeed."""

import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import typer

from harness import api, cli
from harness.campaign.availability import require_frameworks
from harness.check.probe import Probe
from harness.commands.saved import load_saved
from harness.explore.methods import Method
from harness.given.case_folder import load_cases
from harness.given.known_files import load_known_files
from harness.given.typos import typos_in_case, typos_in_known
from harness.jobs.dispatch import JobsLostError
from harness.worker.own_code import parse_own
from harness.worker.pool import WorkerOptions
from oracles.errors import InputError
from reports.finding import OwnNames
from reports.run import TargetRun
from tests.api.planted_faults import python_that_cannot_start, write_case
from tests.harness.shorthand import EXAMPLES, REAL_BUGS, ROOT
from tests.reports.sample_runs import finding, run_with, saved

ENTRY = """\
format = 2
[[issue]]
id = "{id}"
reason = "why"
targets = ["torch:cpu:inductor"]
versions = ">=2"
cures = ["{cure}"]
match = [{{kinds = ["value"], steps = ["gather spelling={spelling}"]}}]
"""
LAST_ROW = EXAMPLES / "last_row.json"


def write_known(path, id="one", cure="pattern_matcher", spelling="gather"):
    path.write_text(ENTRY.format(id=id, cure=cure, spelling=spelling))
    return path


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """In this process, which has already paid for the imports."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tensorparity", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def planned(command, monkeypatch):
    """The plan of a `fuzz`, with its options and what it printed."""

    def run(*arguments):
        plans = []
        monkeypatch.setattr("harness.commands.fuzz.run_plan", lambda *both: plans.extend(both))
        status, output = command("fuzz", "--no-shipped-known", *arguments)
        assert status == 0, output
        return *plans, output

    return run


def options_of_one_value(group, words=()):
    for name, each in group.commands.items():
        if hasattr(each, "commands"):
            yield from options_of_one_value(each, (name,))
        for option in each.params:
            if option.param_type_name == "option" and not (option.multiple or option.is_flag):
                yield (*words, name), option.opts[0]


def test_every_option_of_one_value_refuses_a_second(command):
    options = list(options_of_one_value(typer.main.get_command(cli.app)))
    assert (("known", "add"), "--known") in options
    for words, option in options:
        if option not in ("--time", "--history"):
            refusal = f"tensorparity: {option} is given 2 times, and takes one value\n"
            assert command(*words, option, "1", f"{option}=2") == (2, refusal)


def test_what_nox_presets_can_be_overridden_and_says_so(planned):
    plan, given, output = planned("--time=1h", "--history=a", "--time", "30m", "--history", "b")
    assert (plan.seconds, given.history) == (1800, Path("b"))
    assert output.count("the last one is used") == 2


@pytest.mark.parametrize(
    ("arguments", "methods"),
    [
        ([], Method.SCREENING | Method.ENUMERATION),
        (["--without=screening"], Method.ENUMERATION),
        (["--without=screening", "--without=enumeration"], Method.NONE),
        (["--dtype=int8"], Method.SCREENING),
        (["--family=matmul"], Method.SCREENING),
        (["--programs=5"], Method.NONE),
    ],
)
def test_the_options_decide_the_methods(planned, arguments, methods):
    assert planned(*arguments)[0].methods() == methods


def test_all_cases_and_known_issues_are_used(planned, tmp_path):
    write_case(tmp_path / "a/same.json", {"op": "flip"})
    write_case(tmp_path / "b/same.json", {"op": "copy"})
    known = [f"--known={write_known(tmp_path / f'{id}.toml', id)}" for id in ("one", "two", "one")]
    plan, *_ = planned("--cases", "a", "--cases", "b", "--cases", "a", *known)
    assert [case.program.steps[0].op for case in plan.cases.values()] == ["flip", "copy"]
    assert plan.cases.keys() == load_cases(tmp_path / "b", tmp_path / "a").keys()
    assert [each.issue.id for each in plan.known] == ["one", "two"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["fuzz", "--known=a.toml", "--known=b.toml"], "id: is in a.toml too"),
        (["fuzz", "--without=mutation"], "no longer has this method; leave the option out"),
        (["fuzz", "--without=weighting"], "no longer has this method; leave the option out"),
        (["fuzz", "--without=screenning"], "choose from screening, enumeration"),
        (["fuzz", "--python=tf=python", f"--python=tensorflow={sys.executable}"], "tf already has the build"),
        (["replay", LAST_ROW, "--python=jax=python", f"--python=jax={sys.executable}"], "jax already has the build"),
        (["fuzz", "--op=torch.bmm", "--target=torch:*", "--target=jax:*"], "--target jax:*"),
        (["replay", LAST_ROW, "--replace=torch.bmm=a:b", "--target=torch:*", "--target=jax:*"], "--target jax:*"),
        (["compare", "--old=jax==0.6.2", "--old=torch=python", "--target=torch:*"], "--old jax==0.6.2"),
        (["show", REAL_BUGS / "torch_alias_on_second_call.json", "--target=torch:*", "--target=jax:*"], "for jax"),
    ],
)
def test_a_value_that_would_have_no_effect_is_refused(command, tmp_path, arguments, words):
    python_that_cannot_start(tmp_path / "python")
    for name in ("a.toml", "b.toml"):
        write_known(tmp_path / name)
    status, output = command(*arguments)
    assert (status, words in output) == (2, True), output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fuzz", "--target", "torch:cpu:jit"], "unknown target"),
        (["fuzz", "--time", "soon"], "--time soon"),
        (["fuzz", "--shard", "3/2"], "--shard 3/2"),
        (["fuzz", "--family", "conv"], "--family conv"),
        (["fuzz", "--python", "jax=nowhere"], "not an executable"),
        (["fuzz", "--known", "absent.toml"], "absent.toml"),
        (["fuzz", "--cases", "."], "damaged.json"),
        (["fuzz", "--out", "taken"], "already holds run.json"),
        (["replay", "damaged.json"], "damaged.json: not valid JSON"),
        (["report", "taken"], "run.json"),
        (["known", "add", "taken", "--reason", "why"], "run.json"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(command, tmp_path, arguments, cause):
    (tmp_path / "damaged.json").write_text('{"format": 1, "prog')
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "run.json").write_text("mine")
    status, output = command(*arguments)
    assert (status, cause in output, output.count("\n")) == (2, True, 1), output
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["damaged.json", "run.json", "taken"]
    assert (tmp_path / "taken" / "run.json").read_text() == "mine"


def test_a_named_environment_must_have_its_framework(planned):
    plan, *_ = planned(f"--python=jax={sys.executable}")
    probes = {each: Probe(TargetRun(status="ran"), each.framework != "jax") for each in plan.selection.targets}
    with pytest.raises(InputError, match="jax"):
        require_frameworks(plan.selection, probes)


def test_a_bisection_drops_no_target(command, monkeypatch):
    monkeypatch.setattr("harness.bisect.index.Index.newest", lambda *_: True)
    status, output = command("bisect", LAST_ROW, "--good=1", "--bad=2", "--target=jax:cpu:jit", "--target=jax:gpu:jit")
    assert (status, "--target jax:gpu:jit: a bisection has one framework and device" in output) == (2, True)


def test_a_tilde_is_the_home_folder(planned, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    write_case(home / "cases/flip.json", {"op": "flip"})
    plan, given, _ = planned("--history=~/h.sqlite", "--cases=~/cases", "--out=~no-such-user")
    assert (given.history, list(plan.cases), plan.out) == (home / "h.sqlite", ["flip"], Path("~no-such-user"))
    assert api.load_case("~/cases/flip.json").digest == plan.cases["flip"].digest


@pytest.mark.parametrize(
    ("spelling", "words"),
    [({"torch": "indexadd"}, "did you mean index_add"), ({"pytorch": "flip"}, "did you mean torch")],
)
def test_a_mistyped_spelling_is_named_wherever_a_case_is_read(tmp_path, spelling, words):
    path = write_case(tmp_path / "cases/typo.json", {"op": "flip", "spelling": spelling})
    known = write_known(tmp_path / "known.toml")
    known.write_text(known.read_text() + 'case = "cases/typo.json"\n')
    readers = (api.load_case, load_saved, lambda _: load_cases(path.parent), lambda _: load_saved(path.parent))
    for read in (*readers, lambda _: load_known_files([known], shipped=False)):
        with pytest.raises(InputError, match=f"step y: spelling: .*{words}"):
            read(path)


@pytest.mark.parametrize(
    ("typo", "words"),
    [({"cure": "patern_matcher"}, "did you mean pattern_matcher"), ({"spelling": "gahter"}, "did you mean gather")],
)
def test_a_typo_in_a_known_issue_is_named(tmp_path, typo, words):
    with pytest.raises(InputError, match=f"issue 'one': .*{words}"):
        load_known_files([write_known(tmp_path / "known.toml", **typo)], shipped=False)


def test_what_was_shipped_or_stored_has_no_typo(tmp_path):
    stored = [load_known_files([path], shipped=False) for path in ROOT.glob("tests/formats/*/known.toml")]
    assert all(stored)
    shipped = load_known_files([], shipped=True)
    assert not [typo for issue, case, _ in shipped for typo in (*typos_in_known(issue), *typos_in_case(case))]
    assert api.load_case(write_case(tmp_path / "a.json", {"op": "flip", "spelling": {"onnx": "slice"}}))


def test_drawing_programs_leaves_nothing_in_the_working_folder(tmp_path):
    draw = "from strategies.batches import *; assert batch(1, 1, batch_features(1, 1, ['gather']))"
    subprocess.run([sys.executable, "-c", draw], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


def test_a_run_without_findings_is_no_passing_replay(command, tmp_path):
    status, output = command("replay", saved(tmp_path / "killed", run_with(state="running")))
    assert (status, "NOT CHECKED" in output) == (3, True)


@pytest.mark.parametrize(
    ("arguments", "missed"),
    [
        (["replay", "--target=[jt][ao][xr]*:cpu:eager", "--python=torch=python"], "torch:cpu:eager"),
        (["reduce", "--target=[jt][ao][xr]*:cpu:eager", "--python=torch=python"], "torch:cpu:eager"),
        (["reduce", "--target=jax:cpu:eager", "--target=jax:gpu:eager"], "jax:gpu:eager"),
    ],
)
def test_a_target_that_agrees_does_not_cover_for_one_that_is_broken_or_named(
    command, tmp_path, monkeypatch, arguments, missed
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    python_that_cannot_start(tmp_path / "python")
    status, output = command(*arguments, shutil.copy(LAST_ROW, tmp_path))
    assert (status, f"NOT CHECKED on {missed}" in output) == (3, True), output


def test_a_finding_needs_every_function_that_it_was_found_with(tmp_path):
    own = OwnNames(replace={"torch.index_add": "mine:add", "torch.gather": "mine:gather"})
    (found,) = load_saved(saved(tmp_path / "run", run_with(finding(own=own))))
    found.require(parse_own(["torch.gather=other:gather", "index_add=other:add"], []), None)
    with pytest.raises(InputError, match="was found with"):
        found.require(parse_own(["torch.gather=mine:gather"], []), None)


def test_a_busy_scheduler_is_not_called_gone(monkeypatch):
    distributed = pytest.importorskip("distributed")
    from harness.jobs import cluster

    monkeypatch.setattr(cluster, "_ANSWER_SECONDS", 0.2)
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local:
        jobs = cluster.DaskJobs(local.scheduler_address, WorkerOptions())
        resumed = threading.Event()
        local.scheduler.loop.add_callback(resumed.wait)
        try:
            with pytest.raises(JobsLostError, match="still connected, but has not answered"):
                jobs.current()
        finally:
            resumed.set()
            jobs.close()
