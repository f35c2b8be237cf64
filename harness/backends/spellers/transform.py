"""Spellings of vmap and the derivatives."""

from harness.backends.idioms import body_call, body_function, lane_call, lanes_placed
from harness.backends.site import Code, Options, Site, keywords, listed
from harness.backends.spellers.tables import JAX, TF, TORCH
from harness.backends.tf.table import through_variable
from harness.backends.torch.table import in_one_graph
from oracles.dtypes import FLOATS
from oracles.ops.glue import Detach
from oracles.ops.transform import Backward, Derivative, Grad, Jacobian, Jvp, Vjp, Vmap
from oracles.program import walk

# A loop is unrolled when it is compiled.
_MAX_UNROLLED = 4
_ZERO = 'unconnected_gradients="zero"'
# TensorFlow's loops run one lane at a time, in Python when eager.
_MAX_LOOPED = 40
_CLASSIC = ("autograd", "forward_ad")  # torch.func cannot differentiate these


@TORCH.of(Vmap, "vmap chunked")
def torch_vmap(site: Site, op: Vmap) -> Options:
    dims = keywords(in_dims=op.in_axes if set(op.in_axes) != {0} else None, out_dims=op.out_axis or None)
    yield "vmap", f"torch.vmap({site.body}{dims})({listed(site.args)})"
    if 2 < site.result.shape[op.out_axis] <= 2 * _MAX_UNROLLED:
        yield "chunked", f"torch.vmap({site.body}{dims}, chunk_size=2)({listed(site.args)})"


def _takes_autograd(site: Site) -> bool:
    """The classic interface does not trace as one graph, and stands in no transform but a gradient of its own."""
    return not in_one_graph(site) and [type(outer) for outer in site.around] in ([], [Grad], [Vjp])


def _holds_autograd(op: Derivative) -> bool:
    return any(isinstance(step, Derivative) and step.spelling.get("torch") in _CLASSIC for step in op.body.steps)


def _by_autograd(site: Site, op: Grad | Vjp, to_scalar: str) -> Options:
    if not _takes_autograd(site):
        return
    leaf, result = site.temporary("leaf"), site.temporary("result")
    # Inside another gradient, it must stay in that one's graph.
    fresh, nested = ("clone", ", create_graph=True") if site.around else ("detach", "")
    before = (f"{leaf} = {site.args[0]}.{fresh}().requires_grad_()", f"{result} = {body_call(site, op, leaf)}")
    gradient = f"torch.autograd.grad({result}{to_scalar}, {leaf}{nested}, materialize_grads=True)[0]"
    yield "autograd", Code(f"{gradient} if {result}.requires_grad else torch.zeros_like({leaf})", before)
    if not site.around:
        backward = (f"if {result}.requires_grad:", f"    {result}{to_scalar}.backward()")
        yield "backward", Code(f"torch.zeros_like({leaf}) if {leaf}.grad is None else {leaf}.grad", before + backward)


@TORCH.of(Grad, "grad autograd backward")
def torch_grad(site: Site, op: Grad) -> Options:
    if not _holds_autograd(op):
        yield "grad", f"torch.func.grad(lambda lane: {body_call(site, op, 'lane')}.sum())({site.args[0]})"
    yield from _by_autograd(site, op, ".sum()")


@TORCH.of(Vjp, "vjp autograd backward")
def torch_vjp(site: Site, op: Vjp) -> Options:
    if not _holds_autograd(op):
        yield "vjp", f"torch.func.vjp({body_function(site, op)}, {site.args[0]})[1]({site.args[-1]})[0]"
    yield from _by_autograd(site, op, f".mul({site.args[-1]}).sum()")


@TORCH.of(Jvp, "jvp as_given forward_ad")
def torch_jvp(site: Site, op: Jvp) -> Options:
    """A dual tensor fails where its elements share memory. No documentation says so, hence `as_given`."""
    given, function = (site.args[0], site.args[-1]), body_function(site, op)
    x, tangent = (f"{arg}.contiguous()" for arg in given)
    yield "jvp", f"torch.func.jvp({function}, ({x},), ({tangent},))[1]"
    yield "as_given", f"torch.func.jvp({function}, ({given[0]},), ({given[1]},))[1]"
    nests = any(isinstance(step, Derivative) for step, _ in walk(op.body.steps))  # there is only one dual level
    if _takes_autograd(site) and not nests:
        module, dual = "torch.autograd.forward_ad", site.temporary("dual")
        result = body_call(site, op, f"{module}.make_dual({x}, {tangent})")
        before = (f"with {module}.dual_level():", f"    {dual} = {module}.unpack_dual({result})")
        yield "forward_ad", Code(f"torch.zeros_like({dual}[0]) if {dual}[1] is None else {dual}[1]", before)


@TORCH.of(Jacobian, "jacrev jacfwd as_given functional")
def torch_jacobian(site: Site, op: Jacobian) -> Options:
    x, *fixed = site.args
    if op.mode == "reverse":
        yield "jacrev", f"torch.func.jacrev({site.body})({listed(site.args)})"
        if not site.around and _takes_autograd(site):
            yield "functional", f"torch.autograd.functional.jacobian({body_function(site, op)}, {x})"
    else:
        yield "jacfwd", f"torch.func.jacfwd({site.body})({listed([f'{x}.contiguous()', *fixed])})"
        yield "as_given", f"torch.func.jacfwd({site.body})({listed(site.args)})"


@TF.of(Vmap, "vectorized_map map_fn scan")
def tf_vmap(site: Site, op: Vmap) -> Options:
    mapped, call = lane_call(site, op)
    lanes = f"({listed(mapped)},)"
    if site.result.shape[op.out_axis]:
        yield "vectorized_map", lanes_placed(site, op, f"tf.vectorized_map(lambda lane: {call}, {lanes})")
    assert site.returned
    if site.result.shape[op.out_axis] <= _MAX_LOOPED and not site.around:
        dtype, shape = f"tf.{site.returned.dtype}", list(site.returned.shape)
        shaped = f"tf.ensure_shape({call}, {shape})"
        yield "map_fn", lanes_placed(site, op, f"tf.map_fn(lambda lane: {call}, {lanes}, fn_output_signature={dtype})")
        # With no initializer, scan would pass its first lane through unchanged.
        step = f"lambda carry, lane: {shaped}"
        yield "scan", lanes_placed(site, op, f"tf.scan({step}, {lanes}, tf.zeros({shape}, {dtype}))")


def tf_derivative(site: Site, op: Derivative) -> Options:
    """The body gets a new tensor, so that other uses of the old one stay constant."""
    x, y, vector = site.temporary("x"), site.temporary("y"), site.args[-1]
    if isinstance(op, Jvp):
        name, recording = "accumulator", [f"with tf.autodiff.ForwardAccumulator({x}, {vector}) as tape:"]
        result = f"tape.jvp({y}, {_ZERO})"
    else:
        name, recording = "tape", ["with tf.GradientTape() as tape:", f"    tape.watch({x})"]
        operands = [y, x, vector] if isinstance(op, Vjp) else [y, x]
        result = f"tape.{'jacobian' if isinstance(op, Jacobian) else 'gradient'}({listed(operands)}, {_ZERO})"
    before = (f"{x} = tf.identity({site.args[0]})", *recording, f"    {y} = {body_call(site, op, x)}")
    yield name, Code(f"tf.convert_to_tensor({result})", before)


TF.of(Grad, "tape")(tf_derivative)
TF.of(Vjp, "tape")(tf_derivative)
TF.of(Jvp, "accumulator")(tf_derivative)
TF.of(Jacobian, "tape")(tf_derivative)  # TensorFlow has Jacobians only in reverse mode


@JAX.of(Vmap, "vmap lax.map chunked scan")
def jax_vmap(site: Site, op: Vmap) -> Options:
    axes = keywords(in_axes=op.in_axes if set(op.in_axes) != {0} else None, out_axes=op.out_axis or None)
    yield "vmap", f"jax.vmap({site.body}{axes})({listed(site.args)})"
    mapped, call = lane_call(site, op)
    lanes = f"({listed(mapped)},)"
    yield "lax.map", lanes_placed(site, op, f"lax.map(lambda lane: {call}, {lanes})")
    yield "scan", lanes_placed(site, op, f"lax.scan(lambda carry, lane: (carry, {call}), None, {lanes})[1]")
    if site.result.shape[op.out_axis] > 2:
        yield "chunked", lanes_placed(site, op, f"lax.map(lambda lane: {call}, {lanes}, batch_size=2)")


@JAX.of(Grad, "grad checkpoint")
def jax_grad(site: Site, op: Grad) -> Options:
    total = f"lambda lane: {body_call(site, op, 'lane')}.sum()"
    yield "grad", f"jax.grad({total})({site.args[0]})"
    yield "checkpoint", f"jax.grad(jax.checkpoint({total}))({site.args[0]})"


@JAX.of(Vjp, "vjp")
def jax_vjp(site: Site, op: Vjp) -> Options:
    yield "vjp", f"jax.vjp({body_function(site, op)}, {site.args[0]})[1]({site.args[-1]})[0]"


@JAX.of(Jvp, "jvp linearize")
def jax_jvp(site: Site, op: Jvp) -> Options:
    function, x, tangent = body_function(site, op), site.args[0], site.args[-1]
    yield "jvp", f"jax.jvp({function}, ({x},), ({tangent},))[1]"
    yield "linearize", f"jax.linearize({function}, {x})[1]({tangent})"


@JAX.of(Jacobian, "jacrev jacfwd")
def jax_jacobian(site: Site, op: Jacobian) -> Options:
    name = "jacrev" if op.mode == "reverse" else "jacfwd"
    yield name, f"jax.{name}({site.body})({listed(site.args)})"


@TORCH.of(Backward, "backward")
@JAX.of(Backward, "backward")
def forward_pass(site: Site, op: Backward) -> Options:
    """The back end's `training_step` turns this result into the gradient."""
    yield "backward", body_call(site, op, site.args[0].text)


@TF.of(Backward, "backward")
def tf_forward_pass(site: Site, op: Backward) -> Options:
    # The backward function is built for every input, watched or not.
    fixed = [f"tf.stop_gradient({arg})" if arg.dtype in FLOATS else arg for arg in site.args[1:]]
    yield "backward", f"{site.body}({listed([site.args[0], *fixed])})"


@TORCH.of(Detach, "detach data")
def torch_detach(site: Site, op: Detach) -> Options:
    yield "detach", f"{site.args[0]}.detach()"
    if not site.around:  # vmap refuses it
        yield "data", f"{site.args[0]}.data"


JAX.always(Detach, stop_gradient="lax.stop_gradient({0})")


@TF.of(Detach, "stop_gradient variable")
def tf_detach(site: Site, op: Detach) -> Options:
    yield "stop_gradient", f"tf.stop_gradient({site.args[0]})"
    if not site.batching and not site.forward_mode:  # no gradient flows through an assignment
        yield "variable", through_variable(site)
