"""What the strategies promise about the programs that they draw."""

from dataclasses import replace
from typing import get_args

import pytest
from hypothesis import HealthCheck, given, settings

from oracles.case_file import case_text
from oracles.dtypes import DTYPES
from oracles.ops import OPERATIONS, glue
from oracles.ops.addressing import Bounds
from oracles.ops.keys import is_basic
from oracles.ops.misuse import Mistake
from oracles.ops.update import Combine
from oracles.program import walk
from oracles.reference import expectations
from strategies.batches import batch, batch_features
from strategies.features import FAMILIES, SIZE_CLASSES
from strategies.programs import cases
from tests.oracles import corpus


def generated_steps():
    return [placed for case, _ in corpus.expanded() for placed in walk(case.program.steps)]


def test_nearly_every_draft_and_data_set_is_valid():
    calls = sum(len(case.calls) for case, _ in corpus.expanded())
    assert calls > 0.98 * corpus.DATA_SETS * len(corpus.drafts())


@settings(max_examples=25, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(cases(data_sets=2))
def test_a_drawn_case_is_valid(case):
    case.check_calls()
    assert 1 <= len(expectations(case)) <= 2


@pytest.mark.parametrize("size_class", ["vector", "byte", "huge"])
def test_long_axes_are_valid_too(size_class):
    features = replace(corpus.small_features(3, 1), long_sizes=SIZE_CLASSES[size_class])
    # Long sums overflow in float16, and a derivative of what is left open is discarded.
    expanded = [draft.expand(1) for draft in batch(3, 1, replace(features, dtypes=("float32",)))]
    assert all(expanded)
    sizes = {size for case, _ in expanded for type_ in case.typing.types.values() for size in type_.shape}
    assert sizes & set(SIZE_CLASSES[size_class])


def test_every_operation_is_reachable():
    assert {step.op for step, _ in generated_steps()} == OPERATIONS.keys() - {"misuse", "shard"}


def test_every_mistake_is_reachable_and_must_raise():
    features = replace(batch_features(0, 0, FAMILIES), misuse=True)
    expanded = [draft.expand(1) for number in range(3) for draft in batch(0, number, features)]
    assert all(expected[0].raises for _, expected in expanded)
    assert {case.program.steps[-1].mistake for case, _ in expanded} == set(get_args(Mistake))


@pytest.mark.parametrize(
    ("attribute", "options"),
    [
        ("bounds", get_args(Bounds)),
        ("combine", get_args(Combine)),
        ("fn", get_args(glue.BinaryFunction) + get_args(glue.ReduceFunction) + ("neg", "square", "abs", "sin")),
        ("mode", ("forward", "reverse")),
        ("include_self", (False,)),
        ("unique", (True,)),
        ("sorted", (True,)),
        ("out", (None,)),
    ],
)
def test_every_option_is_reachable(attribute, options):
    assert {getattr(step, attribute) for step, _ in generated_steps() if hasattr(step, attribute)} >= set(options)


def test_transforms_nest_in_both_orders():
    nestings = {
        (around[-1].op == "vmap", step.op == "vmap")
        for step, around in generated_steps()
        if around and hasattr(step, "body")
    }
    assert nestings == {(True, True), (True, False), (False, True), (False, False)}


def test_ranks_and_sizes():
    types = [type_ for case, _ in corpus.expanded() for type_ in case.program.inputs.values()]
    assert {type_.rank for type_ in types} == set(range(6))
    assert {size for type_ in types for size in type_.shape} >= {0, 1}


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_is_drawn(dtype):
    number = next(number for number in range(1000) if batch_features(1, number, FAMILIES).dtypes[0] == dtype)
    drafts = batch(1, number, batch_features(1, number, FAMILIES))
    assert dtype in {type_.dtype for draft in drafts for type_ in draft.program.inputs.values()}


def test_later_calls_change_sizes_and_layouts():
    pairs = [(case.calls[0], later) for case, _ in corpus.expanded() for later in case.calls[1:]]
    assert any(first.views() != last.views() for first, last in pairs)
    assert any(given.shape != last.inputs[name].shape for first, last in pairs for name, given in first.inputs.items())


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_brings_no_other(family):
    features = [batch_features(5, number, [family]) for number in range(3)]
    programs = [draft.program for number in range(3) for draft in batch(5, number, features[number])]
    # Operands of any family may be sliced from earlier values.
    steps = [op for program in programs for op in program.operations() if op.op != "index" or not is_basic(op.key)]
    trained = {"gather", "update", "order", "attention"}
    needed = {"order": {"gather"}, "loop": {"gather", "update"}, "training": trained}.get(family, set())
    assert {op.family for op in steps} <= {family, None, *needed}
    assert sum(family in program.families() for program in programs) > 0.85 * len(programs)


def texts(seed, number):
    drafts = batch(seed, number, corpus.small_features(seed, number))
    return [case_text(expanded[0]) for draft in drafts if (expanded := draft.expand(1))]


def test_a_seed_and_a_number_decide_a_batch():
    assert texts(7, 1) == texts(7, 1)
    assert texts(7, 2) != texts(7, 1) != texts(8, 1)


def test_most_programs_are_distinct():
    assert len({repr(draft.program) for draft in corpus.drafts()}) > 0.7 * len(corpus.drafts())
