"""A bug that is planted where a limit applies is still reported, and the framework's own refusal is not."""

import re
import textwrap
from dataclasses import replace

import pytest

from harness.backends import backends
from harness.backends.emit import emit
from harness.backends.targets import parse_target
from harness.backends.torch.modes.sharded import Sharded
from harness.check.case import check_source
from harness.check.probe import probe
from harness.worker.pool import UnavailableError
from oracles.reference import expectations
from oracles.verdict import Failure
from tests.harness.shorthand import TORCH, case_of, step

AOT, TRITON, DTENSOR = (TORCH._replace(mode=mode) for mode in ("aot", "triton", "sharded"))
JIT, XLA = parse_target("jax:cpu:jit"), parse_target("tf:cpu:xla")
SPLIT = step("shard", "s", "x", axes=[0])


def of_rows(*steps, rows=4, **settings):
    inputs = {"x": f"float32[{rows},2]", "w": "float32[2,2]", "i": "int64[2]"}
    return case_of(inputs, steps, ["y"], {"x": list(range(2 * rows)), "w": [1, 2, 3, 4], "i": [1, 0]}, **settings)


def outcome(pool, case, target, edit=lambda program: program, **changes):
    """The limit's name, or what was wrong."""
    source = emit(case, backends()[target.framework], target)
    verdict = check_source(pool, replace(source, program=edit(source.program), **changes), target, expectations(case))
    return (
        verdict.limit.name
        if verdict.limit
        else [found.message if found.failure else found.kind for found in verdict.mismatches]
    )


def in_ranks(patch):
    """A rank lasts for one case, so nothing needs to be undone."""
    return lambda program: re.sub(r"def program.*\n", lambda line: line[0] + textwrap.indent(patch, "    "), program)


def while_running(name, value):
    return lambda program: f"{program}from unittest import mock\nrun = mock.patch({name!r}, {value})(run)\n"


def raising_in(function, error):
    definition = f"def {function}(*_, **__):\n    raise {error}\n"
    return f"{definition}torch.distributed.tensor._redistribute.{function} = {function}\n"


@pytest.mark.parametrize(
    ("error", "reported"),
    [
        ("KeyError(0)", "KeyError: 0 in redistribute_local_tensor"),
        (
            "AssertionError('must set redistribute cost each OpSpec!')",
            "AssertionError: must set redistribute cost each OpSpec!",
        ),
        (
            "RuntimeError('redistribute from S(0) to P not supported yet')",
            "RuntimeError: redistribute from S(0) to P not supported yet",
        ),
    ],
)
def test_an_error_while_dtensor_redistributes_is_no_refusal(pool, error, reported):
    case = of_rows(SPLIT, step("put", "p", "s", "i", "w"), step("reshape", "y", "p", shape=[8]))
    assert len(emit(case, backends()["torch"], DTENSOR).limits) == 3
    assert outcome(pool, case, DTENSOR, in_ranks(raising_in("redistribute_local_tensor", error))) == [reported]


def test_dtensor_may_not_lose_the_strategy_of_a_product(pool):
    forget = (
        "propagator = DTensor._op_dispatcher.sharding_propagator\n"
        "for table in (propagator.op_strategy_funcs, propagator.op_single_dim_strategy_funcs):\n"
        "    table.pop(torch.ops.aten.mm.default, None)\n"
    )
    (message,) = outcome(pool, of_rows(SPLIT, step("matmul", "y", "s", "w")), DTENSOR, in_ranks(forget))
    assert "aten.mm.default does not have a sharding strategy" in message


@pytest.mark.parametrize(
    ("limit", "rows", "steps"),
    [
        ("dtensor-view", 3, [step("reshape", "y", "s", shape=[6])]),
        (
            "dtensor-in-place",
            4,
            [step("copy", "y", "s"), step("put", None, "y", "i", "w", spelling={"torch": "index_put"})],
        ),
        (
            "dtensor-strategy",
            4,
            [step("copy", "y", "s"), step("reduce", "m", "w", fn="sum"), step("assign", None, "y", "m", key=[":"])],
        ),
    ],
)
def test_what_dtensor_refuses_on_purpose_is_a_limit(pool, limit, rows, steps):
    assert outcome(pool, of_rows(SPLIT, *steps, rows=rows), DTENSOR) == limit


def test_a_mask_is_a_limit_of_dtensor(pool):
    inputs, data = {"x": "float32[2]", "m": "bool[2] true=1"}, {"x": [1, 2], "m": [True, False]}
    case = case_of(inputs, [SPLIT, step("index", "y", "s", "m", key=["@"])], ["y"], data)
    assert outcome(pool, case, DTENSOR) == "dtensor-mask"


@pytest.mark.parametrize(
    ("axes", "last", "limits"),
    [
        ([0], step("unary", "y", "s", fn="neg"), []),
        ([0], step("matmul", "y", "s", "w"), ["dtensor-view"]),
        ([None], step("put", "y", "s", "i", "w"), ["dtensor-strategy"]),
    ],
)
def test_the_limits_of_dtensor_ask_something_of_the_program(axes, last, limits):
    case = of_rows(SPLIT | {"axes": axes}, last)
    assert [limit.name for limit in emit(case, backends()["torch"], DTENSOR).limits] == limits


def test_a_value_that_is_named_like_a_missing_function_does_not_keep_a_case_from_running():
    case = of_rows(step("shard", "unfolded", "x", axes=[0]), step("unary", "y", "unfolded", fn="neg"))
    assert "unfolded" in emit(case, backends()["torch"], DTENSOR).program


@pytest.mark.parametrize(
    ("prelude", "status"),
    [
        ("def distributed(function):\n    raise KeyError('broken')", "failed"),
        ("import torch.distributed.not_in_this_build", "unavailable"),
        ("os.environ['GLOO_SOCKET_IFNAME'] = 'no-such-device'", "unavailable"),
    ],
)
def test_a_sharded_target_that_cannot_add_is_broken_unless_something_is_missing(pool, monkeypatch, prelude, status):
    usual = Sharded.prelude
    monkeypatch.setattr(Sharded, "prelude", lambda *given: f"{usual(*given)}\n{prelude}\n")
    assert probe(pool, DTENSOR).report.status == status


@pytest.mark.parametrize(("hints", "excused"), [("SUPPORTABLE", True), ("DYNAMO_BUG", False)])
def test_a_graph_break_is_no_limit_if_dynamo_calls_it_its_own_bug(pool, hints, excused):
    body = {"params": ["a"], "steps": [step("flip", "r", "a")], "result": "r"}
    breaking = while_running(
        "torch._dynamo.variables.tensor.TensorVariable.call_method",
        "lambda *_: torch._dynamo.exc.unimplemented("
        f"gb_type='No method', context='', explanation='', hints=torch._dynamo.graph_break_hints.{hints})",
    )
    seen = outcome(pool, of_rows(step("vmap", "y", "x", body=body, in_axes=[0])), AOT, breaking)
    assert seen == "graph-break" if excused else "likely to be a Dynamo bug" in seen[0]


def test_a_call_of_the_wrong_function_of_libdevice_gives_wrong_values(pool):
    case = of_rows(step("unary", "y", "x", fn="sin"))
    # The subclass takes a copy of its parent's `sin` when a worker compiles its first kernel.
    wrong = while_running(
        "torch._inductor.codegen.triton.TritonKernelOverrides.sin", "staticmethod('libdevice.tan({})'.format)"
    )
    assert outcome(pool, case, TRITON) == []
    assert outcome(pool, case, TRITON, wrong) == ["value"]


@pytest.mark.parametrize("operator", "&|")
def test_the_interpreter_loops_and_combines_a_comparison_of_scalars_with_a_mask(pool, operator):
    kernel = f"""
import triton
import triton.language as tl

@triton.jit
def negate(source, result, count):
    for start in range(0, count, 4):
        places = start + tl.arange(0, 4)
        mask = (tl.load(source) < tl.load(source + 1)) {operator} (places < count)
        tl.store(result + places, -tl.load(source + places, mask), mask)

def run(x, *_):
    negate[(1,)](x, y := torch.zeros_like(x), x.numel())
    return [y]
"""
    assert outcome(pool, of_rows(step("unary", "y", "x", fn="neg")), TRITON, lambda _: kernel) == []


def test_a_result_on_another_device_fails_the_target(pool):
    with pytest.raises(UnavailableError, match="wrong device"):
        outcome(pool, of_rows(step("flip", "y", "x")), TORCH, lambda text: text.replace("[y]", "[y.to('meta')]"))


def resized(sizes, *steps):
    calls = [{"inputs": {"x": list(range(size)), "w": [1, 2, 3]}, "shapes": {"x": [size]}} for size in sizes]
    return case_of({"x": f"float32[{sizes[0]}]", "w": "float32[3]"}, steps, ["y"], *calls, dynamic=True)


def test_a_wrong_symbolic_shape_is_no_limit(pool):
    case = resized((5, 6), step("flip", "r", "x"), step("binary", "y", "r", "x", fn="mul"))
    one_too_long = "from unittest import mock\n@mock.patch('jax.numpy.flip', lambda x, _: jnp.pad(x, (0, 1)))\n"
    (message,) = outcome(pool, case, JIT, lambda program: one_too_long + program)
    assert "incompatible shapes" in message


def test_jax_does_not_broadcast_a_symbolic_size(pool):
    assert outcome(pool, resized((3, 1), step("binary", "y", "x", "w", fn="mul")), JIT) == "symbolic-broadcast"


def test_a_symbolic_shape_is_not_squeezed(pool):
    steps = step("index", "r", "x", key=[None]), step("reshape", "y", "r", shape=[-1], spelling={"jax": "squeeze"})
    assert outcome(pool, resized((5, 6), *steps), JIT) == []


def test_xla_may_lack_a_kernel_for_narrow_integers_only(pool):
    steps = [step("cumulative", "y", "x", fn="sum")]
    case = case_of({"x": "int8[2]"}, steps, ["y"], {"x": [1, 2]})
    assert outcome(pool, case, XLA) == "xla-narrow-integers"
    without_a_kernel = "    y = tf.raw_ops.Unique(x=tf.as_string(tf.cast(x, tf.float32))).idx\n    return"
    (message,) = outcome(pool, case, XLA, lambda program: re.sub(r"    y = .*\n    return", without_a_kernel, program))
    assert "Detected unsupported operations" in message


@pytest.mark.parametrize(("dtype", "excused"), [("Short", True), ("Float", False)])
def test_cuda_may_not_lack_a_kernel_for_float32(dtype, excused):
    case = case_of({"x": "int16[2]"}, [step("flip", "y", "x")], ["y"], {"x": [1, 2]})
    source = emit(case, backends()["torch"], TORCH._replace(device="gpu"))
    summary = f"NotImplementedError: \"flip_cuda\" not implemented for '{dtype}'"
    assert bool(source.limit_stated_by(Failure("exception", summary, classes=("builtins.RuntimeError",)))) == excused


def test_a_map_over_no_lanes_is_told_the_size_of_a_selection(pool):
    body = {"params": ["a", "b"], "steps": [step("index", "kept", "a", "b", key=["@"])], "result": "kept"}
    mapped = step("vmap", "y", "x", "m", in_axes=[0, None], body=body)
    case = case_of({"x": "float32[0,3]", "m": "bool[3] true=2"}, [mapped], ["y"], {"x": [], "m": [True, False, True]})
    assert outcome(pool, case, XLA._replace(mode="graph")) == []
