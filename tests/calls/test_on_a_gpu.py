"""`check` on a real card. These skip without one."""

import pytest

from harness.backends.targets import parse_target
from harness.calls.subject import Named
from harness.calls.triage import reproducer
from harness.campaign.checking import CheckPlan, run_check
from harness.check.probe import locate
from harness.worker.own_code import Imported, OwnCode
from harness.worker.pool import WorkerOptions, WorkerPool
from oracles.function_case import NEW_TENSORS, case_of
from reports.folder import finding_folder, load_files
from tests.harness.shorthand import ROOT, run_script

pytestmark = pytest.mark.gpu
EAGER, INDUCTOR = "torch:gpu:eager", "torch:gpu:inductor"


@pytest.fixture(scope="module", autouse=True)
def _card():
    with WorkerPool() as pool:
        if (report := locate(pool, parse_target(EAGER)).report).status != "ran":
            pytest.skip(report.reason)


def planted(trying, kernel, bug=""):
    name = f"benchmarks.checked.planted.{kernel}"
    return trying(f"{name}.{bug}".rstrip("."), f"{name}_reference", f"{name}_inputs")


def own(trying, function, reference, inputs):
    return trying(*(name and f"tests.calls.for_a_gpu:{name}" for name in (function, reference, inputs)))


def error_of_its_script(tried, described, folder):
    case = case_of(tried.call(**described))
    text = reproducer(tried.trials, case, parse_target(EAGER), tried.judged(EAGER, **described), {})
    return run_script(text, folder, PYTHONPATH=str(ROOT)).stderr


@pytest.mark.parametrize("layout", ["framed", "fenced", "fenced_before", "far", "offset", "transposed"])
def test_a_right_kernel_passes_in_any_memory(trying, layout):
    layouts = {"x": layout} | ({NEW_TENSORS: layout} if layout.startswith(("framed", "fenced")) else {})
    assert planted(trying, "layers:rms_norm").judged(EAGER, tokens=5, hidden=33, layouts=layouts).passed


def test_a_read_past_the_end_is_a_crash_and_the_next_call_has_a_new_worker(trying, tmp_path):
    stray = planted(trying, "layers:rms_norm", "reads_past_weight")
    fenced = {"tokens": 2, "hidden": 33, "layouts": {"weight": "fenced"}}
    assert stray.judged(EAGER, **fenced).wrong.does == "crashes its device"
    assert stray.judged(EAGER, tokens=2, hidden=32).passed
    assert "illegal memory access" in error_of_its_script(stray, fenced, tmp_path)


def test_an_offset_in_32_bits_shows_on_far_rows(trying):
    short = planted(trying, "experts:combine", "offset_in_32_bits")
    assert short.judged(EAGER, tokens=8, hidden=16).passed
    assert short.judged(EAGER, tokens=8, hidden=16, layouts={"rows": "far"}).wrong


def test_a_convolution_does_not_round_to_tf32(trying):
    assert own(trying, "convolved", None, "images").judged(EAGER, channels=64, gradient="dense").passed


def test_a_script_keeps_the_strides_and_sharing_of_the_makers_tensors(trying, tmp_path):
    early = own(trying, "read_then_doubled", "doubled_then_read", "overlapping")
    assert "Not equal to tolerance" in error_of_its_script(early, {"length": 4}, tmp_path)


@pytest.mark.parametrize("target", [EAGER, INDUCTOR])
def test_a_function_that_is_written_for_the_cpu_is_no_finding(trying, target):
    assert own(trying, "with_positions", None, "matrix").judged(target, rows=2, columns=3).passed
    judged = own(trying, "with_positions_on_the_cpu", None, "matrix").judged(target, rows=2, columns=3)
    assert judged.refusal.startswith("it runs only on the CPU")


def test_a_model_with_a_faulty_lowering_is_reduced_to_a_script_for_the_card(tmp_path):
    function, inputs, plant = (
        Imported("benchmarks.buried.transformer", name, str(ROOT)) for name in ("transformer", "inputs", "plant")
    )
    workers = WorkerOptions(own=OwnCode(setups=(plant,)))
    plan = CheckPlan(Named(function, inputs), tmp_path, 1, [INDUCTOR], calls=1, workers=workers)
    finding, *_ = run_check(plan, None, lambda *_: None, lambda _: None).findings
    assert (finding.confirmed, finding.source.operations) == (True, 1)
    assert "'cuda'" in load_files(finding_folder(tmp_path, finding.id)).reproducer
