"""Which programs a target runs, and how they share a compilation."""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from harness.backends import backends
from harness.backends.backend import Switch
from harness.backends.emit import emit, switched
from harness.backends.mode import Effort
from harness.backends.targets import mode_of, parse_target
from harness.campaign.record import frequent_forms
from harness.check.case import check_case
from harness.check.probe import check_unprobed
from harness.explore import packs
from harness.explore.counts import Counts
from harness.explore.declines import Declines
from harness.explore.draw import Drawer
from harness.explore.explorer import Explorer
from harness.explore.focus import parse_focus
from harness.explore.methods import Method
from harness.explore.packs import WaitingPacks, run_pack
from harness.explore.selection import ProgramPicker, SpellingPicker
from harness.explore.skipping import Frequent, Skipping
from harness.explore.turn import Batch, Turn
from harness.worker.pool import UnavailableError, WorkerPool
from oracles.case import Settings
from oracles.ops.transform import Derivative
from oracles.verdict import Failure, Mismatch
from reports.known import Match
from strategies.batches import batch, batch_features
from strategies.features import FAMILIES
from tests.harness.shorthand import TORCH, case_of, faulty_torch, member, step
from tests.harness.triaging import met, triaged

JIT, GRAPH = parse_target("jax:cpu:jit"), parse_target("tf:cpu:graph")


@pytest.fixture(scope="module")
def drafts():
    return [draft for number in range(40) for draft in batch(1, number, batch_features(1, number, FAMILIES))]


def one_step(op, values=(1, 2), **attributes):
    return case_of({"x": "float32[2]"}, [step(op, "y", "x", **attributes)], ["y"], {"x": list(values)})


def test_a_picker_keeps_its_share_and_does_not_crowd_out_derivatives(drafts):
    def derivatives(some):
        return sum(any(isinstance(each, Derivative) for each in draft.program.steps) for draft in some) / len(some)

    picker = ProgramPicker(Effort(keep=0.25, operations=100))
    kept = [draft for draft in drafts if picker.keeps(draft)]
    assert 0.08 < len(kept) / len(drafts) < 0.3
    assert derivatives(kept) > 0.5 * derivatives(drafts) > 0


def test_a_program_that_keeps_coming_is_seldom_kept(drafts):
    picker, repeated = ProgramPicker(Effort(keep=0.25, operations=100)), 0
    for draft in drafts[:300]:
        picker.keeps(draft)
        repeated += picker.keeps(drafts[0])
    assert repeated < 15


def test_options_that_have_not_met_are_kept_though_each_is_familiar(drafts):
    def putting(**options):
        types, data = {"x": "float32[2]", "i": "int64[1]", "v": "float32[1]"}, {"x": [1, 2], "i": [0], "v": [5]}
        return replace(
            drafts[0], program=case_of(types, [step("put", "y", "x", "i", "v", **options)], ["y"], data).program
        )

    picker, familiar = ProgramPicker(Effort(keep=0.25)), [putting(combine="max"), putting(combine="add", bounds="clip")]
    for draft in familiar * 30:
        picker.keeps(draft)
    assert [picker.keeps(draft) for draft in (*familiar, putting(combine="max", bounds="clip"))] == [False, False, True]


@pytest.mark.parametrize(
    ("target", "methods", "families", "favoured"),
    [
        ("tf:cpu:graph", Method.NONE, FAMILIES, True),
        ("tf:cpu:graph", Method.NONE, ("gather",), False),
        ("torch:cpu:inductor", Method.NONE, FAMILIES, False),
        ("torch:cpu:inductor", Method.SCREENING, FAMILIES, True),
    ],
)
def test_a_mode_gets_more_of_what_it_favours_unless_that_is_ruled_out_or_screened(target, methods, families, favoured):
    def products(*favours):
        turn = Turn(parse_target(target), 1, families, (), (), 600, None, methods=methods)
        drawer = Drawer(Effort(favours=favours), Declines(), lambda case: True)
        drawn = (
            draft for number in range(12) for _, draft in drawer.drafts(Batch(turn, number, Random(0), Counts(), []))
        )
        return sum(each.op == "matmul" for draft in drawn for each in draft.program.operations())

    assert products("matmul") > products() if favoured else products("matmul") == products()


def test_spellings_are_tried_about_equally_and_the_default_most():
    case = case_of(
        {"x": "float32[3]", "i": "int64[1]"}, [step("take", "y", "x", "i", axis=0)], ["y"], {"x": [1, 2, 3], "i": [2]}
    )
    picker = SpellingPicker()
    picker.rng.seed(0)
    used = Counter(name for _ in range(400) for name in emit(case, backends()["jax"], JIT, picker).spelling_of.values())
    (default, _), (_, most), *_, (_, fewest) = used.most_common()
    assert default == "at"
    assert len(used) > 4
    assert most - fewest < 10


def test_a_spelling_that_seldom_applies_is_taken_when_it_does():
    def taking(bounds):
        steps = [step("take", "y", "x", "i", bounds=bounds)]
        return case_of({"x": "float32[3]", "i": "int64[1]"}, steps, ["y"], {"x": [1, 2, 3], "i": [0]})

    picker, used = SpellingPicker(), Counter()
    picker.rng.seed(0)
    for case in ([taking("inside")] * 9 + [taking("wrap")]) * 40:
        used.update(emit(case, backends()["jax"], JIT, picker).spelling_of.values())
    assert used["take_wrap"] > 10


def test_programs_wait_for_a_full_pack_of_their_own_sort():
    waiting = WaitingPacks(3)
    for name in ("a1", "b1", "a2", "b2"):
        waiting.add(name[0], name)
        assert waiting.due(room=100) == []
    waiting.add("b", "b3")
    assert waiting.due(room=100) == ["b1", "b2", "b3"]
    assert waiting.due(room=2) == ["a1", "a2"]


def test_a_member_that_raises_costs_the_others_no_verdict(monkeypatch, tmp_path):
    monkeypatch.setenv(*faulty_torch(tmp_path, "torch.Tensor.flip = torch.flip = None").popitem())
    members = [member(case, TORCH) for case in (one_step("copy"), one_step("flip"), one_step("unary", fn="neg"))]
    with WorkerPool() as faulty:
        kinds = {each.program: [m.kind for m in each.verdict.mismatches] for each in run_pack(faulty, TORCH, members)}
    assert [kinds[each] for each in members] == [[], ["exception"], []]


def test_a_pack_that_is_only_slow_is_no_hang_and_each_member_gets_a_verdict(monkeypatch, pool):
    monkeypatch.setattr(packs, "SLOW_SECONDS", 0.2)
    slow_together = Switch("", "import time\ntime.sleep(1000 * (program.__code__.co_argcount > 1))")
    members = [member(case, TORCH) for case in (one_step("copy"), one_step("flip"))]
    monkeypatch.setattr(pool, "run", lambda source, target, run=pool.run: run(switched(source, slow_together), target))
    outcomes = run_pack(pool, TORCH, members)
    assert [(each.program, each.verdict.mismatches) for each in outcomes] == [(each, []) for each in members]


def test_nan_in_one_member_does_not_bring_another_under_a_limit(pool):
    types, data = {"x": "float32[2]", "i": "int64[1]", "v": "float32[1]"}, {"x": [1, 2], "i": [0], "v": [5]}
    extremum = case_of(types, [step("put", "y", "x", "i", "v", axis=0, combine="max")], ["y"], data)
    with_nan = one_step("copy", ("nan", 1))
    assert (
        mode_of(GRAPH).pack_key(extremum)
        == mode_of(GRAPH).pack_key(one_step("copy"))
        != mode_of(GRAPH).pack_key(with_nan)
    )
    outcomes = run_pack(pool, GRAPH, [member(extremum, GRAPH), member(with_nan, GRAPH)])
    assert [(each.verdict.mismatches, each.verdict.limit) for each in outcomes] == [([], None)] * 2


def test_xla_is_not_asked_to_scatter_into_a_shape_that_depends_on_a_mask():
    types = {"x": "float32[2]", "m": "bool[2] true=1", "i": "int64[1,1]", "v": "float32[1]"}
    write = step("scatter_nd", "y", "s", "i", "v", combine="add", spelling={"tf": "scatter_nd"})
    data = {"x": [1, 2], "m": [False, True], "i": [[0]], "v": [5]}
    case = case_of(types, [step("index", "s", "x", "m", key=["@"]), write], ["y"], data)
    assert "tf.scatter_nd" in emit(case, backends()["tf"], GRAPH).program
    assert "tf.scatter_nd" not in emit(case, backends()["tf"], GRAPH._replace(mode="xla")).program


def test_quick_codegen_is_written_into_the_source_and_is_right(pool):
    case = one_step("flip").with_settings(Settings(quick_codegen=True))
    assert "compiler_options" in emit(case, backends()["jax"], JIT).program
    assert check_case(pool, case, JIT).results[0].outputs["y"].array.tolist() == [2, 1]


def test_steering_inputs_change_once_while_the_data_always_does(drafts):
    def steered(draft):
        return draft.steering and draft.features.later_calls == "data" and draft.expand(1)

    changed = 0
    for draft in list(filter(steered, drafts))[:20]:
        for hold in (True, False):
            calls = draft.expand(9, hold_steering=hold)[0].calls
            values = {tuple(call.array(name).tobytes() for name in draft.steering) for call in calls}
            assert len(values) <= 2 or not hold
            changed += len(values) > 2
    assert changed


def test_no_assignment_is_offered_into_a_derivative_that_may_ignore_the_lanes(pool):
    constant = {"params": ["c"], "steps": [step("unary", "n", "c", fn="neg")], "result": "n"}
    steps = [step("grad", "g", "a", body=constant), step("assign", "w", "g", "a", key=["..."])]
    mapped = step("vmap", "y", "x", in_axes=[0], body={"params": ["a"], "steps": steps, "result": "w"})
    verdict = check_case(pool, case_of({"x": "float32[2]"}, [mapped], ["y"], {"x": [3, 4]}), TORCH)
    assert verdict.mismatches == []
    assert verdict.results[0].outputs["y"].array.tolist() == [3, 4]


def test_a_rare_sort_gets_its_turn():
    waiting, ran = WaitingPacks(3), []
    waiting.add("rare", "rare")
    for number in range(60):
        waiting.add(number % 9, number)
        ran += waiting.due(room=100)
    assert "rare" in ran


def test_programs_like_a_frequent_finding_are_skipped_only_while_they_fail_and_never_all():
    frequent, skipping, rng = Frequent("flips", Match(kinds=["value"], steps=["flip"])), Skipping(), Random(0)
    assert skipping.resembled(member(one_step("copy"), TORCH).source, [frequent]) == []
    resembled = skipping.resembled(member(one_step("flip"), TORCH).source, [frequent])
    shares = []
    for mismatches, times in (([Mismatch("value", 0, "")], 20), ([], 2000)):
        for _ in range(times):
            skipping.note(resembled, mismatches)
        shares.append(sum(skipping.reason_to_skip(rng, resembled) is frequent for _ in range(1000)) / 1000)
    assert 0.9 < shares[0] < 0.99
    assert shares[1] < 0.05


def test_a_wide_pattern_is_skipped_only_for_failures_in_its_own_words():
    wide, rng = Frequent("moves", Match(kinds=["exception"], error="its words"), 0.1), Random(0)

    def skipped_after(message):
        skipping, failure = Skipping(), Failure("exception", f"ValueError: {message}")
        for _ in range(50):
            skipping.note([wide], [Mismatch("exception", 0, "", failure=failure)])
        return sum(skipping.reason_to_skip(rng, [wide]) is wide for _ in range(1000))

    assert skipped_after("in other terms") < 20 < 900 < skipped_after("in its words")


def test_other_forms_of_a_frequent_known_bug_resemble_it_too(pool):
    def repeated(inner):
        body = {"params": ["a", "b"], "steps": [inner], "result": "r"}
        mapped = step("vmap", "y", "x", "lanes", body=body, in_axes=[None, 0], out_axis=1)
        return case_of({"x": "float32[2]", "lanes": "float32[3]"}, [mapped], ["y"], {"x": [1, 2], "lanes": [1, 2, 3]})

    flipped, resized = repeated(step("flip", "r", "a")), repeated(step("reshape", "r", "a", shape=[2, 1]))
    (group,) = triaged(pool, met(pool, flipped, str(TORCH))).grouping.groups
    assert group.finding.hits == 1
    resembled = Skipping.resembled(member(resized, TORCH).source, list(frequent_forms(group)))
    assert {each.id for each in resembled} == {"torch-vmap-unbatched-out-dims"}
    assert Skipping.resembled(member(one_step("flip"), TORCH).source, list(frequent_forms(group))) == []


def test_skipped_programs_are_counted_under_their_finding(pool):
    everything, counts = Frequent("products", Match(kinds=["value"], steps=["matmul"])), Counts()
    focus = parse_focus(["matmul"], ["float32"], ["torch"])["torch"]  # a turn would end at a bug of other dtypes
    turn = Turn(TORCH, 1, ("matmul",), tuple(range(20)), (everything,), 600, 20, focus)
    Explorer(pool, TORCH).explore(turn, counts, [])
    assert list(counts.skipped) == ["products"]


def test_programs_that_a_target_has_no_time_for_are_left_out_and_counted():
    def drawn(affords):
        first = Batch(Turn(TORCH, 1, FAMILIES, (), (), 600, None), 0, Random(0), Counts(), [])
        drafts = list(Drawer(mode_of(TORCH).effort, Declines(), affords).drafts(first))
        return len(drafts), {reason.partition(":")[0]: count for reason, count in first.counts.limits.items()}

    count, limits = drawn(lambda case: True)
    assert (count > 0, limits) == (True, {})
    assert drawn(lambda case: False) == (0, {"too-slow": count})


def test_a_compiler_that_refuses_everything_is_not_a_mismatch(monkeypatch, tmp_path):
    monkeypatch.setenv(*faulty_torch(tmp_path, "torch.compile = None").popitem())
    with WorkerPool() as broken, pytest.raises(UnavailableError, match="cannot compute"):
        check_unprobed(broken, one_step("flip"), TORCH._replace(mode="aot"))
