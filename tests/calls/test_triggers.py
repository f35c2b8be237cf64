"""From a planted bug's mismatch to its title and its reproducer."""

import subprocess
import sys
from random import Random

import pytest

from harness.backends.targets import parse_target
from harness.calls.afford import Costs
from harness.calls.investigation import Investigation
from harness.calls.shrink import shrunk
from harness.calls.subject import Subject
from harness.calls.triage import reproducer
from harness.calls.trigger import rule_for
from harness.calls.variations import Variations
from harness.calls.verdict import Judged
from harness.calls.words import title
from oracles.function_case import NEW_TENSORS, FunctionCall, case_of
from strategies.batches import examples
from strategies.calls import ANY_SIZE, wishes
from tests.harness.shorthand import ROOT

EAGER = parse_target("torch:cpu:eager")
# A kernel and its bug, a call that meets it, and what the title must say.
BUGS = [
    ("experts:combine.first_tile_only", {"tokens": 2, "hidden": 300}, "wrong values when `hidden` is over 256"),
    (
        "experts:combine.ignores_column_stride",
        {"tokens": 3, "hidden": 5, "layouts": {"rows": "stepped"}},
        "wrong values when `rows` is transposed",
    ),
    (
        "experts:combine.offset_in_32_bits",
        {"tokens": 4, "hidden": 2, "layouts": {"rows": "far"}},
        "when `rows` has rows that are 2^31 elements apart",
    ),
    (
        "experts:permute.stores_whole_tile",
        {"tokens": 2, "hidden": 5, "layouts": {NEW_TENSORS: "framed"}},
        "writes past the end of `result` when `hidden` is no power of two",
    ),
    (
        "losses:cross_entropy.backward_assumes_dense",
        {"tokens": 3, "classes": 3, "gradient": "broadcast"},
        "gradient for `logits` when the incoming gradient is broadcast or strided",
    ),
    (
        "losses:cross_entropy.backward_counts_ignored",
        {"tokens": 16, "classes": 3, "gradient": "dense"},
        "when `labels` holds a negative number",
    ),
    ("layers:add_bias.hides_write", {"tokens": 2, "hidden": 2}, "writes `x` without telling autograd"),
]
# Each script runs in a fork, so that they share one import of torch.
RUNNING = """
import os, sys, torch
for text in sys.argv[1:]:
    if not (child := os.fork()):
        try:
            exec(text, {"__name__": "__main__"})
        except AssertionError:
            os._exit(1)
        except Exception:
            os._exit(2)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def planted(trying, name):
    kernel = f"benchmarks.checked.planted.{name.partition('.')[0]}"
    return trying(f"benchmarks.checked.planted.{name}", f"{kernel}_reference", f"{kernel}_inputs", ["float32"])


def test_a_title_names_the_trigger_and_the_reproducer_fails_only_while_the_bug_is_there(trying, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.chdir(ROOT)
    scripts = []
    for name, described, words in BUGS:
        buggy, mended = planted(trying, name), planted(trying, name.partition(".")[0])
        assert mended.judged(**described).passed, name
        case, variations = case_of(buggy.call(**described)), Variations(buggy.subject, EAGER, Random(0))
        costs = Costs(buggy.subject.sizes, 0.1, 17)
        study = Investigation(buggy.trials, EAGER, case, buggy.judged(**described), costs, variations, lambda: True)
        study.shrink()
        assert words in title("it", study.wrong, study.trigger())
        text = reproducer(buggy.trials, study.case, EAGER, study.judged, {})
        scripts += [text, text.replace(f".{name.rpartition('.')[2]}(", "(")]
    ran = subprocess.run([sys.executable, "-c", RUNNING, *scripts], capture_output=True, text=True, check=True)
    assert ran.stdout.split() == ["1", "0"] * len(BUGS)


def test_a_read_past_the_end_shows_only_at_a_fence(trying):
    pytest.importorskip("triton")
    buggy, mended = planted(trying, "layers:rms_norm.reads_past_weight"), planted(trying, "layers:rms_norm")
    assert buggy.judged(tokens=1, hidden=3).passed
    assert buggy.judged(tokens=1, hidden=3, layouts={"weight": "fenced"}).wrong.kind == "crash"
    assert mended.judged(tokens=1, hidden=3, layouts={"weight": "fenced", NEW_TENSORS: "fenced"}).passed


def test_triton_in_bfloat16_is_counted_and_not_judged(trying):
    pytest.importorskip("triton")
    judged = planted(trying, "experts:combine").judged(tokens=1, hidden=3, dtype="bfloat16")
    assert judged.refusal == "Triton's interpreter has no bfloat16"


@pytest.mark.parametrize(
    ("fails", "least", "words"),
    [
        (lambda size: size > 256, 257, "over 256"),
        (lambda size: size % 64, 1, "no multiple of 64"),
        (lambda size: size % 2, 1, "odd"),
        (lambda size: size & (size - 1), 3, "no power of two"),
        (lambda size: size == 1, 1, "1"),
        (lambda size: size > 64 and size % 64, 65, "over 64 and no multiple of 64"),
        (lambda size: size > 2 and size != 512, 3, "over 2"),
    ],
)
def test_the_rule_for_a_size_is_the_simplest_that_fits(fails, least, words):
    tried = (1, 2, 3, 4, 5, 8, 16, 32, 64, 65, 66, 96, 128, 129, 192, 256, 257, 258, 512, 513, 1024)
    assert str(rule_for({size: bool(fails(size)) for size in tried}, least, 1)) == words


def test_shrinking_ends_at_the_smallest_plain_call():
    subject = Subject(None, None, None, (), {"a": ANY_SIZE, "b": range(8, 999, 8)}, {"dtype": ["float32", "float16"]})
    met = FunctionCall(
        sizes={"a": 4000, "b": 800}, choices={"dtype": "float16"}, layouts={"x": "far"}, gradient="dense"
    )

    def failing(case):
        return case if case.last.sizes["a"] > 300 and case.last.sizes["b"] > 20 else None

    least = FunctionCall(sizes={"a": 301, "b": 24}, choices={"dtype": "float32"})
    assert shrunk(case_of(met, met, met), subject, failing) == case_of(least)


def test_each_size_grows_past_the_edges_of_tiles_as_far_as_it_is_cheap():
    sizes = {"looped": ANY_SIZE, "vectorised": ANY_SIZE}
    costs, calls = Costs(sizes, 0.4, 7), []
    for wish in (wish for batch in range(6) for wish in examples(wishes(sizes, {}), str(batch), 20)):
        calls.append(call := costs.lowered(wish))
        costs.learn(
            call, Judged(seconds=0.01 * call.sizes["looped"], size=call.sizes["looped"] * call.sizes["vectorised"])
        )
    assert 17 <= max(call.sizes["looped"] for call in calls) <= 64
    assert {size % 256 for call in calls if (size := call.sizes["vectorised"]) > 254} >= {255, 0, 1}
