"""Every operation has spellings in every back end, the generator reaches each, and each computes the right thing."""

from collections import defaultdict
from functools import cache
from itertools import product

import pytest

from harness.backends import backends
from harness.backends.backend import UnsupportedError
from harness.backends.emit import emit
from harness.backends.targets import all_targets, mode_of, parse_target
from harness.check.case import check_case
from harness.support import support_page
from oracles.ops import OPERATIONS
from oracles.program import walk
from oracles.rewrite import map_steps
from tests.harness.shorthand import ROOT, case_of, seeded_cases, step

FRAMEWORKS = ["torch", "tf", "jax", "mlx"]
PLAINEST = {"torch": "torch:cpu:eager", "tf": "tf:cpu:graph", "jax": "jax:cpu:jit", "mlx": "mlx:cpu:eager"}
# torch's control-flow operators are used only when it compiles.
EVERY_SPELLING = {
    "torch": ["torch:cpu:eager", "torch:cpu:aot"],
    "tf": ["tf:cpu:graph"],
    "jax": ["jax:cpu:jit"],
    "mlx": ["mlx:cpu:eager"],
}
EXAMPLES_TRIED = 4


@cache
def generated():
    return list(seeded_cases(3500))


def options_by_step(case, target):
    offered = []

    def record(site, default, others):
        offered.append((site.op, [default[0], *(name for name, _ in others)]))
        return default

    emit(case, backends()[target.framework], target, record)
    return offered


def examples_by_spelling(framework, declared):
    """For each (operation, spelling): short generated cases that allow it, each with its target."""
    found, cases = defaultdict(list), sorted(generated(), key=lambda case: len(case.program.operations()))
    for target, case in product(map(parse_target, EVERY_SPELLING[framework]), cases):
        wanting = {op for op, name in declared if len(found.get((op, name), ())) < EXAMPLES_TRIED}
        if wanting.isdisjoint(each.op for each, _ in walk(case.program.steps)):
            continue
        try:
            offered = options_by_step(case, target)
        except UnsupportedError:
            continue
        for key in {(op.op, name) for op, names in offered for name in names}:
            found[key].append((case, target))
    return found


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_every_operation_has_a_speller(framework):
    assert backends()[framework].spellings.spellers.keys() == OPERATIONS.keys()


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_every_spelling_is_reached_and_right(pool, framework):
    """A wrong spelling fails on all its examples, where a bug of the framework spoils only some."""
    tables = (mode_of(parse_target(target)).spelling_names() for target in EVERY_SPELLING[framework])
    declared = {(op, name) for table in tables for op, names in table.items() for name in names}
    declared.remove(("shard", "shard"))  # it is put into a finished program, and tested with the sharded targets
    examples = examples_by_spelling(framework, declared)
    assert examples.keys() == declared

    def agrees(case, target, op, name):
        def spell(each):
            return each.replace(spelling={framework: name}) if each.op == op else each

        # As in a campaign. With every mix of settings, TensorFlow would start again for most cases.
        case = case.with_settings(mode_of(target).explored_settings(case.settings))
        verdict = check_case(pool, case.respelled(map_steps(case.program.steps, spell)), target)
        return not verdict.limit and not verdict.mismatches

    wrong = [key for key, cases in examples.items() if not any(agrees(*each, *key) for each in cases[:EXAMPLES_TRIED])]
    assert wrong == []


@pytest.mark.parametrize("target", all_targets(), ids=str)
def test_source_is_python_on_every_target_and_few_programs_are_refused(target):
    left_out = mode_of(target).effort.leaves_out
    refused, cases = 0, list(seeded_cases(250, left_out=left_out)) if left_out else generated()[:250]
    for case in cases:
        try:
            source = emit(case, backends()[target.framework], target, lambda _, default, others: [default, *others][-1])
        except UnsupportedError:
            refused += 1
            continue
        compile(source.prelude + source.program, "<source>", "exec")
        assert len(source.spelling_of) == len(list(walk(case.program.steps)))
    assert target.device == "gpu" or refused < 0.15 * len(cases)


@pytest.mark.parametrize("target", PLAINEST.values())
def test_names_that_the_source_needs_for_itself_are_safe_in_a_case(pool, target):
    steps = [
        step("binary", "lambda", "torch", "tf", fn="add"),
        step("flip", "jnp", "lambda"),
        step("copy", "run", "jnp"),
    ]
    case = case_of({"torch": "float32[2]", "tf": "float32[2]"}, steps, ["run"], {"torch": [1, 2], "tf": [3, 5]})
    verdict = check_case(pool, case, parse_target(target))
    assert verdict.results[0].outputs["run"].array.tolist() == [7, 4]


@pytest.mark.parametrize("target", PLAINEST.values())
def test_a_write_through_two_views_reaches_the_input_and_its_other_views(pool, target):
    steps = [
        step("transpose", "t", "x", axes=[1, 0]),
        step("index", "column", "t", key=[1]),
        step("index", "row", "x", key=[0]),
        step("constant", "nine", dtype="int32", values=[9]),
        step("assign", None, "column", "nine", key=[":1"]),
    ]
    verdict = check_case(
        pool, case_of({"x": "int32[2,2]"}, steps, ["row"], {"x": [[1, 2], [3, 4]]}), parse_target(target)
    )
    assert verdict.mismatches == []
    assert verdict.results[0].outputs["row"].array.tolist() == [1, 9]
    assert verdict.results[0].after["x"].array.tolist() == [[1, 9], [3, 4]]


def test_the_support_page_is_up_to_date():
    assert (ROOT / "docs" / "support.md").read_text() == support_page()
