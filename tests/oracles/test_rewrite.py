"""Rewrites keep results."""

import numpy as np

from oracles.reference import expectations
from oracles.rewrite import packed, packed_name, pruned, with_program
from tests.oracles import corpus
from tests.oracles.written_cases import body, case_of, step


def assert_same(got, wanted):
    assert got.type == wanted.type
    # NumPy's order of summation depends on where an array lies in memory, so a rounded value may move a little.
    rounds = (wanted.errors() > 0) & np.isfinite(wanted.errors()) & np.isfinite(wanted.value)
    np.testing.assert_array_equal(got.value[~rounds], wanted.value[~rounds])
    assert (np.abs(got.value[rounds] * 1.0 - wanted.value[rounds]) <= wanted.errors()[rounds]).all()
    np.testing.assert_allclose(got.errors(), wanted.errors(), rtol=1e-9)


def test_packing_keeps_the_results_of_each_member():
    sample = corpus.expanded()[3::7]
    for start in range(0, len(sample), 8):
        members = sample[start : start + 8]
        pack = packed([case for case, _ in members])
        pack.check_calls()
        for number, together in enumerate(expectations(pack)):
            for member, (_, expected) in enumerate(members):
                alone = expected[min(number, len(expected) - 1)]
                for name, estimate in (alone.outputs | alone.after).items():
                    assert_same((together.outputs | together.after)[packed_name(member, name)], estimate)


def test_a_member_with_fewer_calls_repeats_its_last():
    short = case_of({"x": [1]}, step("copy", "y", "x"))
    long = short.with_calls([*short.calls, *case_of({"x": [2]}, step("copy", "y", "x")).calls])
    last = expectations(packed([short, long]))[-1]
    assert [estimate.value.tolist() for estimate in last.outputs.values()] == [[1], [2]]


def test_pruning_to_one_output_keeps_its_result():
    dropped = 0
    for case, expected in corpus.expanded()[::2]:
        call, wanted = case.calls[-1], expected[-1]
        for name in case.program.outputs[:1]:
            program = pruned(case.program, wanted.typing.memory, [name], ())
            assert_same(
                expectations(with_program(case.with_calls([call]), program))[0].outputs[name], wanted.outputs[name]
            )
            dropped += len(case.program.steps) - len(program.steps)
    assert dropped > 100


def test_a_write_stays_only_if_something_can_see_it():
    case = case_of(
        {"x": [1, 2], "z": [3, 4], "v": 9},
        step("index", "part", "x", key=["1:"]),
        step("assign", None, "part v", key=[0]),
        step("assign", None, "z v", key=[0]),
        step("copy", "y", "x"),
    )
    steps, memory = case.program.steps, case.typing.memory
    assert pruned(case.program, memory, ["y"], ()).steps == (steps[0], steps[1], steps[3])
    assert pruned(case.program, memory, [], ["z"]).steps == (steps[2],)


def test_a_vmap_loses_unused_arguments_but_keeps_one_that_gives_its_lanes():
    function = body("a b c", step("copy", "unused", "c"), step("copy", "r", "a"))
    case = case_of({"x": 5, "p": [1, 2], "q": [3, 4]}, step("vmap", "y", "x p q", in_axes=[None, 0, 0], body=function))
    program = pruned(case.program, case.typing.memory, ["y"], ())
    assert list(program.inputs) == ["x", "p"]
    assert expectations(with_program(case, program))[0].outputs["y"].value.tolist() == [5, 5]
