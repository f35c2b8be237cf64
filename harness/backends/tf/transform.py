"""TensorFlow spellings of vmap and the derivatives."""

from harness.backends.idioms import body_call, lane_call, lanes_placed
from harness.backends.site import Code, Options, Site, listed
from harness.backends.tf.table import SPELLINGS
from oracles.ops.transform import Derivative, Grad, Jacobian, Jvp, Vjp, Vmap

_ZERO = 'unconnected_gradients="zero"'
# Its loops run one lane at a time, in Python when eager.
_MAX_LOOPED = 40


@SPELLINGS.of(Vmap, "vectorized_map map_fn scan")
def vmap(site: Site, op: Vmap) -> Options:
    mapped, call = lane_call(site, op)
    lanes = f"({listed(mapped)},)"
    if site.result.shape[op.out_axis]:
        yield "vectorized_map", lanes_placed(site, op, f"tf.vectorized_map(lambda lane: {call}, {lanes})")
    assert site.returned
    if site.result.shape[op.out_axis] <= _MAX_LOOPED and not site.around:
        dtype, shape = f"tf.{site.returned.dtype}", list(site.returned.shape)
        yield "map_fn", lanes_placed(site, op, f"tf.map_fn(lambda lane: {call}, {lanes}, fn_output_signature={dtype})")
        # With no initializer, scan would pass its first lane through unchanged.
        step = f"lambda carry, lane: tf.ensure_shape({call}, {shape})"
        yield "scan", lanes_placed(site, op, f"tf.scan({step}, {lanes}, tf.zeros({shape}, {dtype}))")


def _recorded(site: Site, op: Derivative, recorder: str, expression: str) -> Code:
    """The body run under `recorder`. Its argument is a new tensor, so that other uses of the old one stay constant."""
    x, y = site.temporary("x"), site.temporary("y")
    watch = [f"    tape.watch({x})"] * (not isinstance(op, Jvp))
    before = (f"{x} = tf.identity({site.args[0]})", f"with {recorder.format(x=x)} as tape:", *watch)
    return Code(
        f"tf.convert_to_tensor({expression.format(x=x, y=y)})", (*before, f"    {y} = {body_call(site, op, x)}")
    )


@SPELLINGS.of(Grad, "tape")
def grad(site: Site, op: Grad) -> Options:
    yield "tape", _recorded(site, op, "tf.GradientTape()", f"tape.gradient({{y}}, {{x}}, {_ZERO})")


@SPELLINGS.of(Vjp, "tape")
def vjp(site: Site, op: Vjp) -> Options:
    yield "tape", _recorded(site, op, "tf.GradientTape()", f"tape.gradient({{y}}, {{x}}, {site.args[-1]}, {_ZERO})")


@SPELLINGS.of(Jvp, "accumulator")
def jvp(site: Site, op: Jvp) -> Options:
    recorder = f"tf.autodiff.ForwardAccumulator({{x}}, {site.args[-1]})"
    yield "accumulator", _recorded(site, op, recorder, f"tape.jvp({{y}}, {_ZERO})")


@SPELLINGS.of(Jacobian, "tape")
def jacobian(site: Site, op: Jacobian) -> Options:
    # TensorFlow has Jacobians only in reverse mode.
    yield "tape", _recorded(site, op, "tf.GradientTape()", f"tape.jacobian({{y}}, {{x}}, {_ZERO})")
