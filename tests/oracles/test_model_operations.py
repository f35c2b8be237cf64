"""Ties, the bounds of softmax and attention, and the rules of loops and training steps."""

import numpy as np
import pytest

from oracles.errors import InputError
from oracles.verdict import wrong_elements
from tests.oracles.written_cases import body, case_of, result_of, step, typed

TIED = np.float32([5, 7, 5, 1])


def accepts(estimate, values):
    return not wrong_elements(estimate, np.array(values, estimate.value.dtype)).any()


@pytest.mark.parametrize(("stable", "other_order"), [(True, False), (False, True)])
def test_only_an_unstable_sort_may_exchange_equal_elements(stable, other_order):
    index = result_of({"x": TIED}, step("argsort", "i", "x", stable=stable))
    assert [accepts(index, each) for each in ([3, 0, 2, 1], [3, 2, 0, 1], [3, 1, 0, 2])] == [True, other_order, False]


def test_a_read_through_a_tie_gives_the_element_of_any_candidate_and_no_other():
    top = step("argsort", "i", "x", descending=True, count=2, stable=False)
    read = result_of({"x": TIED, "table": [10, 20, 30, 40]}, top, step("take", "y", "table i"))
    assert [second for second in range(50) if accepts(read, [20, second])] == [10, 30]
    assert not accepts(read, [10, 30])


def test_a_write_through_a_tie_has_no_meaning():
    with pytest.raises(InputError, match="left open"):
        case_of({"x": TIED}, step("argsort", "i", "x", stable=False), step("put", "y", "x i x"))


def test_argmax_takes_the_first_of_equals_unless_rounding_could_part_them():
    assert not accepts(result_of({"x": TIED[[0, 2, 3]]}, step("arg_reduce", "i", "x", fn="max")), 1)
    rounded = result_of(
        {"x": np.float32([1, 1, 0])}, step("unary", "s", "x", fn="sin"), step("arg_reduce", "i", "s", fn="max")
    )
    assert [accepts(rounded, place) for place in range(3)] == [True, True, False]


def test_a_search_has_candidates_only_within_rounding_of_an_edge():
    arrays = {"edges": np.sin(np.float32([0.25, 0.5, 1])), "x": np.float32([0.5, 0.75])}
    found = result_of(arrays, step("unary", "s", "x", fn="sin"), step("searchsorted", "i", "edges s"))
    assert [accepts(found, each) for each in ([1, 2], [2, 2], [3, 2], [1, 1])] == [True, True, False, False]


def test_the_bound_of_attention_is_far_below_a_dropped_key():
    rng = np.random.default_rng(0)
    arrays = {name: rng.standard_normal((8, 16)).astype("float32") for name in "qkv"} | {"s": np.float32(0.25)}
    whole = result_of(arrays, step("attention", "y", "q k v s"))
    short = result_of(arrays | {"m": np.arange(8) < 7}, step("attention", "y", "q k v s m"))
    assert whole.errors().max() < 1e-4
    assert wrong_elements(whole, short.value).mean() > 0.95


def test_softmax_of_large_numbers_is_settled_and_only_a_hopeless_row_is_open():
    x = np.float32([[1000, 1001, -np.inf], [-np.inf] * 3, [0, np.nan, 1]])
    weights = result_of({"x": x}, step("softmax", "y", "x"))
    np.testing.assert_allclose(weights.value[0], [1 / (1 + np.e), np.e / (1 + np.e), 0])
    assert np.isinf(weights.errors()).all(1).tolist() == [False, True, False]
    assert np.isnan(weights.value[2]).all()
    assert weights.errors()[0].max() < 1e-3


@pytest.mark.parametrize(
    ("inputs", "looped"),
    [
        ({"n": "int64[]"}, step("loop", "y", "x n", stop=10**9, body=body("a i", step("copy", "r", "a")))),
        ({"n": "float32[100000]"}, step("scan", "y", "x n", body=body("a i", step("copy", "r", "a")))),
    ],
)
def test_a_loop_past_the_limit_is_refused_by_its_types(inputs, looped):
    with pytest.raises(InputError, match="a loop may take at most 256"):
        typed({"x": "float32[2]"} | inputs, looped)


def test_loops_within_loops_count_together():
    steps = [step("copy", "r", "a2")]
    for depth in (2, 1):
        steps = [
            step("loop", f"y{depth}", f"a{depth - 1} i{depth - 1}", stop=256, body=body(f"a{depth} i{depth}", *steps))
        ]
    with pytest.raises(InputError, match="steps over all lanes"):
        typed({"x": "float32[]", "n": "int64[]"}, step("loop", "y", "x n", stop=256, body=body("a0 i0", *steps)))


TRAINED = step("backward", "g", "w b", body=body("p q", step("binary", "r", "p q", fn="mul")))


@pytest.mark.parametrize(
    ("later", "outputs", "complaint"),
    [
        (step("copy", "y", "w"), "g y", "nothing else uses"),
        (step("copy", "y", "g"), "g y", "must be an output, and no more"),
        (step("assign", None, "b c", key=["..."]), "g", "has since been written"),
    ],
)
def test_a_training_step_that_eager_autograd_would_refuse_is_invalid(later, outputs, complaint):
    with pytest.raises(InputError, match=complaint):
        typed(dict.fromkeys("wbc", "float32[2]"), TRAINED, later, outputs=outputs)
