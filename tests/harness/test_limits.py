"""A limit takes no more programs than its reason covers."""

import pytest

from harness.backends import backends
from harness.backends.emit import emit
from harness.backends.targets import parse_target
from harness.check.case import check_case
from tests.harness.shorthand import case_of, step

TYPES = {"x": "float32[2]", "i": "int64[2]", "v": "float32[2]"}
DATA = {"x": [1, 2], "i": [0, 0], "v": [3, 4]}


def limit_of(pool, case, target):
    verdict = check_case(pool, case, parse_target(target))
    return verdict.limit.name if verdict.limit else [found.kind for found in verdict.mismatches]


@pytest.mark.parametrize(("order", "outcome"), [(["x", "v"], []), (["v", "x"], "product-derivative")])
def test_jax_differentiates_a_scattered_product_for_its_operand(pool, order, outcome):
    names = {"x": "a", "v": "b"}
    body = {
        "params": [*map(names.get, order), "c"],
        "steps": [step("put", "z", "a", "c", "b", combine="mul")],
        "result": "z",
    }
    case = case_of(TYPES, [step("grad", "y", *order, "i", body=body)], ["y"], DATA)
    assert limit_of(pool, case, "jax:cpu:jit") == outcome


@pytest.mark.parametrize(
    ("special", "before", "outcome"), [("inf", "max", []), ("inf", "sub", "scatter-nan"), ("nan", "max", "scatter-nan")]
)
def test_tensorflow_scatters_the_maximum_of_infinities(pool, special, before, outcome):
    steps = [step("binary", "w", "v", "v", fn=before), step("put", "y", "x", "i", "w", combine="max")]
    assert limit_of(pool, case_of(TYPES, steps, ["y"], DATA | {"v": [special, 0]}), "tf:cpu:eager") == outcome


@pytest.mark.parametrize("spelling", ["scatter_reduce", "index_reduce"])
@pytest.mark.parametrize(("factors", "outcome"), [([2, 3], []), ([0, 0], "product-second-derivative")])
def test_torch_differentiates_a_scattered_product_twice_unless_it_has_two_zeros(pool, spelling, factors, outcome):
    product = step("put", "p", "e", "f", "d", combine="mul", spelling={"torch": spelling})
    first = step("vjp", "g", "a", "b", "c", "b", body={"params": ["d", "e", "f"], "steps": [product], "result": "p"})
    second = step("grad", "y", "v", "x", "i", body={"params": ["a", "b", "c"], "steps": [first], "result": "g"})
    assert limit_of(pool, case_of(TYPES, [second], ["y"], DATA | {"v": factors}), "torch:cpu:eager") == outcome


@pytest.mark.parametrize(
    ("steps", "limit"),
    [
        ([step("unfold", "y", "s", size=2)], "xla-dynamic-frames"),
        (
            [
                step("cumulative", "c", "x", fn="sum"),
                step("arg_reduce", "i", "c", fn="min"),
                step("take", "y", "s", "i", axis=None, spelling={"tf": "getitem"}),
            ],
            "xla-dynamic-int64",
        ),
    ],
)
def test_xla_refuses_some_steps_only_on_a_size_that_depends_on_a_mask(pool, steps, limit):
    inputs, data = {"x": "float32[3]", "m": "bool[3] true=2"}, {"x": [1, 2, 3], "m": [True, False, True]}
    for first, outcome in ((step("index", "s", "x", "m", key=["@"]), limit), (step("copy", "s", "x"), [])):
        assert limit_of(pool, case_of(inputs, [first, *steps], ["y"], data), "tf:cpu:xla") == outcome


def test_tensorflow_loops_over_no_lanes(pool):
    body = {"params": ["a"], "steps": [step("unary", "b", "a", fn="neg")], "result": "b"}
    case = case_of({"x": "float32[0]"}, [step("vmap", "y", "x", body=body, in_axes=[0])], ["y"], {"x": []})
    assert limit_of(pool, case, "tf:cpu:graph") == []


@pytest.mark.parametrize(("mode", "outcome"), [("aot", []), ("inductor", "unchecked-index")])
def test_aten_checks_an_index_under_a_compiler_too(pool, mode, outcome):
    steps = [step("misuse", "y", "x", "i", mistake="read")]
    case = case_of({"x": "float32[1,1]", "i": "int64[1]"}, steps, ["y"], {"x": [[1]], "i": [7]})
    assert limit_of(pool, case, f"torch:cpu:{mode}") == outcome


@pytest.mark.parametrize("dtype", ["int64", "complex64"])
def test_tensorflow_on_a_gpu_is_left_to_say_which_kernels_it_lacks(dtype):
    case = case_of(
        {"x": f"{dtype}[2]", "i": "int64[2]"}, [step("take", "y", "x", "i")], ["y"], {"x": [1, 2], "i": [0, 0]}
    )
    assert [limit.name for limit in emit(case, backends()["tf"], parse_target("tf:gpu:eager")).limits] == ["gpu-kernel"]


def test_the_cpp_wrapper_of_a_stored_case_does_not_reach_a_gpu():
    case = case_of(TYPES, [step("put", "y", "x", "i", "v")], ["y"], DATA, cpp_wrapper=True)
    programs = [emit(case, backends()["torch"], parse_target(f"torch:{on}:inductor")).program for on in ("cpu", "gpu")]
    assert ["cpp_wrapper" in program for program in programs] == [True, False]
