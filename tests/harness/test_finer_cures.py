"""Naming one pattern, decomposition or lowering of inductor."""

from importlib.util import find_spec

import pytest

from harness.backends.backend import Switch
from harness.backends.finer import MOST_TRIES, Tried, finer_cures
from harness.backends.targets import mode_of, parse_target
from harness.check.case import check_case
from oracles.case import Settings
from oracles.case_file import save_case
from reports import reading
from tests.harness.shorthand import case_of, faulty_torch, step, tensorparity
from tests.harness.triaging import SHIPPED_CASES, met, run_of, triaged

INDUCTOR = parse_target("torch:cpu:inductor")
MODE = mode_of(INDUCTOR)
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")
LOWERINGS = {f"the lowering of aten.op{number}.default" for number in range(30)}


def searched(outcome):
    """With a made-up compiler. `outcome` is given the lowerings that a switch turns off."""
    switches = []

    def tried(switch):
        switches.append(switch)
        return outcome({name for name in LOWERINGS if name.split()[-1] in switch.workaround})

    return list(finer_cures(MODE, (), tried)), len(switches)


def test_one_of_thirty_lowerings_is_found_by_halves():
    for wrong in LOWERINGS:
        found, tries = searched(lambda off, wrong=wrong: Tried(wrong in off, {MODE.parts.compiled, *LOWERINGS - off}))
        assert found == [wrong]
        assert tries <= 8


@pytest.mark.parametrize("notes", [set(), {MODE.parts.compiled, *LOWERINGS}], ids=["not compiled", "still used"])
def test_a_switch_that_changed_nothing_is_no_cure(notes):
    found, tries = searched(lambda off: Tried(True, notes) if off else Tried(False, LOWERINGS))
    assert found == []
    assert tries <= MOST_TRIES


def test_a_part_that_cannot_be_done_without_hides_no_other():
    needed, wrong = min(LOWERINGS), max(LOWERINGS)

    def outcome(off):
        return Tried(wrong in off and needed not in off, {MODE.parts.compiled, *LOWERINGS - off}, needed in off)

    assert searched(outcome)[0] == [wrong]


_SINE_IS_COSINE = """
from torch._inductor.lowering import aten, lowerings
lowerings[aten.sin.default] = lowerings[aten.cos.default]
"""
_LATE_BACKWARD = """
x = torch.ones(2, 2, requires_grad=True)
y = torch.compile(lambda x: x @ x.detach())(x)
notes.clear()
torch.autograd.grad(y, x, torch.ones(2, 2))
notes.add(f"fusion of {torch._inductor.config.max_fusion_size}")
"""


@needs_torch
def test_switches_reach_a_backward_pass_after_the_call_and_end_with_the_cleanup(pool):
    case = case_of({"x": "float32[2]"}, [step("copy", "y", "x")], ["y"], {"x": [1, 2]})

    def notes_with(*switches):
        source = "\n".join([*(switch.source for switch in switches), _LATE_BACKWARD])
        return check_case(pool, case, INDUCTOR._replace(mode="aot"), Switch("", source)).results[-1].notes

    product = "the lowering of aten.mm.default"
    switched = notes_with(MODE.switches(Settings())["fusion"], MODE.parts.without([product]))
    assert {MODE.parts.compiled, "fusion of 1"} <= switched
    assert product not in switched
    assert {product, "fusion of 64"} <= notes_with(MODE.parts.without(()))


@needs_torch
def test_a_new_finding_names_its_pattern_and_a_known_one_is_left_alone(pool):
    triage = triaged(pool, met(pool, SHIPPED_CASES["torch-inductor-cumsum-of-constant-dtype"], str(INDUCTOR)))
    [group] = triage.grouping.groups
    shown = triage.samples[group.shown.id]
    assert triage.narrowing(group.finding, shown) is None

    # The case is reduced already, and a second reduction would take most of a minute.
    new = group.finding.model_copy(update={"known": None, "first_mode": "inductor", "cures": {"pattern_matcher": ""}})
    triage.add(list(triage.narrowing(new, shown).run(pool)))
    [finding] = run_of(triage).findings
    assert finding.id == group.finding.id
    assert reading.cause_text(finding).startswith("Cured by switching off the pattern pointless_cumsum_replacement")
    assert "pointless_cumsum_replacement" in reading.workarounds(finding)[0]


@needs_torch
def test_reduce_names_a_faulty_lowering(tmp_path):
    fault = faulty_torch(tmp_path / "fault", _SINE_IS_COSINE)
    save_case(case_of({"x": "float32[]"}, [step("unary", "y", "x", fn="sin")], ["y"], {"x": 0}), tmp_path / "sin.json")
    reduced = tensorparity("reduce", tmp_path / "sin.json", f"--target={INDUCTOR}", **fault)
    assert "Cured by switching off the lowering of aten.sin.default." in reduced.stdout
    assert f"Workaround: {MODE.parts.without(['the lowering of aten.sin.default']).workaround}\n" in reduced.stdout
