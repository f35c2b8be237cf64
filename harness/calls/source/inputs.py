"""The statements that make a program's inputs: from literals, from a seed, or failing both from packed bytes."""

import base64
import math
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness.calls.source.program import Data
from harness.calls.source.text import Text
from oracles.dtypes import Array

Bulky = Callable[[Array], str]  # an expression for an array that is too long to list

MOST_LITERAL = 24  # elements that a person reads at a glance
_MOST_LISTED = 400
_IMPLIED = {"torch": ("float32", "int64", "bool"), "jax": ("bool",), "tf": ("float32", "int32", "bool")}  # by a list
_FORMS = {"torch": "torch.tensor({}, dtype=torch.{})", "jax": "jnp.array({}, jnp.{})", "tf": "tf.constant({}, tf.{})"}


def axis_order(data: Data) -> list[int] | None:
    """From the outermost axis in memory, if its elements fill their memory without a gap."""
    shape, strides = data.values.shape, data.strides
    if strides is None:
        return list(range(len(shape)))
    order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
    sizes = [shape[axis] for axis in order]
    is_dense = all(shape[axis] == 1 or strides[axis] == math.prod(sizes[at + 1 :]) for at, axis in enumerate(order))
    return order if is_dense else None


def is_a_view(data: Data) -> bool:
    return bool(data.offset) or data.buffer is not None or axis_order(data) is None


def _listed(values: Array) -> str:
    if values.dtype.kind == "f":  # with the fewest digits that give the same number
        values = values.astype(str).astype(float)
    return re.sub(r"-?\b(nan|inf)\b", r"float('\g<0>')", repr(values.tolist()))


def packed(values: Array) -> str:
    text = base64.b64encode(zlib.compress(values.tobytes())).decode()
    return f"np.frombuffer(zlib.decompress(base64.b64decode('{text}')), '{values.dtype}').reshape({values.shape})"


def _array(data: Data, bulky: Bulky) -> str:
    values = data.values
    if not values.size:
        return f"np.zeros({values.shape})"
    if data.is_drawn and values.dtype.kind == "f":
        return f"np.random.standard_normal({values.shape})"
    if data.is_drawn and values.dtype.kind == "b":
        return f"np.random.random({values.shape}) < {values.mean():.2f}"
    if data.is_drawn:
        return f"np.random.randint({values.min()}, {int(values.max()) + 1}, {values.shape})"
    if values.size > MOST_LITERAL and np.array_equal(values.ravel()[1:], values.ravel()[:-1], equal_nan=True):
        return f"np.full({values.shape}, {_listed(values.ravel()[0])})"
    return _listed(values) if values.size <= _MOST_LISTED else bulky(values)


def _tensor(framework: str, data: Data, bulky: Bulky) -> str:
    if data.dtype == "key":
        return f"jax.random.wrap_key_data(np.array({_listed(data.values)}, np.uint32))"
    if framework == "torch" and data.is_drawn and data.dtype == "float32" and data.values.size:
        return f"torch.randn({list(data.values.shape)})"
    array, form = _array(data, bulky), _FORMS[framework]
    is_implied = data.dtype in _IMPLIED[framework] and not array.startswith("np.")
    return form.partition("(")[0] + f"({array})" if is_implied else form.format(array, data.dtype)


def _strides(data: Data) -> tuple[int, ...]:
    shape = data.values.shape
    return data.strides or tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _storage(views: Sequence[Data]) -> Data:
    """What holds them all. Whatever lay between their elements is 0."""
    places = [
        each.offset + np.tensordot(np.array(_strides(each), int), np.indices(each.values.shape), 1) for each in views
    ]
    flat = np.zeros(max(int(each.max(initial=0)) for each in places) + 1, views[0].values.dtype)
    for view, where in zip(views, places, strict=True):
        flat[where] = view.values
    return Data(views[0].dtype, flat, is_drawn=all(each.is_drawn for each in views))


def _in_torch(name: str, given: dict[str, Data], device: str, bulky: Bulky) -> Iterator[str]:
    data = given[name]
    sharing = [each for each in given if data.buffer is not None and given[each].buffer == data.buffer]
    if is_a_view(data):
        storage = _tensor("torch", _storage([given[each] for each in sharing] or [data]), bulky) + device
        if len(sharing) > 1:
            yield from [f"memory{data.buffer} = {storage}"] * (name == sharing[0])
            storage = f"memory{data.buffer}"
        made = f"{storage}.as_strided({data.values.shape}, {_strides(data)}, {data.offset})"
    elif (order := axis_order(data) or []) == sorted(order):
        made = _tensor("torch", data, bulky) + device
    else:
        made = _tensor("torch", replace(data, values=data.values.transpose(order)), bulky) + device
        made += f".permute{tuple(map(int, np.argsort(order)))}"
    yield f"{name} = {made}{'.requires_grad_()' * data.marked}"


def input_lines(text: Text, variables: Sequence[str], call: int, device: str = "", bulky: Bulky = packed) -> list[str]:
    """`device` is source that moves a tensor of PyTorch's."""
    program, lines = text.program, list[str]()
    given = {text.names[each]: program.values[each].data[call] for each in variables}
    written = {memory for statement in program.statements for memory in statement.writes}
    for variable, (name, data) in zip(variables, given.items(), strict=True):
        value = program.values[variable]
        if program.framework == "torch":
            lines += _in_torch(name, given, device, bulky)
        elif value.is_variable and (value.memory in written or variable in program.constants):
            lines.append(f"{name} = tf.Variable({_tensor(program.framework, data, bulky)})")
        else:
            lines.append(f"{name} = {_tensor(program.framework, data, bulky)}")
    seeds = {"np.random.": "np.random.seed(0)", "torch.randn(": "torch.manual_seed(0)"}
    return [*(seed for drawn, seed in seeds.items() if any(drawn in line for line in lines)), *lines]
