"""One call of a user's function: what passes, what is wrong, and what is nobody's fault."""

import subprocess
import sys

import pytest

from harness.backends.targets import parse_target
from harness.calls.triage import reproducer
from harness.calls.workers import UsersCodeError
from oracles.errors import InputError
from oracles.function_case import case_of

DTYPES = ("float32", "float16", "bfloat16", "float64")
PORTS, RIGHT = "benchmarks.checked.ports", "benchmarks.checked.right"


@pytest.mark.parametrize("dtype", DTYPES)
def test_another_order_passes_and_a_dropped_term_does_not(trying, dtype):
    sizes = {"rows": 33, "inner": 129, "dtype": dtype}
    right = trying("product_in_halves", "product", "pair").judged(gradient="dense", **sizes)
    assert right.passed
    assert (right.elements, right.open_elements < 0.3 * right.elements) == (33 * 3 + 33 * 129 + 129 * 3, True)
    assert trying("product_without_last_term", "product", "pair").judged(**sizes).wrong.does == "gives wrong values"


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_reference_in_numpy_has_bounds_too(trying, dtype):
    sizes = {"rows": 33, "inner": 65, "dtype": dtype}
    right = trying("product_in_halves", "product_in_numpy", "pair")
    assert right.subject.reference.framework == "numpy"
    assert right.judged(**sizes).passed
    assert trying("product_without_last_term", "product_in_numpy", "pair").judged(**sizes).wrong


def test_moved_data_is_compared_exactly(trying):
    wrong = trying("flipped_nearly", "flipped", "matrix").judged(rows=3, columns=2).wrong
    assert not wrong.elements.expected.bound.any()


def test_adding_in_half_precision_is_wrong_only_once_it_matters(trying):
    one_by_one = trying("total_one_by_one", "total", "matrix")
    assert one_by_one.judged(rows=2, columns=8, dtype="bfloat16").passed
    assert "times what rounding can do" in one_by_one.judged(rows=2, columns=1024, dtype="bfloat16").wrong.message


def test_an_element_at_a_threshold_is_left_open_and_counted(trying):
    judged = trying("quantised_by_a_product", "quantised", "matrix").judged(rows=64, columns=64, dtype="float16")
    assert judged.passed
    assert 0 < judged.open_elements < judged.elements / 2


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_tail_that_is_computed_by_cancellation_passes(trying, dtype):
    by_erf = trying("gelu_by_erf", "gelu", "matrix")
    assert all(by_erf.judged(rows=1, columns=1, seed=seed, dtype=dtype, gradient="dense").passed for seed in range(8))


def test_a_function_that_draws_random_numbers_gets_a_message(trying):
    with pytest.raises(UsersCodeError, match="draws random numbers"):
        trying("flipped", "dropped_out", "matrix").judged(rows=8, columns=8)


def test_a_maker_with_its_own_generator_is_never_judged_by_other_data(trying):
    fresh = trying("flipped_by_indices", "flipped", "fresh_data")
    assert fresh.judged(rows=3, columns=3).passed
    for seed in range(1, 6):
        fresh.trials.made(fresh.call(rows=3, columns=3, seed=seed))
    assert fresh.judged(rows=3, columns=3).passed


def test_an_error_is_a_finding_on_the_makers_inputs_and_a_refusal_on_ours(trying):
    assert trying("broken", "flipped", "matrix").judged(rows=2, columns=2).wrong.does == "raises ValueError"
    picky = trying("flipped_if_contiguous", "flipped", "matrix")
    assert picky.judged(rows=2, columns=2, layouts={"x": "transposed"}).refusal.startswith("it refuses `x` transposed")
    assert (
        trying("flipped_on_a_gpu", "flipped", "matrix").judged(rows=2, columns=2).refusal.startswith("it needs a GPU")
    )


def test_a_fault_of_torchs_own_operator_on_a_far_tensor_is_counted(trying):
    judged = trying("total_through_torch", "total", "matrix").judged(rows=4, columns=2, layouts={"x": "far"})
    assert judged.refusal == "with `x` far, one of torch's own operators fails"


def test_a_result_that_is_cut_off_from_autograd_is_wrong_once_the_maker_marks_an_argument(trying):
    assert trying("square_detached", "square", "matrix").judged(rows=2, columns=2, gradient="dense").passed
    assert trying("square_detached", "square", "marked").judged(rows=2, gradient="dense").wrong.part == "detached"


def test_a_mistake_on_the_path_for_training_is_no_refusal(trying):
    judged = trying("square_unless_trained", "square", "matrix").judged(rows=2, columns=2, gradient="dense")
    assert judged.wrong.does == "raises IndexError"


def test_the_weights_of_two_modules_get_the_same_gradients(trying):
    assert trying("gain_again", "gain", "marked").judged(rows=2, gradient="dense").passed
    assert (
        trying("gain_with_a_wrong_gradient", "gain", "marked").judged(rows=2, gradient="dense").wrong.path
        == "self.weight"
    )


def test_floats_that_are_computed_from_integers_have_bounds(trying):
    assert trying("dequantised_by_a_product", "dequantised", "bytes_").judged(rows=500).passed


def test_a_scatter_may_add_in_its_own_dtype(trying):
    assert trying("added_as_atomics_do", "added_in_places", "scattered").judged(count=2000, dtype="bfloat16").passed


def test_a_tensor_that_is_put_into_a_dict_is_compared_and_the_reproducer_keeps_its_own_names(trying, tmp_path):
    appending, varied = trying("appended_if_dense", "appended", "cached"), {"layouts": {"offset[1]": "transposed"}}
    assert appending.judged(rows=2).passed
    judged = appending.judged(rows=2, **varied)
    assert judged.wrong.path == "cache['keys']"
    text = reproducer(
        appending.trials, case_of(appending.call(rows=2, **varied)), parse_target("torch:cpu:eager"), judged, {}
    )
    assert (
        "Not equal to tolerance" in subprocess.run([sys.executable, "-c", text], capture_output=True, text=True).stderr
    )


@pytest.mark.parametrize("layout", ["fenced", "framed"])
def test_an_argument_may_have_any_name_that_a_helper_uses(trying, layout):
    summing = trying("sum_of_some", "sum_of_all", "named_like_helpers")
    case, target = case_of(summing.call(layouts={"ctypes": layout})), parse_target("torch:cpu:eager")
    text = reproducer(summing.trials, case, target, summing.trials.run(case, target), {})
    assert "(x=x, " in text  # the helpers have an `x` too, but a local one
    failed = subprocess.run([sys.executable, "-c", text], capture_output=True, text=True)
    assert "Not equal to tolerance" in failed.stderr


def test_a_limit_of_symbolic_sizes_does_not_excuse_an_error_with_its_words(trying):
    raising = trying("tests.calls.source_in_jax:raising_when_compiled", None, "tests.calls.source_in_jax:inputs")
    assert raising.judged("jax:cpu:jit", rows=1).wrong.does == "raises ValueError"


def test_a_backward_pass_must_take_any_strides(trying):
    square = trying("square_with_a_view", "square", "matrix")
    assert square.judged(rows=2, columns=3, gradient="dense").passed
    assert square.judged(rows=2, columns=3, gradient="strided").wrong.does == "raises RuntimeError in its backward pass"


@pytest.mark.parametrize(
    ("names", "sizes", "words"),
    [
        (("broken", "broken", "matrix"), {"rows": 2, "columns": 2}, "my own mistake"),
        (("flipped", "broken", "matrix"), {"rows": 2, "columns": 2}, "the reference .*broken raised for rows=2"),
        (("flipped", "square", "broken_maker"), {"rows": 2}, "the maker .*broken_maker raised for rows=2"),
    ],
)
def test_a_maker_or_a_reference_that_raises_is_never_the_functions_fault(trying, names, sizes, words):
    with pytest.raises(UsersCodeError, match=words) as raised:
        trying(*names).judged(**sizes)
    assert "functions.py" in str(raised.value)
    assert "inside" not in str(raised.value)


def test_parameters_are_drawn_by_their_defaults(trying):
    odd = trying("flipped_by_indices", "flipped", "odd_sizes", ["float16"])
    assert odd.subject.sizes["columns"] == range(8, 64, 8)
    assert odd.subject.choices == {"dtype": ["float16"], "side": ["'left'", "'right'"]}
    assert odd.judged(rows=3, columns=8).passed
    assert odd.judged(rows=2, columns=8).refusal.startswith("the maker skips")
    with pytest.raises(InputError, match="has no parameter `dtype`"):
        trying("flipped", "square", "fresh_data", ["float16"])


def test_the_makers_own_sharing_is_kept(trying):
    assert trying("read_then_doubled", "doubled_then_read", "shared_pool").judged(rows=3).wrong.path == "result"


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_a_module_is_checked_with_its_weights_and_buffers(trying, dtype):
    judged = trying("layers", None, "features").judged("torch:cpu:aot", rows=5, dtype=dtype, gradient="dense")
    assert judged.passed
    assert judged.elements == 2 * 7 * 4 + (16 + 4 + 4 + 4) + 2 * 4


def test_a_function_that_was_not_compiled_is_no_pass(trying):
    assert (
        "captured no graph" in trying("uncompiled", None, "matrix").judged("torch:cpu:aot", rows=2, columns=2).refusal
    )


@pytest.mark.parametrize("target", ["jax:cpu:jit", "tf:cpu:eager"])
def test_a_port_is_told_from_one_with_another_epsilon(trying, target):
    module, others = (
        f"{PORTS}.in_{target.partition(':')[0]}",
        (f"{PORTS}.in_torch:block", f"{PORTS}.weights:block_inputs"),
    )
    assert trying(f"{module}:block", *others).judged(target, tokens=5, width=6, gradient="dense").passed
    assert trying(f"{module}:block.other_epsilon", *others).judged(target, tokens=5, width=6).wrong


def test_the_operations_of_jax_and_tensorflow_are_reached(trying):
    norm = f"{RIGHT}.in_jax:welford_norm"
    in_jax = trying(f"{norm}_reference", norm, f"{norm}_inputs")
    in_tf = trying(f"{PORTS}.in_torch:block", f"{PORTS}.in_tf:block", f"{PORTS}.weights:block_inputs")
    for port, sizes in ((in_jax, {"tokens": 2, "hidden": 5}), (in_tf, {"tokens": 3, "width": 4})):
        call = port.call(dtype="float16", **sizes)
        assert "unreached" not in port.trials.expected(call, port.trials.made(call).content).content
        assert port.judged(dtype="float16", **sizes).passed


def test_an_error_that_takes_the_device_with_it_is_no_refusal_and_costs_no_later_call(trying):
    losing = trying("flipped_losing_its_device", "flipped", "matrix")
    assert losing.judged(rows=2, columns=3, layouts={"x": "transposed"}).wrong.does == "crashes its device"
    assert losing.judged(rows=2, columns=3).passed
