"""Reproducers and `show`: a script fails exactly while its bug is there, and reads as a person's would."""

import itertools
import signal
from dataclasses import replace

import numpy as np
import pytest

from harness.backends import backends
from harness.backends.backend import Switch
from harness.backends.emit import emit
from harness.backends.targets import mode_of, parse_target
from harness.check.case import check_case
from harness.experiments.verify import run_reproducer
from harness.script.literals import numpy_text
from harness.script.writer import Circumstances, script
from harness.triage.describe import describe
from harness.worker.pool import WorkerPool
from oracles.reference import expectations
from oracles.verdict import Mismatch, Tensor, wrong_elements
from tests.harness.shorthand import (
    EXAMPLES,
    ROOT,
    TORCH,
    case_of,
    faulty_torch,
    run_script,
    seeded_cases,
    step,
    tensorparity,
)

_RUN_IT = "exec({text!r}, {{'__name__': 'script'}})\n"
_AS_A_FRESH_JAX = f"""\
jax.config.update("jax_enable_x64", False)
try:
    {_RUN_IT}
finally:
    jax.config.update("jax_enable_x64", True)
"""
FLIP = case_of({"x": "float32[3]"}, [step("flip", "y", "x")], ["y"], {"x": [1.0, 2.0, 3.0]})
_IDLE = case_of({"x": "float32[1]"}, [step("unary", "y", "x", fn="neg")], ["y"], {"x": [1]})


def failure_of(pool, text, target=TORCH, patch=""):
    """A worker runs it, which spares each script the import."""
    source = emit(_IDLE, backends()[target.framework], target._replace(mode="eager"))
    running = (_AS_A_FRESH_JAX if target.framework == "jax" else _RUN_IT).format(text=text)
    program = f"{patch}\n{running}{source.program}"
    return pool.run(replace(source, program=program, own_process=bool(patch)), target)[-1].failure


def right_cases(pool, target, count):
    cases = (case for case in seeded_cases(1000, data_sets=3) if len(case.program.operations()) < 7)
    cases = (case.with_settings(mode_of(target).explored_settings(case.settings)) for case in cases)
    verdicts = ((case, check_case(pool, case, target)) for case in cases)
    return itertools.islice(
        (case for case, v in verdicts if not (v.limit or v.mismatches or v.results[-1].failure)), count
    )


def pretended_mismatch(case):
    """As if the first element of an output had been wrong, in the last call."""
    for name, expected in expectations(case)[-1].outputs.items():
        got = np.array(~expected.value if expected.dtype == "bool" else expected.value * 2 + 7)
        if wrong_elements(expected, got).any():
            return Mismatch("value", len(case.calls) - 1, "", name, expected, Tensor(expected.dtype, got))
    return None


@pytest.mark.parametrize(
    ("target", "count"), [("torch:cpu:eager", 120), ("torch:cpu:aot", 4), ("tf:cpu:eager", 30), ("jax:cpu:jit", 20)]
)
def test_a_script_passes_where_the_framework_is_right(pool, target, count):
    """Duplicate writes, bounds, layouts and later calls included."""
    target, scripts = parse_target(target), 0
    for number, whole in enumerate(right_cases(pool, target, count)):
        case = whole if number % 2 else whole.with_calls(whole.calls[:1])
        for bare, mismatch in ((True, None), (number % 4 < 2, pretended_mismatch(case))):
            text = script(case, target, mismatch, bare=bare)
            assert failure_of(pool, text, target) is None, text
            scripts += 1
    assert scripts == 2 * count


VECTOR = {"x": [1.0, 2.0, 3.0]}
DUPLICATES = case_of(
    {"x": "float32[3]", "i": "int64[3]"},
    [step("scatter", "y", "x", "i", "x")],
    ["y"],
    VECTOR | {"i": [0, 0, 1]},
)
LONG = case_of({"x": "float32[900]"}, [step("flip", "y", "x")], ["y"], {"x": np.sin(np.arange(900)).tolist()})
INVALID = case_of(
    {"x": "float32[1,1]", "i": "int64[1]"},
    [step("misuse", "y", "x", "i", mistake="read")],
    ["y"],
    {"x": [[1]], "i": [7]},
)
_FLIP = "real = torch.Tensor.flip\ntorch.Tensor.flip = lambda x, axis: "
FAULTS = {
    "value": (FLIP, f"{_FLIP}x.clone()"),
    "shape": (FLIP, f"{_FLIP}real(x, axis)[None]"),
    "dtype": (FLIP, f"{_FLIP}real(x, axis).double()"),
    "mutation": (FLIP, f"{_FLIP}(real(x, axis), x.zero_())[0]"),
    "exception": (FLIP, f"{_FLIP}x.view(7)"),
    "alias": (
        case_of({"x": "float32[3]"}, [step("copy", "y", "x")], ["y"], VECTOR),
        "torch.Tensor.clone = lambda x: x",
    ),
    "value of a duplicate": (DUPLICATES, "torch.Tensor.scatter = lambda *_: torch.tensor([3.0, 3.0, 3.0])"),
    "value among many": (LONG, f"{_FLIP}real(x, axis).index_fill(0, torch.tensor([500]), 9)"),
    "missing-error": (INVALID, "torch.Tensor.__getitem__ = lambda x, i: x"),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_script_fails_with_the_bug_and_passes_without(pool, kind):
    case, patch = FAULTS[kind]
    mismatch = check_case(pool, case, TORCH, Switch("", patch, own_process=True)).mismatches[0]
    assert mismatch.kind == kind.split()[0]
    bare, careful = (script(case, TORCH, mismatch, bare=bare) for bare in (True, False))
    assert len(bare.replace("\n\n", "\n").splitlines()) <= 10
    for text in (bare, careful):
        assert failure_of(pool, text) is None, text
        assert failure_of(pool, text, patch=patch).summary.startswith(
            "RuntimeError" if mismatch.failure else "AssertionError"
        )
    if kind in ("shape", "missing-error"):
        assert run_reproducer(pool, f"import torch\n{patch}\n{bare}", TORCH, mismatch)


def test_a_reproducer_is_what_a_person_would_write():
    expected = expectations(FLIP)[0].outputs["y"]
    mismatch = Mismatch("value", 0, "", "y", expected, Tensor("float32", np.float32([1, 2, 3])))
    assert script(FLIP, TORCH._replace(mode="inductor"), mismatch, bare=True) == (
        "import numpy as np\nimport torch\n\n"
        "def f(x):\n    return x.flip(0)\n\n"
        "x = torch.tensor([1.0, 2.0, 3.0])\n"
        "got = torch.compile(f, fullgraph=True)(x)\n"
        "np.testing.assert_array_equal(got.numpy(), [3.0, 2.0, 1.0])  # got [1., 2., 3.]\n"
    )
    assert describe(FLIP, TORCH, mismatch).title == "flip gives wrong values"


def test_an_error_in_the_program_does_not_confirm_a_wrong_value(pool):
    assert not run_reproducer(pool, "def f():\n    assert False\n\ngot = f()\n", TORCH, Mismatch("value", 0, ""))


def test_a_value_may_have_any_name_that_a_script_uses(pool):
    steps = [step("flip", "f", "got"), step("copy", "np", "f"), step("binary", "body", "np", "f", fn="add")]
    case = case_of({"got": "float32[3]"}, steps, ["body"], {"got": [1, 2, 3]}, {"got": [4, 5, 6]})
    assert failure_of(pool, script(case, TORCH, bare=True)) is None


def test_a_flag_stays_text(tmp_path):
    flag = "\"); raise SystemExit(7) # '\\\n"
    text = script(FLIP, TORCH, run=Circumstances(flags={"XLA_FLAGS": flag}))
    assert run_script(f"{text}assert os.environ['XLA_FLAGS'] == {flag!r}", tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("array", "text"),
    [
        (np.arange(3, 9).reshape(2, 3), "np.arange(3, 9).reshape(2, 3)"),
        (np.full(9, 2.5), "np.full((9,), 2.5)"),
        (np.float32([0.1, np.nan]), 'np.float32([0.1, float("nan")])'),
        (np.arange(1000) % 97 + 1, "np.resize(np.arange(1, 98), (1000,))"),
    ],
)
def test_shorthands(array, text):
    assert numpy_text(array) == text
    np.testing.assert_array_equal(eval(text), array)


def test_show_prints_code_that_runs(tmp_path):
    shown = tensorparity("show", EXAMPLES / "padded_sequences.json", "--target", "jax:cpu:jit")
    assert "jax.jit(f)" in shown.stdout
    assert run_script(shown.stdout, tmp_path).returncode == 0
    assert tensorparity("show", EXAMPLES / "last_row.json", "--target", "*").stdout.count("\nimport numpy") == 4


def test_show_prints_a_findings_own_reproducer_or_writes_it_for_another_framework():
    (folder,) = (ROOT / "tests" / "formats" / "1" / "run" / "findings").iterdir()
    assert tensorparity("show", folder).stdout.endswith((folder / "repro.py").read_text())
    assert "import torch" in tensorparity("show", folder, "--target", "torch:*").stdout


def test_a_crash_on_a_later_call_keeps_the_data_that_caused_it(monkeypatch, tmp_path):
    patch = (
        "import os\nreal = torch.gather\ntorch.gather = lambda x, dim, i: os.abort() if x[0] > 5 else real(x, dim, i)"
    )
    monkeypatch.setenv(*faulty_torch(tmp_path, patch).popitem())
    calls = [{"x": [first, 2], "i": [1]} for first in (1, 9)]
    case = case_of({"x": "float32[2]", "i": "int64[1]"}, [step("gather", "y", "x", "i")], ["y"], *calls)
    with WorkerPool() as pool:
        (crash,) = check_case(pool, case, TORCH).mismatches
    assert run_script(script(case, TORCH, crash), tmp_path).returncode == -signal.SIGABRT


def test_a_reproducer_fails_for_an_error_that_is_only_just_past_the_bound(monkeypatch, tmp_path):
    case = case_of({"x": "float32[1]"}, [step("unary", "y", "x", fn="sin")], ["y"], {"x": [0.5]})
    expected = expectations(case)[0].outputs["y"]
    wrong = np.nextafter((expected.value + expected.error).astype("float32"), np.float32(1))
    monkeypatch.setenv(*faulty_torch(tmp_path, f"torch.sin = lambda x: torch.tensor({wrong.tolist()})").popitem())
    with WorkerPool() as pool:
        (mismatch,) = check_case(pool, case, TORCH).mismatches
    assert run_script(script(case, TORCH, mismatch), tmp_path).returncode == 1
