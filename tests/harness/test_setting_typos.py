"""A case may have any flag, so only the back ends can tell that one is misspelt."""

import json

import pytest

from harness.given.case_folder import load_checked_case
from oracles.errors import InputError
from tests.harness.shorthand import EXAMPLES


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"cpp_wraper": True}, "settings.cpp_wraper: unknown field; did you mean cpp_wrapper"),
        ({"dynamc": False}, "settings.dynamc: unknown field; did you mean dynamic"),
        ({"thread": 2}, "settings.thread: is not threads, dynamic or mesh"),
        ({"onednn": "yes"}, "settings.onednn: .* needs true or false"),
    ],
)
def test_a_typo_in_a_setting_is_named(tmp_path, settings, words):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps(json.loads((EXAMPLES / "last_row.json").read_text()) | {"settings": settings}))
    with pytest.raises(InputError, match=words):
        load_checked_case(path)
