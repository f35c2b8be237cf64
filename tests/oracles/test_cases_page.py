"""The manual page for case files stays true and complete."""

import json
import re
from pathlib import Path

import pytest

from harness.backends.targets import known_flags
from oracles import caps
from oracles.case import Settings
from oracles.case_file import parse_case
from oracles.dtypes import DTYPES
from oracles.ops import OPERATIONS
from oracles.ops.base import Op
from oracles.reference import expectations

PATH = Path(__file__).parents[2] / "docs" / "cases.md"
PAGE = PATH.read_text(encoding="utf-8")


def test_the_examples_load_and_do_what_their_notes_say():
    examples = re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)
    gathered, slopes, updated = (expectations(parse_case(json.loads(text), PATH)) for text in examples)
    assert gathered[0].outputs["last"].value.tolist() == [5, 5]
    assert slopes[0].outputs["y"].value.tolist() == [[1, 2], [5, 6]]
    assert [call.after["x"].value.tolist() for call in updated] == [[1, 12, 23], [2, 4, 7], [1, 12, 23, 34]]


def row_of(name):
    rows = re.findall(rf"^\| `{name}`.*", PAGE, re.MULTILINE)
    assert rows, f"no table lists {name}"
    return rows[0]


@pytest.mark.parametrize("name", OPERATIONS)
def test_every_operation_is_listed_with_its_attributes(name):
    for attribute in OPERATIONS[name].model_fields.keys() - Op.model_fields.keys():
        # The attributes that all writes share have rows of their own.
        shared = attribute in ("combine", "include_self", "unique", "sorted", "wide")
        assert f"`{attribute}`" in row_of(attribute if shared else name)
    assert row_of(name).count("|") == 5


def test_every_dtype_setting_and_limit_is_listed():
    assert [name for name in (*DTYPES, *Settings.model_fields, *known_flags()) if f"`{name}`" not in PAGE] == []
    assert [name for name, limit in vars(caps).items() if name.isupper() and f"| {limit:,} |" not in PAGE] == []
