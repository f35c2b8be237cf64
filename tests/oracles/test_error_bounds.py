"""A bound must hold every correct way of rounding (soundness) and still reject real mistakes (sharpness)."""

import itertools
from functools import reduce

import ml_dtypes
import numpy as np
import pytest

from oracles.dtypes import INEXACT, STORAGE
from oracles.verdict import wrong_elements
from tests.oracles.naive_numbers import NUMPY, WIDER
from tests.oracles.written_cases import body, result_of, step


def narrow(array, dtype):
    return np.asarray(array).astype(NUMPY.get(dtype, dtype))


def sample(rng, shape, dtype, style="real"):
    def part():
        if style == "whole":
            return rng.integers(-40, 41, shape)
        return rng.standard_normal(shape) * (10.0 ** rng.integers(-3, 2, shape) if style == "spread" else 1)

    return narrow(part() + 1j * part() if dtype.startswith("complex") else part(), dtype)


def pairwise(terms):
    half = len(terms) // 2
    return pairwise(terms[:half]) + pairwise(terms[half:]) if half else terms[0]


def sums(terms, dtype):
    """The sum over the first axis, in several orders and with narrow and wide accumulators."""
    for accumulator in {dtype, WIDER.get(dtype, dtype)}:
        held = narrow(terms, accumulator)
        ascending = np.take_along_axis(held, np.argsort(held.astype(complex), axis=0), 0)
        lanes = [reduce(np.add, held[lane::4]) for lane in range(min(4, len(held)))]
        for ordered in (held, held[::-1], ascending, lanes):
            yield narrow(reduce(np.add, ordered), dtype)
        yield narrow(pairwise(held), dtype)


def assert_accepts(estimate, results):
    for result in results:
        assert not wrong_elements(estimate, np.asarray(result).astype(STORAGE[estimate.dtype])).any()


def rejected_share(estimate, result):
    return wrong_elements(estimate, np.asarray(result).astype(STORAGE[estimate.dtype])).mean()


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("style", ["real", "spread", "whole"])
@pytest.mark.parametrize("length", [1, 2, 3, 40])
class TestEveryOrderLiesInside:
    def test_sum_and_mean(self, dtype, style, length):
        x = sample(np.random.default_rng(1), (length, 40), dtype, style)
        assert_accepts(result_of({"x": x}, step("reduce", "y", "x", fn="sum", axes=[0])), sums(x, dtype))
        mean, inverse = result_of({"x": x}, step("reduce", "y", "x", fn="mean", axes=[0])), narrow(1 / length, dtype)
        assert_accepts(mean, (y for s in sums(x, dtype) for y in (s / narrow(length, dtype), s * inverse)))

    def test_matmul(self, dtype, style, length):
        rng = np.random.default_rng(2)
        a, b = sample(rng, (length, 8), dtype, style), sample(rng, (length, 8), dtype, style)
        estimate = result_of({"a": a, "b": b}, step("matmul", "y", "a b", transpose_a=True))
        for inner in {dtype, WIDER.get(dtype, dtype)}:  # the wider one stands for a fused multiply-add
            assert_accepts(estimate, sums(narrow(a, inner)[:, :, None] * narrow(b, inner)[:, None], dtype))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_a_chain_with_or_without_rounding_between_its_steps(dtype):
    rng = np.random.default_rng(3)
    a, b = sample(rng, (9, 9), dtype), sample(rng, (9, 9), dtype)
    steps = step("matmul", "p", "a b"), step("unary", "s", "p", fn="sin"), step("binary", "y", "s p", fn="mul")
    estimate = result_of({"a": a, "b": b}, *steps)
    for inner in (dtype, WIDER[dtype]):
        for p in sums(narrow(a, inner).T[:, :, None] * narrow(b, inner)[:, None], inner):
            assert_accepts(estimate, [narrow(np.sin(p) * p, dtype)])


def test_a_product_whose_first_factors_multiply_exactly_may_round_more_in_another_order():
    for large in range(129, 256, 2):
        factors = narrow([3, 3, 5, 5, large], "bfloat16")
        estimate = result_of({"x": factors, "i": [0] * 5}, step("segment", "y", "x i", combine="mul", count=1))
        assert_accepts(estimate, ([reduce(np.multiply, order)] for order in set(itertools.permutations(factors))))


@pytest.mark.parametrize(("dtype", "bias"), [("float32", 0.1), ("bfloat16", 155)])
def test_the_bias_may_start_a_sum_that_would_be_exact_without_it(dtype, bias):
    a, b, bias = narrow([[120, -120]], dtype), narrow([1, 1], dtype), narrow([bias], dtype)
    estimate = result_of({"c": bias, "a": a, "b": b}, step("addmm", "y", "c a b"))
    assert_accepts(estimate, [bias + a[:, 0] + a[:, 1], a[:, 0] + a[:, 1] + bias])


def test_the_parts_of_a_gradient_may_be_added_in_any_order():
    parts = np.float32([0.1, 1000, -1000])
    constants = [step("constant", f"c{n}", dtype="float32", values=[float(part)]) for n, part in enumerate(parts)]
    products = [step("binary", f"p{n}", f"a c{n}", fn="mul") for n in range(3)]
    function = body("a", *constants, *products, step("concat", "r", "p0 p1 p2"))
    estimate = result_of({"x": np.float32([1])}, step("grad", "y", "x", body=function))
    assert_accepts(estimate, ([reduce(np.add, order)] for order in itertools.permutations(parts)))


def test_a_sum_that_overflows_in_only_some_orders_is_open():
    x = np.float16([[60000], [60000], [-60000]])
    with np.errstate(over="ignore"):
        assert_accepts(result_of({"x": x}, step("reduce", "y", "x", fn="sum", axes=[0])), sums(x, "float16"))


def test_a_subnormal_result_may_be_flushed_to_zero():
    x = np.float32([1e-20])
    assert_accepts(result_of({"x": x}, step("unary", "y", "x", fn="square")), [x * x, [0]])


def test_a_comparison_that_rounding_could_turn_is_open():
    arrays = {"a": np.float32([0.1, 0.1]), "b": np.float32([0.2, 0.2]), "c": np.float32([0.3, 0.4])}
    estimate = result_of(arrays, step("binary", "s", "a b", fn="add"), step("binary", "y", "s c", fn="less"))
    assert wrong_elements(estimate, ~estimate.value).tolist() == [False, True]


def product_of(dtype, style, length):
    rng = np.random.default_rng(4)
    a, b = sample(rng, (12, length), dtype, style), sample(rng, (length, 12), dtype, style)
    return a, b, result_of({"a": a, "b": b}, step("matmul", "y", "a b"))


@pytest.mark.parametrize(
    ("dtype", "length", "share"),
    [("float64", 128, 1), ("float32", 128, 0.97), ("complex64", 128, 0.97), ("float16", 8, 0.75), ("bfloat16", 4, 0.7)],
)
def test_a_dropped_term_is_rejected(dtype, length, share):
    a, b, estimate = product_of(dtype, "real", length)
    assert rejected_share(estimate, narrow(a[:, 1:] @ b[1:], dtype)) >= share


@pytest.mark.parametrize("length", [4, 64])
def test_tf32_rounding_of_float32_inputs_is_rejected(length):
    def tf32(x):
        return ((x.view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32)

    a, b, estimate = product_of("float32", "real", length)
    assert rejected_share(estimate, a @ b) == 0
    assert rejected_share(estimate, tf32(a) @ tf32(b)) > 0.6


def test_float64_computed_in_float32_is_rejected():
    a, b, estimate = product_of("float64", "real", 64)
    assert rejected_share(estimate, np.float32(a) @ np.float32(b)) == 1


@pytest.mark.parametrize("dtype", [*INEXACT, "int8", "int64"])
def test_small_whole_numbers_compare_exactly(dtype):
    rng = np.random.default_rng(5)
    a, b = narrow(rng.integers(-3, 5, (6, 12)), dtype), narrow(rng.integers(-3, 5, (12, 6)), dtype)
    estimate = result_of({"a": a, "b": b}, step("matmul", "y", "a b"))
    assert estimate.error is None
    assert rejected_share(estimate, estimate.value + 1) == 1


def test_moving_data_allows_no_error():
    x = narrow([0.1, 0.7], "bfloat16")
    estimate = result_of({"x": x}, step("flip", "y", "x"))
    assert rejected_share(estimate, np.nextafter(x[::-1], ml_dtypes.bfloat16(9))) == 1


def test_int64_keeps_the_bits_that_float64_would_lose():
    estimate = result_of({"x": [2**62, 1]}, step("reduce", "y", "x", fn="sum"))
    assert [rejected_share(estimate, 2**62 + last) for last in (0, 1)] == [1, 0]


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64"])
def test_only_the_elements_of_a_signed_overflow_are_open(dtype):
    largest = np.iinfo(dtype).max
    x, one = np.array([largest, largest - 1, -largest - 1], dtype), np.array(1, dtype)
    assert result_of({"x": x, "c": one}, step("binary", "y", "x c", fn="add")).errors().tolist() == [np.inf, 0, 0]
    assert result_of({"x": x}, step("unary", "y", "x", fn="abs")).errors().tolist() == [0, 0, np.inf]


def test_unsigned_overflow_wraps():
    estimate = result_of({"x": np.array([17], "uint8")}, step("unary", "y", "x", fn="square"))
    assert (estimate.value.tolist(), estimate.error) == ([33], None)


def test_a_mean_may_divide_its_terms_before_they_cancel():
    terms = np.array([-3, 1, 2], "float32")
    divided_first = sum(terms / np.float32(3), np.float32(0))
    assert divided_first != 0
    value = result_of({"x": terms}, step("reduce", "y", "x", fn="mean", axes=[0]))
    assert not wrong_elements(value, np.asarray(divided_first))
    assert wrong_elements(value, np.asarray(1e-5, "float32"))


def test_nan_in_a_product_must_arrive_unless_it_meets_only_zeros():
    arrays = {"a": [[np.nan, 1.0], [np.inf, 1.0], [2.0, 1.0]], "b": [[3.0, 0.0], [1.0, 1.0]]}
    estimate = result_of(arrays, step("matmul", "y", "a b"))
    assert np.isnan(estimate.value[0, 0])
    assert np.isinf(estimate.errors()).tolist() == [[False, True], [True, True], [False, False]]


@pytest.mark.parametrize("behind", [np.nan, np.inf])
def test_an_empty_product_is_zero_whatever_lies_behind_an_empty_broadcast(behind):
    rows = step("index", "a", "table i i", key=[None, "@", "@"])
    steps = rows, step("broadcast", "b", "x", shape=[0, 2]), step("matmul", "y", "a b")
    estimate = result_of({"table": np.ones((2, 2)), "i": np.zeros(0, int), "x": behind}, *steps)
    assert (estimate.value.tolist(), np.isfinite(estimate.errors()).all()) == ([[0, 0]], True)


@pytest.mark.parametrize(("factor", "is_open"), [(np.nan, True), (np.inf, True), (3.0, False)])
def test_an_empty_sum_may_be_taken_first_and_then_multiplied(factor, is_open):
    estimate = result_of({"a": factor, "b": np.zeros(0)}, step("einsum", "y", "a b", equation=",p->"))
    assert (estimate.value, bool(np.isinf(estimate.errors()))) == (0, is_open)


@pytest.mark.parametrize("product", [step("matmul", "p", "s c"), step("binary", "p", "s c", fn="mul")])
@pytest.mark.parametrize(("value", "is_open"), [(300, True), (3, False)])
def test_an_overflowed_factor_may_meet_the_zero_tangent_of_a_constant(product, value, is_open):
    arrays = {name: narrow([number], "float16") for name, number in {"x": value, "k": 1, "t": 0}.items()}
    function = body("a c", step("unary", "s", "a", fn="square"), product)
    estimate = result_of(arrays, step("jvp", "y", "x k t", body=function))
    assert np.isinf(estimate.errors()).all() == is_open


def test_a_losers_share_may_be_what_is_left_after_many_winners_take_theirs():
    winners = 108
    arrays = {"x": narrow([0], "float32"), "i": np.zeros(winners, "int64"), "v": np.ones(winners, "float32")}
    function = body("a j w", step("put", "p", "a j w", axis=0, combine="max"))
    estimate = result_of(arrays, step("grad", "y", "x i v", body=function))
    left = reduce(np.subtract, [np.float32(1 / winners)] * winners, np.float32(1))
    assert [rejected_share(estimate, [share]) for share in (left, 1 / winners)] == [0, 1]


def test_the_old_elements_share_may_be_what_is_left_after_many_updates_that_lose():
    updates = 42
    arrays = {"x": narrow([0], "float32"), "i": np.zeros(updates, "int64"), "v": np.arange(1, updates + 1, dtype="f")}
    function = body("a j w", step("put", "p", "a j w", axis=0, combine="max"))
    estimate = result_of(arrays, step("grad", "y", "x i v", body=function))
    left = reduce(np.subtract, [np.float32(1 / updates)] * updates, np.float32(1))
    assert [rejected_share(estimate, [share]) for share in (left, 1e-4)] == [0, 1]
