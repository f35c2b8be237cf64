"""`repro.py`: the source that the worker ran, with the data and the checks written out."""

import base64
import re
import zlib
from collections.abc import Iterator, Mapping

import numpy as np

from harness.backends import backends
from harness.backends.backend import Backend
from harness.backends.emit import Source, emit, python_name
from harness.backends.site import Target, listed, python_literal
from oracles.case import Call, Case, View
from oracles.dtypes import INEXACT, Array
from oracles.reference import Estimate, Expectation, expectations
from oracles.verdict import Mismatch

MISMATCH_MARK = "MISMATCH"
_LARGEST_LITERAL = 400
_STEERING = ("XLA_FLAGS", "TF_XLA_FLAGS")  # these change results, so the script must set them as the run did

_CHECK = f'''\
def check(name, tensor, dtype, expected, bound=0, alternatives=()):
    """`bound` is the rounding error allowed to each element. `alternatives` are as right as `expected`."""
    got = to_numpy(tensor)
    right = dtype_of(tensor) == dtype and got.shape == expected.shape
    if right:
        close = np.zeros(got.shape, bool) | (bound == np.inf)
        for value in (expected, *alternatives):
            close |= (got == value) | ((got != got) & (value != value))
            if got.dtype.kind in "fc":
                with np.errstate(invalid="ignore"):
                    close |= abs(got - value) <= bound
        right = close.all()
    if not right:
        print(f"{MISMATCH_MARK} in {{name}}")
        print(f"expected {{dtype}}{{list(expected.shape)}}:\\n{{expected}}")
        print(f"got {{dtype_of(tensor)}}{{list(got.shape)}}:\\n{{got}}")
        sys.exit(1)
'''
_UNPACK = """\
def unpack(text, dtype, shape):
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype).reshape(shape).copy()
"""
_MUST_RAISE = f"""\
try:
    {{call}}
except Exception as error:
    print("rejected, as it should be:", type(error).__name__)
else:
    sys.exit("{MISMATCH_MARK}: the invalid program returned a result")"""


def _array(array: Array) -> str:
    dtype = f'"{array.dtype.name}"'
    if not array.size:
        return f"np.zeros({array.shape}, {dtype})"
    flat = array.ravel()
    if array.size > 4 and (flat == flat[0]).all():
        return f"np.full({array.shape}, {python_literal(flat[0].item())}, {dtype})"
    if array.size <= _LARGEST_LITERAL:
        # The shortest digits that give the same float32, rather than those of its float64 value.
        shown = array.astype(str).astype(float) if array.dtype in (np.float32, np.float16) else array
        return f"np.array({python_literal(shown.tolist())}, {dtype})"
    for period in np.flatnonzero(flat[1:_LARGEST_LITERAL] == flat[0]) + 1:
        if (flat[period:] == flat[:-period]).all():
            return f"np.resize({_array(flat[:period])}, {array.shape})"
    return f'unpack("{base64.b64encode(zlib.compress(array.tobytes(), 9)).decode()}", {dtype}, {array.shape})'


def _shortened(bound: Array, value: Array, got: Array | None) -> Array:
    """Rounded up to two digits, except where that would excuse the wrong result."""
    short = np.array([float(f"{each * 1.06:.1e}") for each in bound.ravel()]).reshape(bound.shape)
    if got is None or got.shape != value.shape:
        return short
    with np.errstate(invalid="ignore"):
        error = np.abs(got - value)
    return np.where((bound < error) & (error <= short), bound, short)


def _check(name: str, tensor: str, estimate: Estimate, got: Array | None) -> str:
    value, bound, alternatives = estimate.value.copy(), estimate.errors().copy(), list[Array]()
    for place, candidates in np.ndenumerate(
        np.zeros(0, object) if estimate.candidates is None else estimate.candidates
    ):
        if candidates:
            bound[place] = max(error for _, error in candidates)
            for number, other in enumerate({each for each, _ in candidates} - {value[place].item()}):
                alternatives += [value.copy()] * (number == len(alternatives))
                alternatives[number][place] = other
    bound = _shortened(bound, value, got) if estimate.dtype in INEXACT else bound
    rest = f", bound={_array(bound)}" if bound.any() else ""
    rest += f", alternatives=[{listed(map(_array, alternatives))}]" if alternatives else ""
    return f'check("{name}", {tensor}, "{estimate.dtype}", {_array(value)}{rest})'


def _inputs(case: Case, call: Call, backend: Backend) -> Iterator[str]:
    dtypes = {name: type_.dtype for name, type_ in case.program.inputs.items()}
    dtypes |= {view.buffer: dtypes[name] for name, view in call.views().items()}
    for name, given in (*call.buffers.items(), *call.inputs.items()):
        if isinstance(given, View):
            made = f"{python_name(given.buffer, backend)}.as_strided({given.shape}, {given.strides}, {given.offset})"
        else:
            made = f'to_tensor({_array(given)}, "{dtypes[name]}")'
        yield f"{python_name(name, backend)} = {made}"


def _alias_check(mismatch: Mismatch, expected: Expectation, backend: Backend) -> str:
    assert mismatch.name
    name = python_name(mismatch.name, backend)
    if mismatch.partner is None:
        return f'assert address_of({name}) == addresses, "{MISMATCH_MARK}: {name} has moved"'
    shared, other = (
        expected.typing.memory.shared(mismatch.name, mismatch.partner),
        python_name(mismatch.partner, backend),
    )
    complaint = f"{MISMATCH_MARK}: {name} must {'' if shared else 'not '}share memory with {other}"
    return f'assert address_of({name}) {"==" if shared else "!="} address_of({other}), "{complaint}"'


def _call_lines(
    source: Source, number: int, expected: Expectation, mismatch: Mismatch, backend: Backend
) -> Iterator[str]:
    case, program = source.case, source.case.program
    call = case.calls[number] if backend.has_views else case.calls[number].contiguous()
    yield from _inputs(case, call, backend)
    invocation = f"run({listed(python_name(name, backend) for name in program.inputs)})"
    if expected.raises:
        yield _MUST_RAISE.format(call=invocation)
        return
    aliasing = mismatch.kind == "alias" and number == mismatch.call
    if aliasing and mismatch.partner is None:
        yield f"addresses = address_of({python_name(mismatch.name or '', backend)})"
    returned = [python_name(name, backend) for name in (*program.outputs, *source.written)]
    yield f"[{listed(returned)}] = {invocation}" if returned else invocation
    if number == mismatch.call:
        changed = [
            name
            for name in (*call.inputs, *call.buffers)
            if name in case.typing.memory.written or name == mismatch.name
        ]
        for name, estimate in (expected.outputs | {name: expected.after[name] for name in changed}).items():
            got = mismatch.got.array if mismatch.got and name == mismatch.name else None
            yield _check(name, python_name(name, backend), estimate, got)
        if aliasing:
            yield _alias_check(mismatch, expected, backend)


def _without_unused_functions(prelude: str, rest: str) -> str:
    blocks = prelude.rstrip().split("\n\n\n")
    defined = [re.match(r"def (\w+)", block) for block in blocks]
    return "\n\n\n".join(
        block for block, name in zip(blocks, defined, strict=True) if not name or f"{name[1]}(" in rest
    )


def reproducer(
    case: Case, target: Target, mismatch: Mismatch, timeout: float, flags: Mapping[str, str] | None = None
) -> str:
    """A script that exits non-zero while the bug is there. `flags` are variables that the run had set."""
    backend = backends()[target.framework]
    source = emit(case, backend, target)
    calls = [
        "\n".join(_call_lines(source, number, expected, mismatch, backend))
        for number, expected in enumerate(expectations(case)[: mismatch.call + 1])
    ]
    main = "\n\n".join(calls) + '\nprint("no mismatch")\n'
    if mismatch.kind == "hang":
        main = f"faulthandler.dump_traceback_later({timeout:g}, exit=True)\n{main}"
    helpers = [text for text, name in ((_CHECK, "check("), (_UNPACK, "unpack(")) if name in main]
    rest = "\n\n".join([*helpers, source.program, main])
    environment = [
        f"os.environ.setdefault({name!r}, {value!r})\n"
        for name, value in (flags or {}).items()
        if name in _STEERING and name not in source.environment
    ]
    environment += [f'os.environ["{name}"] = "{value}"\n' for name, value in source.environment.items()]
    setup = "".join(environment) + "\n" * bool(environment)
    imports = [
        f"import {name}\n" for name in ("base64", "faulthandler", "os", "sys", "zlib") if f"{name}." in setup + rest
    ]
    return (
        f'"""{backend.title} on {target.device.upper()}, {target.mode}. Exits non-zero while the bug is there."""\n\n'
        f"{''.join(imports)}\n{setup}import numpy as np\n{_without_unused_functions(source.prelude, rest)}\n\n\n{rest}"
    )
