"""Spellings of loops and branches. In their source the state is `carry`, an index `position`, and a row `lane`."""

from harness.backends.site import Code, Operand, Options, Site, keywords, listed
from harness.backends.spellers.tables import ARRAY_API, JAX, TF, TORCH
from harness.backends.torch.table import on_device
from oracles.ops.gather import Where
from oracles.ops.glue import Binary, Constant
from oracles.ops.loops import Cond, Loop, Scan
from oracles.ops.transform import Backward
from oracles.ops.update import Write

_MOST_UNROLLED = 8
# The documentation of torch's operators asks that a body returns no alias of its inputs, and keeps the state's strides.
# It asks nothing of the first state, so the spellings that end in `uncopied` clone only where they must.
_FRESH, _ROW_MAJOR = ".clone(memory_format=torch.contiguous_format)", ".contiguous()"


def _precautions(op: Loop | Scan | Cond, name: str) -> dict[str, tuple[str, str]]:
    """By spelling, what follows the first state, and what follows the body's result."""
    computes = any(step.out == op.body.result and isinstance(step, Binary | Write) for step in op.body.steps)
    return {name: (_FRESH, _FRESH), f"{name}_uncopied": (_ROW_MAJOR, _ROW_MAJOR if computes else _FRESH)}


def _next(site: Site, state: object, *steering: object) -> str:
    return f"{site.body}({listed([state, *site.args[1:-1], *steering])})"


def _fixed_stop(site: Site, op: Loop) -> int | None:
    until = site.args[-1].array
    return min(op.stop, int(until)) if until is not None and until > op.start else None


def _goes_on(site: Site, op: Loop) -> str:
    stop = _fixed_stop(site, op)
    return f"position < {stop}" if stop else f"(position < {op.stop}) & (position < {site.args[-1]})"


def _first_index(site: Site, op: Loop) -> Operand:
    return site.expression(Constant(dtype=site.args[-1].dtype, values=(op.start,)))


def _chosen(site: Site, condition: object, following: str, state: object) -> str:
    x = site.args[0]
    return site.expression(
        Where(), Operand(str(condition), "bool", ()), x.derived(following), x.derived(str(state))
    ).text


def _unrolled(site: Site, op: Loop, indices: str) -> Code:
    index, state = site.temporary("index"), site.out
    following = _next(site, state, index)
    if not _fixed_stop(site, op):
        following = _chosen(site, f"{index} < {site.args[-1]}", following, state)
    return Code(None, (f"{state} = {site.args[0]}", f"for {index} in {indices}:", f"    {state} = {following}"))


def _span(site: Site, op: Loop) -> str:
    return f"{op.start}, {_fixed_stop(site, op) or op.stop}{f', {op.step}' if op.step > 1 else ''}"


def _takes_operators(site: Site) -> bool:
    """torch's control-flow operators compile themselves when called eagerly, and do not compose with torch.func."""
    return site.mode.compiled and all(isinstance(outer, Backward) for outer in site.around)


@TORCH.of(Loop, "for while_loop while_loop_uncopied")
def torch_loop(site: Site, op: Loop) -> Options:
    kind = f"dtype=torch.{site.args[-1].dtype}{on_device(site)}"
    yield "for", _unrolled(site, op, site.mode.made(f"torch.arange({_span(site, op)}, {kind})"))
    for name, (before, after) in _precautions(op, "while_loop").items() if _takes_operators(site) else ():
        turn = f"lambda position, carry: (position + {op.step}, {_next(site, 'carry', 'position')}{after})"
        first = f"({_first_index(site, op)}, {site.args[0]}{before})"
        yield name, f"torch.while_loop(lambda position, carry: {_goes_on(site, op)}, {turn}, {first})[1]"


@TF.of(Loop, "while_loop bounded for")
def tf_loop(site: Site, op: Loop) -> Options:
    # tf.while_loop asks that the state keeps its static shape, which a size that depends on data would lose.
    following = f"tf.ensure_shape({_next(site, 'carry', 'position')}, carry.shape)"
    parts = (
        f"lambda position, carry: {_goes_on(site, op)}",
        f"lambda position, carry: (position + {op.step}, {following})",
        f"({_first_index(site, op)}, {site.args[0]})",
    )
    if not site.differentiating:  # XLA must know how many states to keep for the derivative
        yield "while_loop", f"tf.while_loop({listed(parts)})[1]"
    yield "bounded", f"tf.while_loop({listed(parts)}, maximum_iterations={len(op.indices)})[1]"
    if len(op.indices) <= _MOST_UNROLLED:
        indices = f"[tf.constant(position, tf.{site.args[-1].dtype}) for position in range({_span(site, op)})]"
        yield "for", _unrolled(site, op, indices)


@JAX.of(Loop, "fori_loop while_loop scan")
def jax_loop(site: Site, op: Loop) -> Options:
    (x, *_, until), stop, following = site.args, _fixed_stop(site, op), _next(site, "carry", "position")
    # A reverse derivative needs a number of steps that is known beforehand.
    if op.step == 1 and (stop or not site.reverse_mode):
        bounds = f"{op.start}, {stop or f'jnp.minimum({until}, {op.stop})'}"
        turn = _next(site, "carry", f'jnp.asarray(position, "{until.dtype}")')
        yield "fori_loop", f"lax.fori_loop({bounds}, lambda position, carry: {turn}, {x})"
    if not site.reverse_mode:
        test, turn = (
            f"lambda lane: (lambda position, carry: {result})(*lane)"
            for result in (_goes_on(site, op), f"(position + {op.step}, {following})")
        )
        yield "while_loop", f"lax.while_loop({test}, {turn}, ({_first_index(site, op)}, {x}))[1]"
    if not stop:
        following = f"lax.cond(position < {until}, lambda: {following}, lambda: carry)"
    indices = f'jnp.arange({_span(site, op)}, dtype="{until.dtype}")'
    yield "scan", f"lax.scan(lambda carry, position: ({following}, None), {x}, {indices})[0]"


@ARRAY_API.of(Loop, "for")
def array_api_loop(site: Site, op: Loop) -> Options:
    yield "for", _unrolled(site, op, f"xp.arange({_span(site, op)}, dtype=xp.{site.args[-1].dtype})")


@TORCH.of(Scan, "for scan scan_uncopied")
def torch_scan(site: Site, op: Scan) -> Options:
    (x, *_, rows), mirror = site.args, ".flip(0)" if op.reverse else ""
    states, row = site.temporary("states"), site.temporary("row")
    lines = (
        f"{states} = [{x}]",
        f"for {row} in {rows}{mirror}:",
        f"    {states}.append({_next(site, f'{states}[-1]', row)})",
    )
    yield "for", Code(f"torch.stack({states}[1:]){mirror}", lines)
    for name, (before, after) in _precautions(op, "scan").items() if _takes_operators(site) else ():
        turn = site.temporary("turn")
        lines = (
            f"def {turn}(carry, lane):",
            f"    carry = {_next(site, 'carry', 'lane')}",
            f"    return carry{after}, carry.clone()",
        )
        yield name, Code(f"torch._higher_order_ops.scan({turn}, {x}{before}, {rows}{mirror})[1]{mirror}", lines)


@TF.of(Scan, "scan")
def tf_scan(site: Site, op: Scan) -> Options:
    (x, *_, rows), direction = site.args, keywords(reverse=op.reverse or None)
    turn = f"lambda carry, lane: tf.ensure_shape({_next(site, 'carry', 'lane')}, carry.shape)"
    yield "scan", f"tf.scan({turn}, {rows}, {x}{direction})"


@JAX.of(Scan, "scan unrolled")
def jax_scan(site: Site, op: Scan) -> Options:
    x, *_, rows = site.args
    call = f"lax.scan(lambda carry, lane: ({_next(site, 'carry', 'lane')},) * 2, {x}, {rows}"
    call += keywords(reverse=op.reverse or None)
    yield "scan", f"{call})[1]"
    if not site.data.resized:
        yield "unrolled", f"{call}, unroll=2)[1]"


@ARRAY_API.of(Scan, "for")
def array_api_scan(site: Site, op: Scan) -> Options:
    (x, *_, rows), states, row = site.args, site.temporary("states"), site.temporary("row")
    places = f"range({rows}.shape[0])"
    lines = (
        f"{states} = [{x}]",
        f"for {row} in {f'reversed({places})' if op.reverse else places}:",
        f"    {states}.append({_next(site, f'{states}[-1]', f'{rows}[{row}, ...]')})",
    )
    yield "for", Code(f"xp.stack({states}[{':0:-1' if op.reverse else '1:'}])", lines)


def _both_branches(site: Site) -> tuple[str, str]:
    return "where", _chosen(site, site.args[-1], _next(site, site.args[0]), site.args[0])


@ARRAY_API.of(Cond, "where")
def array_api_cond(site: Site, op: Cond) -> Options:
    yield _both_branches(site)


@TORCH.of(Cond, "where cond cond_uncopied")
def torch_cond(site: Site, op: Cond) -> Options:
    x, *_, predicate = site.args
    yield _both_branches(site)
    for name, (before, after) in _precautions(op, "cond").items() if _takes_operators(site) else ():
        branches = f"lambda carry: {_next(site, 'carry')}{after}, lambda carry: carry{_FRESH}"
        yield name, f"torch.cond({predicate}, {branches}, ({x}{before},))"


@TF.of(Cond, "cond where")
def tf_cond(site: Site, op: Cond) -> Options:
    x, *_, predicate = site.args
    yield "cond", f"tf.cond({predicate}, lambda: {_next(site, x)}, lambda: {x})"
    yield _both_branches(site)


@JAX.of(Cond, "cond switch")
def jax_cond(site: Site, op: Cond) -> Options:
    x, *_, predicate = site.args
    yield "cond", f"lax.cond({predicate}, lambda: {_next(site, x)}, lambda: {x})"
    yield (
        "switch",
        f'lax.switch({predicate}.astype("int32"), [lambda carry: carry, lambda carry: {_next(site, "carry")}], {x})',
    )
