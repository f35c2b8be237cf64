"""The line with which a script fails while its bug is there, and only then."""

import math
import re

import numpy as np

from harness.backends.notation import Notation
from harness.backends.site import listed, python_literal
from harness.script.literals import numpy_text
from oracles.dtypes import Array, stored
from oracles.reference import Estimate
from oracles.verdict import wrong_elements

_LONGEST_EXPECTED = 160  # characters; past this, one wrong element says it better
_LONGEST_COMMENT = 70
_FAILED_CHECK = re.compile(r'repro\.py", line \d+, in <module>\n +((np|torch)\.testing\.|assert |raise AssertionError)')


def failed_at_a_check(output: str) -> bool:
    """Whether a script that printed this ended at one of these lines, and not in the program."""
    return bool(_FAILED_CHECK.search(output)) and "\nAssertionError" in output


def shape_check(tensor: str, expected: Estimate) -> str:
    return f"assert {tensor}.shape == {expected.shape}, {tensor}.shape"


def _rounded(values: Array, bound: float) -> tuple[Array, float]:
    """The bound grows to two digits, which leaves room for the digits that the values lose."""
    digits = 3 - math.floor(math.log10(bound))
    if values.dtype.kind == "f":
        values = np.reshape([round(each, digits) for each in values.ravel().tolist()], values.shape)
    return values, float(f"{bound * 1.06:.1e}")


def _excuses(values: Array, bound: float, got: Array | None) -> bool:
    return got is not None and not wrong_elements(Estimate("float64", values, np.full(values.shape, bound)), got).any()


def _comparison(actual: str, expected: Estimate, where: Array | tuple[int, ...], got: Array | None) -> str | None:
    """One tolerance for all the elements. Nothing if that would let `got` pass."""
    values, bound = np.asarray(expected.value[where]), float(np.max(expected.errors()[where]))
    got = None if got is None else np.asarray(got[where])
    if _excuses(values, bound, got):
        return None
    if not bound:
        line = f"np.testing.assert_array_equal({actual}, {numpy_text(stored(values, expected.dtype))})"
    else:
        if not _excuses(*(short := _rounded(values, bound)), got):
            values, bound = short
        line = f"np.testing.assert_allclose({actual}, {numpy_text(values)}, rtol=0, atol={bound!r})"
    shown = "" if got is None or got.size > _LONGEST_COMMENT else " ".join(np.array2string(got, separator=", ").split())
    return f"{line}  # got {shown}" if 0 < len(shown) <= _LONGEST_COMMENT else line


def _one_element(actual: str, expected: Estimate, got: Array) -> str:
    place = tuple(np.argwhere(wrong_elements(expected, got))[0].tolist())
    element = f"{actual}[{listed(place)}]" if place else actual
    if candidates := None if expected.candidates is None else expected.candidates[place]:
        allowed = {python_literal(np.asarray(value).item()): float(error) for value, error in candidates}
        bounds = f"np.array({python_literal(list(allowed.values()))})" if any(allowed.values()) else 0
        close = f"np.isclose({element}, [{listed(allowed)}], rtol=0, atol={bounds}, equal_nan=True)"
        return f"assert {close}.any()  # any of the duplicate writes may win; got {got[place]}"
    line = _comparison(element, expected, place, got)
    assert line
    return line


def value_check(tensor: str, expected: Estimate, got: Array | None, notation: Notation) -> str:
    """Without a wrong result to go by, it checks every element that has one right value."""
    actual = notation.to_numpy(tensor, expected.dtype)
    settled = np.isfinite(expected.errors())
    if expected.candidates is not None:
        settled = settled & ~expected.candidates.astype(bool)
    if settled.all() and settled.size:
        line = _comparison(actual, expected, (), got)
    elif settled.any() and (got is None or not notation.bare):
        line = _comparison(f"{actual}[np.array({numpy_text(settled)})]", expected, settled, got)
    else:
        line = None
    if got is None:
        return line or shape_check(tensor, expected)
    # Where stray memory decides, another element may be the wrong one next time, so the careful script checks all.
    if line and (not notation.bare or len(line.partition("  # ")[0]) < 60 + _LONGEST_EXPECTED):
        return line
    return _one_element(actual, expected, got)
