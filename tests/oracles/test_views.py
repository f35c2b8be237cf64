"""Writes through every kind of view, against values worked out by hand, and the views that are refused."""

import numpy as np
import pytest

from oracles.case import Call, View
from oracles.errors import InvalidCaseError
from oracles.reference import expectation
from oracles.verdict import wrong_elements
from tests.oracles.written_cases import case_of, expected_of, result_of, step

X = np.arange(1, 7, dtype="int32").reshape(2, 3)
ZERO = step("constant", "zero", dtype="int32", values=[0])
FLAT = step("reshape", "v", "x", shape=[6], view=True)
TURNED = step("transpose", "t", "x", axes=[1, 0])


def cleared(key):
    return ZERO, step("assign", None, "v zero", key=key)


@pytest.mark.parametrize(
    ("views", "key", "after"),
    [
        ([FLAT], ["2:4"], [1, 2, 0, 0, 5, 6]),
        ([TURNED, step("reshape", "v", "t", shape=[3, 1, 2], view=True)], [0], [0, 2, 3, 0, 5, 6]),
        ([step("unfold", "v", "x", axis=1, size=1, step=2, view=True)], [1], [1, 2, 3, 0, 5, 0]),
        ([step("as_strided", "v", "x", shape=[2], strides=[4], offset=1, view=True)], [":"], [1, 0, 3, 4, 5, 0]),
        ([step("window", "v", "x start", axis=1, size=2, view=True)], [0], [1, 0, 0, 4, 5, 6]),
    ],
)
def test_a_write_shows_through_the_view(views, key, after):
    expected = expected_of({"x": X, "start": 5}, *views, *cleared(key))
    assert expected.after["x"].value.ravel().tolist() == after


def test_a_write_to_the_bits_of_a_float_moves_it_by_one_place():
    x = np.array([1.0, -2.0, 0.0], "float32")
    steps = step("reinterpret", "v", "x", dtype="int32"), step("assign", None, "v one", key=[":"], combine="add")
    after = expected_of({"x": x, "one": np.int32(1)}, *steps).after["x"]
    assert after.value[:2].tolist() == np.nextafter(x, 2 * x)[:2].tolist()
    assert after.errors().tolist() == [0, 0, np.inf]  # the zero may have been negative


def test_a_write_to_the_imaginary_parts():
    steps = step("reinterpret", "v", "z", dtype="float64"), step("assign", None, "v y", key=["...", 1])
    assert expected_of({"z": [1 + 2j, 3 + 4j], "y": [5.0, 6.0]}, *steps).after["z"].value.tolist() == [1 + 5j, 3 + 6j]


def within(taken):
    return step("index", "v", "x", key=taken), step("assign", None, "x v", key=[0], combine="add", disjoint=True)


def test_one_row_is_added_to_another_without_a_copy():
    assert expected_of({"x": X}, *within([1])).after["x"].value.tolist() == [[5, 7, 9], [4, 5, 6]]


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([TURNED, step("reshape", "v", "t", shape=[6], view=True)], "row-major"),
        ([step("index", "s", "x", key=[":", "1:"]), step("reshape", "v", "s", shape=[4], view=True)], "row-major"),
        ([step("unfold", "v", "x", axis=1, size=2, view=True), *cleared([0])], "write to a copy"),
        ([step("as_strided", "v", "x", shape=[2, 2], strides=[1, 1], view=True), *cleared([0])], "write to a copy"),
        ([step("reshape", "v", "x", shape=[6]), *cleared([0])], "write to a copy"),
        (within([0, ":1"]), "the values are in the region"),
    ],
)
def test_what_has_no_meaning_is_refused(steps, words):
    with pytest.raises(InvalidCaseError, match=words):
        case_of({"x": X}, *steps)


def test_a_call_must_keep_the_order_that_a_view_rests_on():
    case = case_of({"x": X}, FLAT)
    shifted, turned = (Call({"x": View("b", (2, 3), strides, 1)}, {"b": np.arange(7)}) for strides in ((3, 1), (1, 2)))
    assert expectation(case, shifted).outputs["v"].value.tolist() == [1, 2, 3, 4, 5, 6]
    with pytest.raises(InvalidCaseError, match="x in row-major order"):
        expectation(case, turned)


def test_a_flag_that_is_not_set_leaves_a_digest_as_it_was():
    plain, viewing = (case_of({"x": X}, step("reshape", "v", "x", shape=[6], view=view)) for view in (False, True))
    assert repr(plain.program.steps[0]) == "Reshape(op='reshape', out='v', args=('x',), spelling={}, shape=(6,))"
    assert plain.digest != viewing.digest


@pytest.mark.parametrize("wide", [False, True])
def test_only_a_wide_sum_may_not_stall(wide):
    terms = np.random.default_rng(0).uniform(0.25, 0.75, 8192).astype("float16")
    total = result_of({"x": terms, "i": np.zeros(8192, int)}, step("segment", "y", "x i", count=1, wide=wide))
    by_pairs = terms
    while by_pairs.size > 1:
        by_pairs = by_pairs[::2] + by_pairs[1::2]
    assert not wrong_elements(total, by_pairs).any()
    assert wrong_elements(total, terms.cumsum()[-1:]).all() == wide
