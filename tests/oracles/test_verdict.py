"""Each way of being wrong gets its own kind."""

import numpy as np
import pytest

from oracles.verdict import CallResult, Failure, Tensor, mismatches
from tests.oracles.written_cases import expected_of, step

X = np.float32([[1, np.nan], [np.inf, 0]])
EXPECTED = expected_of(
    {"x": X},
    step("copy", "copied", "x"),
    step("index", "row", "x", key=[0]),
    step("reshape", "either", "x", shape=[4]),
    outputs="copied row either",
)
MISUSE = expected_of({"x": X, "i": [2]}, step("misuse", "y", "x i", mistake="read"))


def verdicts(copied=X, dtype="float32", after=X, moved=(), **addresses):
    outputs = {"copied": Tensor(dtype, copied), "row": Tensor("float32", X[0]), "either": Tensor("float32", X.ravel())}
    addresses = {"x": 1, "copied": 2, "row": 1, "either": 1} | addresses
    seen = CallResult(outputs, {"x": Tensor("float32", after)}, addresses, moved)
    return [(mismatch.kind, mismatch.name, mismatch.message) for mismatch in mismatches(EXPECTED, seen, 0)]


def changed(place, value):
    array = X.copy()
    array[place] = value
    return array


@pytest.mark.parametrize("freedom", [{}, {"either": 3}, {"copied": changed((1, 1), -0.0)}])
def test_a_right_result_passes(freedom):
    assert verdicts(**freedom) == []


@pytest.mark.filterwarnings("error")
def test_a_signalling_nan_passes_without_a_warning():
    signalling = Tensor("float32", np.uint32([0x7F800001]).view(np.float32))
    expected = expected_of({"x": np.float32([np.nan])}, step("copy", "y", "x"))
    assert list(mismatches(expected, CallResult({"y": signalling}, {}, {}, ()), 0)) == []


@pytest.mark.parametrize(
    ("fault", "kind", "name"),
    [
        ({"copied": X[None]}, "shape", "copied"),
        ({"dtype": "bfloat16"}, "dtype", "copied"),
        ({"copied": changed((0, 0), np.nan)}, "value", "copied"),
        ({"copied": changed((0, 1), 0)}, "value", "copied"),
        ({"copied": changed((1, 0), -np.inf)}, "value", "copied"),
        ({"after": changed((0, 0), 2)}, "mutation", "x"),
        ({"copied": X, "moved": ("x",)}, "alias", "x"),
        ({"row": 3}, "alias", "row"),
    ],
)
def test_one_fault_gives_one_mismatch(fault, kind, name):
    assert [verdict[:2] for verdict in verdicts(**fault)] == [(kind, name)]


def test_a_copy_must_not_share_memory():
    assert verdicts(x=2, row=2)[0] == ("alias", "copied", "copied shares memory with x")


def test_the_message_names_the_first_wrong_element():
    ((_, _, message),) = verdicts(copied=changed((1, 1), 5))
    assert message == "copied[1, 1] is 5.0, not 0.0; 1 of 4 elements differ"


@pytest.mark.parametrize(
    ("expected", "failure", "kinds"),
    [
        (EXPECTED, "exception", ["exception"]),
        (EXPECTED, "crash", ["crash"]),
        (EXPECTED, "hang", ["hang"]),
        (MISUSE, "exception", []),
        (MISUSE, "crash", ["crash"]),
        (MISUSE, None, ["missing-error"]),
    ],
)
def test_only_an_invalid_program_may_raise_and_it_must(expected, failure, kinds):
    seen = CallResult(failure=failure and Failure(failure, "it failed"))
    assert [mismatch.kind for mismatch in mismatches(expected, seen, 0)] == kinds


def test_a_wrong_duplicate_write_is_described_by_its_candidates():
    inputs = {"x": np.float32([0, 0]), "i": [1, 1], "y": np.float32([3, 5])}
    expected = expected_of(inputs, step("put", "z", "x i y", axis=0))
    (mismatch,) = mismatches(expected, CallResult({"z": Tensor("float32", np.float32([0, 4]))}), 0)
    assert mismatch.message == "z[1] is 4.0, not 3.0 or 5.0; 1 of 2 elements differ"
