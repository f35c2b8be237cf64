"""The reference must accept what naive element loops compute, in real narrow arithmetic and in any order."""

from functools import cache
from random import Random
from typing import get_args

import numpy as np
import pytest

from oracles.listing import listing
from oracles.ops import OPERATIONS, glue
from oracles.ops.addressing import Bounds, Indexed
from oracles.ops.update import Combine
from oracles.program import derivatives_in, walk
from oracles.reference import expectations
from oracles.verdict import mismatches, wrong_elements
from tests.oracles import corpus, naive
from tests.oracles.naive_numbers import Arithmetic
from tests.oracles.written_cases import case_of, result_of, step

# Elements and products in one case. The loops take about 10 microseconds for each.
AFFORDABLE = 1000


def disagreements(case, expected):
    for number, (call, expectation) in enumerate(zip(case.calls, expected, strict=True)):
        seen = naive.observed(case, call, Arithmetic(Random(number), wide=number == 3))
        yield from (mismatch.message for mismatch in mismatches(expectation, seen, number))


@cache
def compared():
    results = []
    for case, expected in corpus.expanded():
        # The loops have only first derivatives. Second ones are checked against finite differences.
        first_order = all(derivatives_in(around) < 2 for _, around in walk(case.program.steps))
        if first_order and case.typing.elements + case.typing.products <= AFFORDABLE:
            try:
                results.append((case, expected, list(disagreements(case, expected))))
            except naive.NoLanesError:
                continue
    return results


@pytest.mark.parametrize("name", sorted(OPERATIONS.keys() - {"misuse", "shard"}))
def test_generated_programs_agree(name):
    using = [(case, wrong) for case, _, wrong in compared() if name in corpus.operation_names(case.program)]
    assert using, "no generated program uses it"
    for case, wrong in using:
        assert not wrong, listing(case)


def test_the_comparison_reaches_strided_and_overlapping_inputs_and_writes_to_them():
    layouts = [(case, call) for case, _, _ in compared() for call in case.calls if call.buffers]
    overlapping = [(case, call) for case, call in layouts if len(call.views()) > len(call.buffers)]
    assert any(case.typing_for(call).memory.written & call.buffers.keys() for case, call in overlapping)
    assert any(0 in view.strides for _, call in layouts for view in call.views().values())


@pytest.mark.parametrize(("kind", "most"), [("plain", 0.03), ("infinity", 1 / 3), ("bits", 1 / 4)])
def test_few_elements_are_left_open(kind, most):
    """An open element accepts anything, so agreement would mean little if there were many. Data with an infinity
    is counted apart: all that it reaches through a contraction is open. So is a program that reads bits, which no
    zero or rounded float has for sure."""

    def kind_of(case, call):
        if any(np.isinf(call.array(name)).any() for name in case.program.inputs):
            return "infinity"
        return "bits" if "reinterpret" in corpus.operation_names(case.program) else "plain"

    left_open = [
        np.isinf(x.errors()).mean()
        for case, expected, _ in compared()
        for call, expectation in zip(case.calls, expected, strict=True)
        if kind_of(case, call) == kind
        for x in expectation.outputs.values()
        if x.value.size and x.candidates is None
    ]
    assert np.mean(left_open) < most


def test_the_reference_gives_the_types_that_the_validator_states():
    for case, expected in corpus.expanded():
        for call in expected:
            for name, estimate in call.outputs.items():
                assert estimate.type[:2] == call.typing.types[name][:2], listing(case)


def check(arrays, *steps):
    case = case_of(arrays, *steps)
    assert not list(disagreements(case, expectations(case)))


X = np.arange(1, 13).reshape(3, 4) * (-1) ** np.arange(4)
INDICES = {"inside": [2, 0, 2], "wrap": [-1, 0, 2], "clip": [-9, -1, 7], "drop": [-4, -1, 2, 3]}
BESIDE_MEAN = [combine for combine in get_args(Combine) if combine != "mean"]
# How each way of addressing lays a list of row numbers out, with its attributes.
ROWS = {
    ("gather", "scatter"): (lambda rows: np.stack([rows, rows[::-1]], 1), {}),
    ("take", "put"): (np.asarray, {}),
    ("gather_nd", "scatter_nd"): (lambda rows: np.stack([rows, rows], 1), {}),
    ("index", "assign"): (np.asarray, {"key": ["@", "1::2"]}),
}


def test_the_tables_here_hold_every_indexed_operation_and_bounds_mode():
    assert {name for pair in ROWS for name in pair} == {n for n, op in OPERATIONS.items() if issubclass(op, Indexed)}
    assert set(INDICES) == set(get_args(Bounds))


@pytest.mark.parametrize("bounds", INDICES)
@pytest.mark.parametrize(("read", "write"), ROWS)
def test_every_bounds_mode_with_every_combiner(read, write, bounds):
    layout, attributes = ROWS[read, write]
    arrays, attributes = {"x": X, "i": layout(INDICES[bounds])}, attributes | {"bounds": bounds}
    check(arrays, step(read, "y", "x i", **attributes))
    shape = result_of(arrays, step(read, "y", "x i", **attributes)).shape
    arrays["v"] = np.arange(np.prod(shape)).reshape(shape) * 3 - 5
    for combine in get_args(Combine) if write in ("scatter", "put") else BESIDE_MEAN:
        if combine == "mean":
            arrays |= {name: arrays[name].astype(np.float32) for name in "xv"}
        for include_self in {True, combine == "set"}:
            for out in ("y", None):
                check(arrays, step(write, out, "x i v", combine=combine, include_self=include_self, **attributes))


@pytest.mark.parametrize("start", [-9, -4, -1, 0, 1, 3, 9])
@pytest.mark.parametrize("combine", BESIDE_MEAN)
def test_a_window_wraps_and_then_moves_until_it_fits(start, combine):
    arrays = {"x": X, "i": start, "v": [5, -5]}
    check(arrays, step("window", "y", "x i", axis=1, size=2))
    check(arrays, step("put_window", "y", "x i v", axis=-1, size=2, combine=combine))


@pytest.mark.parametrize("fn", get_args(glue.BinaryFunction))
def test_every_binary_function_at_the_integer_extremes(fn):
    check({"a": np.int8([[-128], [127], [-1]]), "b": np.int8([1, 127, 3])}, step("binary", "y", "a b", fn=fn))


@pytest.mark.parametrize(
    "key",
    [[True], [False, 1], [0, None, "@"], ["@", "...", -1], [None, "@", 1], ["::-1", True, "@"], ["@", False]],
    ids=str,
)
def test_keys_that_mix_advanced_and_basic_items(key):
    check({"x": X, "i": [1]}, step("index", "y", "x i" if "@" in key else "x", key=key))


def test_a_write_shows_through_a_chain_of_views():
    case = case_of(
        {"x": X, "v": [100, 200]},
        step("transpose", "t", "x", axes=[1, 0]),
        step("index", "part", "t", key=["1::2"]),
        step("index", "row", "x", key=[0]),
        step("copy", "before", "row"),
        step("assign", None, "part v", key=[":", 0], combine="add"),
        outputs="row before",
    )
    (expected,) = expectations(case)
    assert expected.outputs["row"].value.tolist() == expected.after["x"].value[0].tolist() == [1, 98, 3, 196]
    assert expected.outputs["before"].value.tolist() == [1, -2, 3, -4]
    assert not list(disagreements(case, [expected]))


@pytest.mark.parametrize("dtype", ["int32", "float32", "complex64"])
def test_any_duplicate_write_may_win_and_nothing_else(dtype):
    arrays = {"x": np.array([1, 2], dtype), "i": [0, 0, 0], "v": np.array([10, 30, 20], dtype)}
    moved = result_of(arrays, step("put", "y", "x i v"), step("flip", "z", "y"))
    accepted = [n for n in range(40) if not wrong_elements(moved, np.array([2, n], dtype)).any()]
    assert accepted == [10, 20, 30]
    assert wrong_elements(moved, np.array([3, 10], dtype)).tolist() == [True, False]


@pytest.mark.parametrize("lanes", [0, 1, 200])
def test_vmap_is_a_loop_even_where_equal_lanes_run_once(lanes):
    x = np.arange(lanes * 2).reshape(lanes, 2) % 14
    square = {"params": ["a"], "steps": [step("unary", "b", "a", fn="square")], "result": "b"}
    result = result_of({"x": x}, step("vmap", "y", "x", in_axes=[0], out_axis=1, body=square))
    np.testing.assert_array_equal(result.value, (x * x).T, strict=True)
