"""`check` on `torch:cpu:onnx`."""

from importlib.util import find_spec

import pytest

from harness.backends.targets import parse_target
from harness.calls.cures import cures_of
from oracles.function_case import case_of

pytestmark = pytest.mark.skipif(not find_spec("onnxruntime"), reason="ONNX Runtime is not installed")
ONNX, MODELS = "torch:cpu:onnx", "tests.calls.models_in_torch"


def test_a_module_with_state_passes_unless_it_writes_to_shared_memory(trying):
    model = trying(f"{MODELS}:streaming", None, f"{MODELS}:two_rows_and_a_scale")
    assert model.judged(ONNX, layouts={"x": "transposed"}, option="dynamic").passed
    assert model.judged(ONNX, layouts={"y": "shared"}).refusal.startswith("it refuses")


def test_shared_memory_excuses_no_other_error(trying):
    model = trying(f"{MODELS}:unexportable", None, f"{MODELS}:two_rows_and_a_scale")
    assert "nothing to do with memory" in model.judged(ONNX, layouts={"y": "shared"}).wrong.message


def test_an_operator_without_a_translation_is_a_refusal(trying):
    assert "No ONNX function" in trying(f"{MODELS}:ranked", None, f"{MODELS}:rows").judged(ONNX).refusal


def test_a_wrong_translation_is_blamed_on_the_exporter(trying):
    model = trying(f"{MODELS}:pooled", None, f"{MODELS}:rows")
    wrong = model.judged(ONNX).wrong
    cures = cures_of(model.trials, case_of(model.call()), parse_target(ONNX), wrong, lambda: True)
    assert (wrong.kind, cures.coarse) == ("value", {})
    assert cures.blame.startswith("The exporter is to blame")
