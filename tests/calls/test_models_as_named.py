"""Models as people name them: with weights, state and caches of their own."""

from importlib.util import find_spec

import pytest

from harness.calls.subject import Named
from harness.campaign.checking import CheckPlan, run_check
from harness.worker.own_code import Imported
from reports.folder import finding_folder
from tests.calls.saved_functions import command
from tests.harness.shorthand import ROOT, read_run

TORCH, KERAS, NNX = (f"tests.calls.models_in_{name}" for name in ("torch", "keras", "nnx"))
CLOSURE = """
import jax.numpy as jnp
import numpy as np

WEIGHTS = {"gain": jnp.arange(3.0)}

def scaled(x):
    return x * WEIGHTS["gain"]

def inputs(rows, dtype):
    return jnp.asarray(np.random.randn(rows, 3), dtype)
"""


def expected_values(model, call):
    expected = model.trials.expected(call, model.trials.made(call).content).content
    assert "unreached" not in expected
    return expected["values"]


def test_the_tensors_in_a_cache_are_compared(trying):
    right = trying(f"{TORCH}:with_cache", None, f"{TORCH}:rows")
    assert list(expected_values(right, right.call())["result"]) == ["result['cache'].keys[0]"]
    wrong = trying(f"{TORCH}:with_cache_wrong_when_compiled", None, f"{TORCH}:rows").judged("torch:cpu:aot").wrong
    assert wrong.path == "result['cache'].keys[0]"


def test_a_fault_of_eager_mode_does_not_hide_one_of_the_compiler(trying):
    model = trying(f"{TORCH}:with_a_fault_on_each_side", None, f"{TORCH}:many_rows")
    wrong = model.judged("torch:cpu:aot", gradient="broadcast").wrong
    assert (wrong.path, wrong.of_eager) == ("shift", False)


def test_a_graph_break_is_a_refusal_only_with_fullgraph(trying):
    model = trying(f"{TORCH}:with_a_graph_break", None, f"{TORCH}:rows")
    assert model.judged("torch:cpu:aot").passed
    assert model.judged("torch:cpu:aot", option="fullgraph").refusal.startswith("with fullgraph=True, it cannot")


def test_a_bug_that_needs_an_option_of_the_compiler_is_found_and_its_script_has_that_option(tmp_path):
    named = Named(*(Imported(TORCH, name, str(ROOT)) for name in ("paired", "pairs")))
    plan = CheckPlan(named, tmp_path, 0, ["torch:cpu:aot"], calls=20, stops_at_a_finding=True)
    (finding,) = run_check(plan, None, lambda *_: None, lambda _: None).findings
    assert finding.title.endswith("when it is compiled with dynamic=True")
    assert (finding.confirmed, finding.source.why_not, finding.source.calls) == (True, "", ["cat", "vmap"])
    assert "dynamic=True" in (finding_folder(tmp_path, finding.id) / "repro.py").read_text()


def test_counts_that_are_held_in_floats_are_exact(trying):
    judged = trying(f"{TORCH}:routed", None, f"{TORCH}:rows").judged()
    assert (judged.passed, judged.elements, judged.open_elements) == (True, 4, 0)


def test_lazy_weights_get_a_message(trying):
    assert "Call it once" in trying(f"{TORCH}:lazy", None, f"{TORCH}:rows").judged().refusal


def test_a_keras_model_computes_in_the_drawn_dtype_from_its_first_state(trying):
    model = trying(f"{KERAS}:trained", None, f"{KERAS}:rows")
    for dtype in ("bfloat16", "float32"):
        assert expected_values(model, model.call(dtype=dtype))["result"]["result"][0] == dtype
    assert model.judged("tf:cpu:xla", dtype="bfloat16").passed
    wrong = trying(f"{KERAS}:trained_twice_by_xla", None, f"{KERAS}:rows").judged("tf:cpu:xla").wrong
    assert (wrong.kind, wrong.path) == ("mutation", f"{KERAS}.MODEL.weights[4]")


@pytest.mark.skipif(not find_spec("flax"), reason="Flax is not installed")
def test_the_variables_of_an_nnx_model_are_converted_differentiated_and_compared(trying):
    model = trying(f"{NNX}:model", None, f"{NNX}:ids")
    values = expected_values(model, model.call(dtype="bfloat16", gradient="dense"))
    assert values["gradient"][f"{NNX}.model.layers.0.embedding"][0] == "bfloat16"
    assert values["input"][f"{NNX}.model.layers.1.mean"][1].any()
    assert model.judged("jax:cpu:jit", dtype="bfloat16", gradient="dense").passed


def test_each_dtype_is_compiled_before_other_sizes_are_and_weights_in_a_closure_are_named(tmp_path):
    (tmp_path / "model.py").write_text(CLOSURE)
    options = "--inputs=model:inputs", "--target=jax:cpu:jit", "--programs=9", "--seed=0", "--out=run"
    status, printed = command(tmp_path, "check", "model:scaled", *options)
    notes = "\n".join(read_run(tmp_path / "run")["notes"])
    assert (status, "no call had a verdict" in notes) == (0, False), printed
    assert "on jax:cpu:jit, gradients were not checked in bfloat16" in notes
    assert "gets no gradient: `model.WEIGHTS['gain']`" in notes
