"""Flags of a back end are stored and digested here, and mean something only there."""

import pytest
from pydantic import ValidationError

from oracles.case import Settings
from oracles.traits import case_traits
from tests.harness.shorthand import case_of, step


def flip(**settings):
    return case_of({"x": "float32[2]"}, [step("flip", "y", "x")], ["y"], {"x": [1, 2]}, **settings)


@pytest.mark.parametrize(
    ("settings", "digest", "traits"),
    [
        ({}, "28402e0e17ec0e58", set()),
        ({"onednn": None, "cpp_wrapper": False, "quick_codegen": False}, "28402e0e17ec0e58", set()),
        ({"onednn": False}, "b587ad4f69343653", {"onednn"}),
        ({"cpp_wrapper": True, "threads": 2}, "8f7d2a54944027e1", {"cpp-wrapper", "threads"}),
        ({"quick_codegen": True, "mesh": [2, 2]}, "51127776a57982b2", {"quick-codegen", "grid"}),
    ],
)
def test_digests_and_traits_are_those_of_earlier_releases(settings, digest, traits):
    assert (flip(**settings).digest, case_traits(flip(**settings))) == (digest, traits)


def test_a_new_flag_counts_in_the_digest_in_any_order():
    assert flip(a=True, b=False).digest == flip(b=False, a=True).digest != flip(a=True).digest != flip().digest


def test_each_setting_can_be_unset():
    settings = Settings(threads=2, onednn=False)
    assert settings.plainer() == [Settings(onednn=False), Settings(threads=2)]
    assert settings.replace(onednn=None, threads=1) == Settings()


def test_a_flag_is_true_or_false():
    with pytest.raises(ValidationError, match="is not threads, dynamic or mesh"):
        Settings(thread=2)
