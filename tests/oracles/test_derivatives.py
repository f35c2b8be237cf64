"""The derivative rules against finite differences, alone and composed with vmap."""

import numpy as np
import pytest

from oracles.verdict import wrong_elements
from tests.oracles.written_cases import body, result_of, step

RNG = np.random.default_rng(5)
POINT, LANES = RNG.standard_normal((2, 3)), RNG.standard_normal((2, 2, 3))
NUDGE = 1e-6


def index(name, values):
    return step("constant", name, dtype="int64", shape=list(np.shape(values)), values=np.ravel(values).tolist())


# Each function starts from `a`, of shape [2, 3], and from `s`, its sine, so that both operands carry a derivative.
FUNCTIONS = {
    **{fn: [step("unary", "r", "s", fn=fn)] for fn in ("neg", "square", "abs")},
    **{fn: [step("flip", "f", "s"), step("binary", "r", "a f", fn=fn)] for fn in ("add", "sub", "mul", "max", "min")},
    **{f"reduce {fn}": [step("reduce", "r", "s", fn=fn, axes=[1])] for fn in ("sum", "mean", "max", "min")},
    **{
        f"scatter {combine} {include_self}": [
            index("i", [[2, 2, 0], [1, -1, 7]]),
            step("scatter", "r", "a i s", axis=1, combine=combine, include_self=include_self, bounds="drop"),
        ]
        for combine in ("add", "mul", "min", "max", "mean")
        for include_self in (True, False)
    },
    "shapes": [step("transpose", "t", "s", axes=[1, 0]), step("reshape", "r", "t", shape=[-1])],
    "broadcast": [step("broadcast", "r", "s", shape=[2, 2, 3])],
    "concat": [step("concat", "r", "a s a", axis=1)],
    "take": [index("i", [1, 1, 9]), step("take", "r", "s i", axis=1, bounds="drop")],
    "gather_nd": [index("i", [[1, 2], [1, 2]]), step("gather_nd", "r", "s i")],
    "window": [index("i", 1), step("window", "r", "s i", axis=1, size=2)],
    "where": [step("binary", "m", "a s", fn="less"), step("where", "r", "m a s")],
    "assign": [step("index", "v", "s", key=[1]), step("assign", "r", "a v", key=[0, "::-1"])],
    "segment": [index("i", [1, 1]), step("segment", "r", "s i", combine="mul", count=2)],
    "matmul": [step("matmul", "r", "a s", transpose_b=True)],
    "batch of one": [step("reshape", "b", "s", shape=[2, 3, 1]), step("reshape", "c", "a", shape=[1, 2, 3]),
                     step("matmul", "r", "c b")],
    "einsum": [step("einsum", "r", "a s a", equation="ij,kj,lm->ik")],
    "diagonal": [step("tensordot", "g", "a s", axes_a=[0], axes_b=[0]), step("einsum", "r", "g", equation="ii->i")],
    "addmm": [step("index", "v", "a", key=[0]), step("index", "b", "a", key=[":", 1]),
              step("addmm", "r", "b s v", alpha=2, beta=3)],
    **{f"pad {mode}": [step("pad", "r", "s", axis=1, before=2, after=1, mode=mode)]
       for mode in ("constant", "edge", "reflect", "wrap")},
    **{f"cumulative {fn} {reverse}": [step("cumulative", "r", "s", fn=fn, axis=1, reverse=reverse)]
       for fn in ("sum", "prod") for reverse in (False, True)},
    **{f"bag {fn}": [index("i", [[1, 0], [0, 0]] if fn != "max" else [[1, 0]]),
                     step("embedding_bag", "r", "s i", fn=fn, padding=1 if fn == "mean" else None)]
       for fn in ("sum", "mean", "max")},
    "weighted bag": [index("i", [[1, 0, 1], [0, 0, 0]]), step("embedding_bag", "r", "s i a")],
    "repeat": [step("repeat", "r", "s", axis=1, times=2)],
    "diagonal view": [step("diagonal", "r", "s", offset=1)],
    "unfold": [step("unfold", "r", "s", axis=1, size=2)],
    "as_strided": [step("as_strided", "r", "s", shape=[2, 2], strides=[1, 1], offset=2)],
    "span_sum": [index("i", 1), index("k", 9), step("span_sum", "r", "s i k", axis=1)],
    "span_fill": [index("i", 1), index("k", -1), step("index", "v", "a", key=[0, 0]),
                  step("span_fill", "r", "s i k v", axes=[1])],
    "sort": [step("sort", "r", "s", axis=1, descending=True, count=2)],
    "argsort": [step("argsort", "i", "s", axis=1), step("gather", "r", "a i", axis=1)],
    "softmax": [step("softmax", "r", "s", axis=0)],
    "attention": [step("index", "v", "a", key=[0, 0]), step("attention", "r", "a s s v", causal=True)],
    "divided attention": [step("index", "v", "a", key=[0, 0]), step("index", "b", "s", key=[":", ":2"]),
                          step("attention", "r", "s s a v b", divide=True, over_queries=True)],
    "loop": [index("n", 2), step("loop", "r", "s a n", stop=3, body=body(
        "h w i", step("take", "c", "w i", axis=1), step("put", "d", "h i c", axis=1, combine="mul")))],
    "scan": [step("index", "v", "a", key=[0]), step("scan", "r", "v s", reverse=True, body=body(
        "h row", step("binary", "c", "h row", fn="mul")))],
    "cond": [step("constant", "p", dtype="bool", values=[True]), step("cond", "r", "s a p", body=body(
        "h w", step("binary", "c", "h w", fn="mul")))],
}  # fmt: skip


@pytest.fixture(params=FUNCTIONS)
def function(request):
    return body("a", step("unary", "s", "a", fn="sin"), *FUNCTIONS[request.param])


def mapped(function, source="x", out="y"):
    return step("vmap", out, source, in_axes=[0], body=function)


def finite_differences(function, x):
    """The result's axes, then those of `x`."""
    nudges = NUDGE * np.eye(x.size).reshape(x.size, *x.shape)
    above, below = np.split(result_of({"x": np.concatenate([x + nudges, x - nudges])}, mapped(function)).value, 2)
    return np.moveaxis((above - below) / (2 * NUDGE), 0, -1).reshape(above.shape[1:] + x.shape)


def assert_close(estimate, wanted):
    np.testing.assert_allclose(estimate.value, wanted, atol=1e-7, strict=True)
    assert estimate.errors().max() < 1e-12 * max(1, np.abs(wanted).max())


def test_every_kind_of_derivative_matches_finite_differences(function):
    jacobian = finite_differences(function, POINT)
    rank = jacobian.ndim - 2
    rng = np.random.default_rng(0)
    arrays = {"x0": POINT, "t0": rng.standard_normal((2, 3)), "c0": rng.standard_normal(jacobian.shape[:rank])}
    assert_close(result_of(arrays, step("grad", "y", "x0", body=function)), jacobian.sum(tuple(range(rank))))
    assert_close(result_of(arrays, step("jvp", "y", "x0 t0", body=function)), np.tensordot(jacobian, arrays["t0"]))
    assert_close(
        result_of(arrays, step("vjp", "y", "x0 c0", body=function)), np.tensordot(arrays["c0"], jacobian, rank)
    )


def test_forward_and_reverse_mode_agree_within_their_bounds(function):
    forward, reverse = (
        result_of({"x": POINT}, step("jacobian", "y", "x", body=function, mode=mode)) for mode in ("forward", "reverse")
    )
    assert_close(forward, finite_differences(function, POINT))
    assert not wrong_elements(forward, reverse.value).any()
    assert not wrong_elements(reverse, forward.value).any()


@pytest.mark.parametrize("outer", ["forward", "reverse"])
@pytest.mark.parametrize("inner", ["grad", "jvp"])
def test_second_derivatives_match_finite_differences_of_the_first(function, inner, outer):
    first = body("point", step(inner, "slope", "point point" if inner == "jvp" else "point", body=function))
    second = result_of({"x": POINT}, step("jacobian", "y", "x", body=first, mode=outer))
    np.testing.assert_allclose(second.value, finite_differences(first, POINT), rtol=1e-7, atol=1e-7, strict=True)
    assert second.errors().max() < 1e-9


def test_an_inner_derivative_holds_the_outer_argument_fixed():
    inner = step("grad", "g", "a a", body=body("b c", step("binary", "r", "b c", fn="mul")))
    assert result_of({"x": [3.0]}, step("grad", "y", "x", body=body("a", inner))).value.tolist() == [1]


def test_vmap_of_a_derivative(function):
    each = body("lane", step("jacobian", "j", "lane", body=function))
    assert_close(result_of({"x": LANES}, mapped(each)), np.stack([finite_differences(function, x) for x in LANES]))


@pytest.mark.parametrize("mode", ["forward", "reverse"])
def test_derivative_of_a_vmap(function, mode):
    whole = body("lanes", mapped(function, "lanes", "stacked"))
    assert_close(
        result_of({"x": LANES}, step("jacobian", "y", "x", body=whole, mode=mode)), finite_differences(whole, LANES)
    )


def test_an_unmapped_argument_collects_the_gradient_of_every_lane():
    lanes = np.arange(300.0) % 3
    scaled = step("vmap", "v", "w1 x1", in_axes=[None, 0], body=body("w2 x2", step("binary", "r", "w2 x2", fn="mul")))
    assert result_of({"w": 2.0, "x": lanes}, step("grad", "y", "w x", body=body("w1 x1", scaled))).value == 300


def test_detach_stops_the_derivative():
    function = body("a", step("detach", "d", "a"), step("binary", "r", "a d", fn="mul"))
    assert_close(result_of({"x": POINT}, step("grad", "y", "x", body=function)), POINT)


@pytest.mark.parametrize(
    "last", [step("reduce", "r", "a", fn="max"), step("unary", "r", "a", fn="abs")], ids=["tie", "kink"]
)
def test_the_derivative_is_open_only_where_frameworks_may_choose(last):
    gradient = result_of({"x": [0.0, 0.0, -2.0]}, step("grad", "y", "x", body=body("a", last)))
    assert np.isinf(gradient.errors()).tolist() == [True, True, False]


@pytest.mark.parametrize(("x", "is_open"), [(1e308, True), (3.0, False)])
def test_the_derivative_of_a_maximum_that_may_overflow_is_open(x, is_open):
    steps = (step("binary", "b", "a a", fn="add"), step("reduce", "r", "b", fn="max"))
    gradient = result_of({"x": [x]}, step("grad", "y", "x", body=body("a", *steps)))
    assert np.isinf(gradient.errors()).tolist() == [is_open]


def test_a_second_derivative_is_open_for_both_elements_of_a_tie_in_a_sort():
    steps = (step("sort", "c", "b", descending=True, count=1), step("unary", "r", "c", fn="sin"))
    inner = step("grad", "g", "a", body=body("b", *steps))
    second = result_of({"x": [3.0, 3.0, 1.0], "t": [1.0, 2.0, 3.0]}, step("jvp", "y", "x t", body=body("a", inner)))
    assert np.isinf(second.errors()).tolist() == [True, True, False]


@pytest.mark.parametrize("outer", ["grad", "jvp"])
def test_a_second_derivative_is_open_where_a_tie_leaves_an_index_a_choice(outer):
    steps = (
        step("argsort", "i", "b", axis=1, stable=False),
        step("gather", "c", "b i", axis=1),
        step("reduce", "s", "c", fn="sum", axes=[1]),
        step("unary", "r", "s", fn="sin"),
    )
    inner = body("a", step("grad", "g", "a", body=body("b", *steps)))
    x = np.array([[1.0, 1.0, 2.0], [1.0, 3.0, 2.0]])
    second = result_of({"x": x, "t": np.ones((2, 3))}, step(outer, "y", "x t" if outer == "jvp" else "x", body=inner))
    assert np.isinf(second.errors()).tolist() == [[True] * 3, [False] * 3]
    assert second.value[1] == pytest.approx([-3 * np.sin(6)] * 3)


@pytest.mark.parametrize(("x", "t", "is_open"), [(0.25, 40000, True), (40000, 0.25, True), (0.25, 20000, False)])
def test_the_derivative_of_a_square_is_open_if_either_factor_overflows_when_doubled(x, t, is_open):
    squared = body("a", step("unary", "r", "a", fn="square"))
    pulled = result_of({"x": np.float16(x), "t": np.float16(t)}, step("vjp", "y", "x t", body=squared))
    assert (pulled.value, np.isinf(pulled.errors())) == (2 * x * t, is_open)
