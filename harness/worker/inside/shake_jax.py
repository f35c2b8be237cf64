"""A jaxpr, evaluated one primitive at a time in float64, with each shaken."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .noise import FORMATS, Noise, Role, Wide, widened

_NAMES: dict[Role, str] = {
    "moves": """
        reshape transpose broadcast_in_dim squeeze slice dynamic_slice dynamic_update_slice gather scatter concatenate
        stack unstack split tile pad rev select_n copy copy_p stop_gradient optimization_barrier device_put iota neg abs
        sign max min clamp reduce_max reduce_min reduce_window_max cummax cummin floor ceil round eq ne lt le gt ge
        is_finite sort real imag complex conj
    """,
    "orders": "argmax argmin top_k",
    "scatters": "scatter-add",
    "casts": "convert_element_type",
    "rounds": "add add_any sub mul div rem pow integer_pow square sqrt rsqrt exp exp2 logistic",
    "saturates": "tanh erf erfc expm1 log1p log sin cos",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}
# JAX compiles a primitive for each new shape, which NumPy need not.
_IN_NUMPY = {
    **{name: getattr(np, name) for name in ("exp", "log", "log1p", "sqrt", "square", "tanh", "sin", "cos", "abs")},
    **{"add": np.add, "add_any": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "neg": np.negative},
    **{"max": np.maximum, "min": np.minimum, "stop_gradient": np.asarray, "convert_element_type": np.asarray},
}
_WITH_PARAMETERS: dict[str, Callable[..., Any]] = {
    "reduce_sum": lambda x, axes, **_: np.sum(x, tuple(axes)),
    "reduce_max": lambda x, axes, **_: np.max(x, tuple(axes), initial=-np.inf),
    "transpose": lambda x, permutation: np.transpose(x, permutation),
    "squeeze": lambda x, dimensions: np.squeeze(x, tuple(dimensions)),
    "integer_pow": lambda x, y: np.power(x, float(y)),
    "broadcast_in_dim": lambda x, shape, broadcast_dimensions, **_: np.broadcast_to(
        np.expand_dims(x, [axis for axis in range(len(shape)) if axis not in broadcast_dimensions]), shape
    ),
}
_CALLS = ("jit", "pjit", "closed_call", "core_call", "checkpoint", "remat2", "custom_jvp_call", "custom_vjp_call")
_OF_BITS = ("bitcast_convert_type", "nextafter", "reduce_precision")


def _dtype(variable: Any) -> str:
    return str(getattr(variable.aval, "dtype", ""))


def _wide_parameter(value: Any) -> Any:
    if isinstance(value, np.dtype) and value.name in FORMATS:
        return np.dtype("complex128" if value.kind == "c" else "float64")
    return value


def _computed(equation: Any, arrays: list[Any]) -> Sequence[Any]:
    primitive, name, parameters = equation.primitive, equation.primitive.name, equation.params
    dtypes = list(map(_dtype, (*equation.invars, *equation.outvars)))
    is_real = all(dtype in FORMATS and "complex" not in dtype for dtype in dtypes)
    if is_real and name in _IN_NUMPY:
        return [np.asarray(_IN_NUMPY[name](*arrays))]
    if is_real and name in _WITH_PARAMETERS:
        return [np.asarray(_WITH_PARAMETERS[name](*arrays, **parameters))]
    if name in ("scatter-add", "scatter-mul", "scatter-min", "scatter-max"):
        scatter = getattr(jax.lax, name.replace("-", "_"))
        results = [scatter(*arrays, parameters["dimension_numbers"], mode=parameters["mode"])]
    else:
        # A kernel or a callback is built for its own dtypes.
        if name in _OF_BITS or "callback" in name or any("jaxpr" in key and parameters[key] for key in parameters):
            arrays = [np.asarray(x).astype(jnp.dtype(d)) if d in FORMATS else x for x, d in zip(arrays, dtypes)]
        else:
            parameters = {key: _wide_parameter(value) for key, value in parameters.items()}
        results = primitive.bind(*arrays, **parameters)
        results = results if primitive.multiple_results else [results]
    return [widened(x, _dtype(variable)).array for x, variable in zip(results, equation.outvars)]


def _scan(parameters: dict[str, Any], operands: list[Wide], noise: Noise) -> list[Wide]:
    fixed, carried = parameters["num_consts"], parameters["num_carry"]
    carry, order, steps = operands[fixed : fixed + carried], -1 if parameters["reverse"] else 1, []
    for step in range(parameters["length"])[::order]:
        slices = [each._replace(array=each.array[step]) for each in operands[fixed + carried :]]
        results = evaluate(parameters["jaxpr"], [*operands[:fixed], *carry, *slices], noise)
        carry = results[:carried]
        steps.append(results[carried:])
    return [*carry, *(Wide(np.stack([each.array for each in one]), one[0].unit) for one in zip(*steps[::order]))]


def _while(parameters: dict[str, Any], operands: list[Wide], noise: Noise) -> list[Wide]:
    first, second = parameters["cond_nconsts"], parameters["cond_nconsts"] + parameters["body_nconsts"]
    state = operands[second:]
    while evaluate(parameters["cond_jaxpr"], [*operands[:first], *state], noise)[0].array:
        state = evaluate(parameters["body_jaxpr"], [*operands[first:second], *state], noise)
    return state


def _step(equation: Any, operands: list[Wide], noise: Noise) -> list[Wide]:
    name, parameters = equation.primitive.name, equation.params
    if name.removesuffix("_jaxpr") in _CALLS:
        return evaluate(
            next(parameters[key] for key in ("jaxpr", "call_jaxpr", "fun_jaxpr") if key in parameters), operands, noise
        )
    if name == "cond":
        return evaluate(parameters["branches"][int(operands[0].array)], operands[1:], noise)
    if name in ("scan", "while"):
        return (_scan if name == "scan" else _while)(parameters, operands, noise)
    dtypes = list(map(_dtype, equation.outvars))
    size = math.prod(equation.outvars[0].aval.shape) if dtypes else 1
    return noise.operate(_ROLES.get(name, "sums"), lambda arrays: _computed(equation, arrays), operands, dtypes, size)


def evaluate(closed: Any, arguments: Sequence[Wide], noise: Noise) -> list[Wide]:
    jaxpr, constants = getattr(closed, "jaxpr", closed), getattr(closed, "consts", ())
    values: dict[Any, Wide] = dict(zip(jaxpr.invars, arguments))
    values.update((name, widened(value, _dtype(name))) for name, value in zip(jaxpr.constvars, constants))

    def read(variable: Any) -> Wide:
        if not hasattr(variable, "val"):
            return values[variable]
        return widened(np.asarray(variable.val, variable.aval.dtype), _dtype(variable))

    for equation in jaxpr.eqns:
        values.update(zip(equation.outvars, _step(equation, list(map(read, equation.invars)), noise)))
    return list(map(read, jaxpr.outvars))
