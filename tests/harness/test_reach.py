"""A short run reaches every dtype and layout, learns what a function declines, and says what it did not check."""

from collections import Counter
from random import Random

import pytest

from harness.api import assert_replaces
from harness.backends.targets import parse_target
from harness.explore.counts import Counts
from harness.explore.coverage import reachable_keys
from harness.explore.declines import Declines
from harness.explore.explorer import Explorer
from harness.explore.focus import parse_focus
from harness.explore.turn import Turn
from strategies.features import FAMILIES
from tests.harness.shorthand import ROOT, TORCH, read_run, tensorparity

KERNELS = "tests.harness.choosy_kernels"


def fuzz(name, out, *options):
    replace = f"--replace=torch.index_add={KERNELS}:{name}"
    return tensorparity("fuzz", f"--target={TORCH}", "--jobs=1", "--seed=1", replace, "--out", out, *options, cwd=ROOT)


@pytest.mark.parametrize("names", [[], ["gather"]])
def test_every_dtype_and_layout_comes_early(pool, names):
    focus, explorer, reached = parse_focus(names, [], ["torch"]).get("torch", ()), Explorer(pool, TORCH), Counter()
    batches, programs = tuple(range(200)), 0
    while programs < 130:  # a turn ends early at a mismatch
        explorer.explore(Turn(TORCH, 2, FAMILIES, batches, (), 600, 130 - programs, focus), counts := Counts(), [])
        batches, programs, reached = counts.remaining, programs + len(counts.programs), reached + counts.coverage
    assert [key for key in reachable_keys(TORCH) if key.startswith(("dtype", "layout")) and not reached[key]] == []


def test_what_a_run_rules_out_is_not_missed():
    keys = reachable_keys(parse_target("jax:cpu:jit"), parse_focus([], ["int8"], ["jax"])["jax"])
    assert [key for key in keys if key.startswith(("dtype", "layout"))] == ["dtype:int8", "layout:contiguous"]


def test_a_kernel_that_is_wrong_for_one_rare_dtype_fails(monkeypatch):
    monkeypatch.chdir(ROOT)
    with pytest.raises(AssertionError, match="bool"):
        assert_replaces("torch.index_add", f"{KERNELS}:negates_booleans", programs=60)


def test_a_kernel_for_one_rare_dtype_passes_and_the_others_are_named(tmp_path):
    done = fuzz("for_bytes", tmp_path, "--programs=80")
    assert done.returncode == 0, done.stdout + done.stderr
    target = read_run(tmp_path)["targets"][str(TORCH)]
    assert target["unsupported"] < 600  # without learning, fifty for each that it takes
    coverage = target["coverage"]
    assert [key for key, count in coverage.items() if key.startswith("dtype") and count] == ["dtype:int8"]
    assert "complex128" in done.stdout


def test_results_on_empty_tensors_alone_are_no_check(tmp_path):
    done = fuzz("for_nothing_to_add", tmp_path, "--programs=1", "--dtype=float32")
    assert done.returncode == 3, done.stdout + done.stderr
    assert "not empty" in " ".join(done.stdout.split())


@pytest.mark.parametrize(
    ("takes", "least_share"), [(lambda rank, luck: rank == 2, 0.8), (lambda _, luck: luck < 0.1, 0)]
)
def test_the_search_drops_what_is_declined_and_nothing_by_bad_luck(takes, least_share):
    declines, rng, tried = Declines(), Random(1), Counter()
    for _ in range(20_000):
        facts = {("rank", rank := rng.randrange(6)), ("dtype", dtype := rng.randrange(12))}
        if declines.wants(facts, rng):
            declines.note(facts, taken := takes(rank, rng.random()))
            tried.update([taken, f"dtype {dtype}", f"rank {rank}"])
    assert tried[True] >= least_share * (tried[True] + tried[False])
    assert min(tried[f"dtype {dtype}"] for dtype in range(12)) > tried.total() / 3 / 12 / 2
    assert min(tried[f"rank {rank}"] for rank in range(6)) > 10
