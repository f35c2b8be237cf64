"""What a machine with a GPU changes, as far as that can be shown without one."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

from harness.backends import backends
from harness.backends.emit import emit
from harness.backends.targets import all_targets, mode_of, parse_target
from harness.check.case import check_case, check_source
from harness.own.guards import FENCED
from harness.script.writer import script
from harness.worker.environment import process_environment
from harness.worker.pool import UnavailableError, WorkerPool
from oracles.reference import expectations
from tests.harness.shorthand import case_of, step

DTENSOR, JAX = parse_target("torch:cpu:sharded"), parse_target("jax:cpu:eager")
FLIP = case_of({"x": "float32[2]"}, [step("shard", "s", "x", axes=[0]), step("flip", "y", "s")], ["y"], {"x": [1, 2]})
# A device that PyTorch counts as it would a card, and then a gradient as an eager case would have left behind.
AFTER_AN_EAGER_GRADIENT = """\
if {visible}:
    torch.utils.backend_registration._setup_privateuseone_for_python_backend()
torch.ones(1, requires_grad=True).sum().backward()
"""


def variables_set_by(text):
    """By the lines of a reproducer that come before its framework's import."""
    opening = text[: text.index("\nimport ", text.index("os.environ"))]
    command = [sys.executable, "-c", f"{opening}\nprint(*(f'{{k}}={{v}}' for k, v in os.environ.items()))"]
    return subprocess.run(command, env={}, capture_output=True, text=True, check=True).stdout.split()


def sharded_gradient(pool, visible):
    product = {"params": ["a", "b"], "steps": [step("binary", "r", "a", "b", fn="mul")], "result": "r"}
    steps = [step("shard", "s", "x", axes=[0]), step("backward", "g", "w", "s", body=product)]
    case = case_of({"x": "float32[2]", "w": "float32[2]"}, steps, ["g"], {"x": [1, 2], "w": [3, 4]})
    source = emit(case, backends()["torch"], DTENSOR)
    program = AFTER_AN_EAGER_GRADIENT.format(visible=visible) + source.program
    return check_source(pool, replace(source, program=program, own_process=True), DTENSOR, expectations(case))


def test_a_card_does_not_keep_a_sharded_gradient_from_following_an_eager_one(pool):
    verdict = sharded_gradient(pool, "os.environ.get('CUDA_VISIBLE_DEVICES') != '-1'")
    assert verdict.results[0].outputs["g"].array.tolist() == [1, 2]


def test_a_device_that_cannot_be_hidden_makes_no_finding(pool):
    with pytest.raises(UnavailableError, match="autograd has threads for a device"):
        sharded_gradient(pool, "True")


def test_only_gpu_targets_see_the_card_that_the_user_chose(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3")
    for target in all_targets():
        seen = [
            (os.environ | process_environment(target, tmp_path, card))["CUDA_VISIBLE_DEVICES"] for card in (None, "3")
        ]
        assert seen == (["2,3", "3"] if target.device == "gpu" else ["-1", "-1"])


@pytest.mark.parametrize("bare", [True, False])
@pytest.mark.parametrize(
    ("target", "variable"),
    [
        ("jax:gpu:eager", "XLA_PYTHON_CLIENT_PREALLOCATE=false"),
        ("jax:gpu:jit", "XLA_PYTHON_CLIENT_PREALLOCATE=false"),
        ("tf:gpu:xla", "TF_FORCE_GPU_ALLOW_GROWTH=true"),
        ("torch:cpu:sharded", "CUDA_VISIBLE_DEVICES=-1"),
        ("torch:cpu:triton", "CUDA_VISIBLE_DEVICES=-1"),
    ],
)
def test_a_reproducer_takes_no_more_of_a_card_than_it_needs(target, variable, bare):
    assert variable in variables_set_by(script(FLIP, parse_target(target), bare=bare))


@pytest.mark.parametrize("target", ["jax:cpu:eager", "tf:cpu:xla"])
def test_a_switch_by_flags_proves_that_xla_read_them(pool, target):
    target = parse_target(target)
    switch = mode_of(target).switches(FLIP.settings)["algsimp"]
    verdict = check_case(pool, FLIP, target, switch)
    assert (verdict.limit, verdict.mismatches) == (None, [])


def test_a_switch_works_in_a_worker_that_starts_xla_as_it_looks_for_its_device(monkeypatch):
    """As a GPU's does. Flags that come any later are ignored, and then the case counts neither as cured nor as not."""
    jax = backends()["jax"]
    monkeypatch.setattr(jax, "facts", lambda _: "import jax\nversion, device = jax.__version__, str(jax.devices())")
    monkeypatch.setattr(jax, "preload", "")
    monkeypatch.setattr(jax, "read_late", ())
    switch = mode_of(JAX).switches(FLIP.settings)["algsimp"]
    too_late = switch._replace(
        source=f"import os\nos.environ.update({switch.environment})\n{switch.source}", environment={}
    )
    with WorkerPool() as pool:
        in_time, late = (check_case(pool, FLIP, JAX, each) for each in (switch, too_late))
    assert (in_time.limit, in_time.mismatches, late.limit.name) == (None, [], "ignored-switch")


def test_a_switch_keeps_the_users_own_flags(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_enable_fast_math=true")
    flags = mode_of(JAX).switches(FLIP.settings)["cse"].environment["XLA_FLAGS"].split()
    assert flags[:2] == ["--xla_cpu_enable_fast_math=true", "--xla_disable_hlo_passes=cse"]


@pytest.mark.parametrize("name", ["jax:{}:eager", "jax:{}:jit", "tf:{}:xla"])
def test_a_gpu_has_no_switch_of_the_cpus_code_generator(name):
    cpu, gpu = (parse_target(name.format(device)) for device in ("cpu", "gpu"))
    on_cpu, on_gpu = (mode_of(target).switches(FLIP.settings).keys() for target in (cpu, gpu))
    assert on_cpu - on_gpu == {"fast_min_max", "ynn_fusion"}


def test_a_gpus_worker_looks_for_its_device_in_a_fork_and_a_switch_gets_a_fresh_one(monkeypatch):
    jax, on_gpu = backends()["jax"], JAX._replace(device="gpu")
    facts = "import jax, os\nversion, device = jax.__version__, f'{os.getpid() != os.getpgrp()} {jax.devices()}'"
    monkeypatch.setattr(jax, "facts", lambda _: facts)
    monkeypatch.setattr(jax, "prelude", lambda _, settings, usual=jax.prelude: usual("cpu", settings))
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    with WorkerPool() as pool:
        assert pool.facts(on_gpu)["device"].startswith("True")
        verdict = check_case(pool, FLIP, on_gpu, mode_of(on_gpu).switches(FLIP.settings)["algsimp"])
    assert (verdict.limit, verdict.mismatches) == (None, [])


def test_only_a_gpus_script_has_the_code_for_a_card():
    assert [
        "cuda" in FENCED.source(parse_target(f"torch:{on}:eager")).replace("is_cuda", "") for on in ("cpu", "gpu")
    ] == [False, True]
