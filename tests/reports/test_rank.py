"""What maintainers fix comes first, in every report."""

import pytest

from oracles.traits import CASE_TRAITS, is_step_trait
from reports.finding import EDGE_NEEDS, Signature
from reports.rank import EXOTIC_NEEDS, why_low
from reports.trigger import Trigger
from tests.reports.sample_runs import finding, judged, texts_of

CURED = {"cures": {"fusion": "fuse = False"}}


def needing(*traits, of_case=()):
    return {"signature": Signature(steps=(("take", *traits),), traits=of_case)}


def best_first():
    return [
        finding("cured", operations=5, **CURED),
        finding("one-pass", kind="exception", finer_cures={"fold": "fold = False"}),
        finding("frequent", hits=2),
        finding("alone"),
        finding("larger", operations=2, hits=50),
        finding("crash", kind="crash"),
        finding("unreduced", reduced=False, **CURED, **needing("non-finite")),
        finding("exotic", **CURED, **needing("dtype=complex")),
        finding("empty-crash", kind="crash", **needing("empty")),
        finding("nan", hits=99, **CURED, **needing("non-finite")),
    ]


def test_every_report_has_the_order_and_says_why_a_finding_is_low(tmp_path):
    ids = [each.id for each in best_first()]
    texts = texts_of(tmp_path, judged(*reversed(best_first())))
    for name in ("terminal", "summary", "page"):
        assert sorted(ids, key=lambda id: texts[name].index(f"values ({id})")) == ids, name
        assert "Ranked low: it needs NaN or infinity." in texts[name], name


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        (needing("dtype=half", "in-place", of_case=("strided",)), ""),
        (needing("empty", "no-lanes", "dtype=complex"), "it needs an empty tensor"),
        (needing("index=narrow", of_case=("shared",)), "it needs 8- or 16-bit indices and inputs that share memory"),
        ({"kind": "missing-error", "reduced": False}, "it needs an invalid program"),
        ({"reduced": False, **needing("empty")}, "what it needs is not known yet"),
        ({"trigger": Trigger(data={"x": "non-finite"})}, "it needs NaN or infinity"),
        ({"trigger": Trigger(data={"x": "negative"})}, ""),
    ],
)
def test_the_reason_is_what_the_reduced_case_needs(fields, reason):
    assert why_low(finding(**fields)) == (reason and f"Ranked low: {reason}.")


def test_each_need_is_a_trait():
    assert [word for word in EDGE_NEEDS | EXOTIC_NEEDS if not is_step_trait(word) and word not in CASE_TRAITS] == []
