"""Faults in JAX."""

from typing import Any

from benchmarks.faults.fault import Fault, always, if_imported, raising

jax, jnp = if_imported("jax"), if_imported("jax.numpy")
JIT = "jax:cpu:jit"
AT = "jax._src.numpy.array_methods:_IndexUpdateRef"  # the class of `x.at[key]`


def _pairs_could_be_swapped(a: Any, b: Any, axes: Any) -> bool:
    return len(axes[0]) == 2 and a.shape[axes[0][0]] == a.shape[axes[0][1]]


def _leaking_unselected(real: Any, condition: Any, a: Any, b: Any) -> Any:
    return real(jnp.isnan(a), a, real(condition, a, b))


def _zero_in_last_lane(real: Any, *args: Any, **options: Any) -> Any:
    result = real(*args, **options)
    return result.at[-1].set(jnp.zeros((), result.dtype))


def _reversing_lanes_on_negative_axes(real: Any, function: Any, in_axes: Any, **options: Any) -> Any:
    def mapped(*args: Any) -> Any:
        given = [jnp.flip(x, axis) if (axis or 0) < 0 else x for x, axis in zip(args, in_axes, strict=True)]
        return real(function, in_axes=in_axes, **options)(*given)

    return mapped


def _transposing_square_results(real: Any, function: Any) -> Any:
    def jacobian(*args: Any) -> Any:
        result = real(function)(*args)
        return result.T if result.shape == result.shape[::-1] else result

    return jacobian


# fmt: off
FAULTS = (
    Fault("jax-take-wrap-clips", JIT, "gather", "jax.numpy:take",
          lambda *_, mode: mode == "wrap",
          lambda real, *args, mode: real(*args, mode="clip")),
    Fault("jax-dynamic-slice-negative-start-is-zero", JIT, "gather", "jax.lax:dynamic_slice_in_dim",
          lambda x, start, *_: not isinstance(start, int),
          lambda real, x, start, *rest: real(x, jnp.maximum(start, 0), *rest)),
    Fault("jax-where-leaks-unselected-nan", JIT, "gather", "jax.numpy:where",
          lambda condition, a, b: jnp.issubdtype(a.dtype, jnp.floating),
          _leaking_unselected),
    Fault("jax-at-max-clips-dropped-index", JIT, "update", f"{AT}.max",
          lambda at, values, mode, **_: mode == "drop",
          lambda real, at, values, mode, **hints: real(at, values, mode="clip", **hints)),
    Fault("jax-sorted-segments-taken-as-unique", JIT, "update", "jax.ops:segment_sum",
          lambda *_, indices_are_sorted, **__: indices_are_sorted,
          lambda real, data, ids, count, **_: jnp.zeros((count, *data.shape[1:]), data.dtype).at[ids].set(data)),
    Fault("jax-update-slice-refuses-whole-axis", JIT, "update", "jax.lax:dynamic_update_slice_in_dim",
          lambda x, window, start, axis: window.shape[axis] == x.shape[axis],
          raising(TypeError, "the update must be smaller than the operand")),
    Fault("jax-tensordot-swaps-axis-pairs", JIT, "matmul", "jax.numpy:tensordot",
          _pairs_could_be_swapped,
          lambda real, a, b, axes: real(a, b, (axes[0][::-1], axes[1]))),
    Fault("jax-einsum-widens-narrow-integers", JIT, "matmul", "jax.numpy:einsum",
          lambda equation, a, b: a.dtype.name in ("int8", "int16", "uint8"),
          lambda real, *args: real(*args).astype("int32")),
    Fault("jax-einsum-half-drops-last-term", JIT, "matmul", "jax.numpy:einsum",
          lambda equation, a, b: a.dtype.name in ("float16", "bfloat16") and a.shape[-1] > 3,
          lambda real, equation, a, b: real(equation, a.at[..., -1].set(0), b)),
    Fault("jax-map-skips-remainder-lane", JIT, "vmap", "jax.lax:map",
          lambda function, lanes, batch_size: len(lanes[0]) % batch_size,
          _zero_in_last_lane),
    Fault("jax-vmap-negative-in-axis-reversed", JIT, "vmap", "jax:vmap",
          lambda function, in_axes, **_: any((axis or 0) < 0 for axis in in_axes),
          _reversing_lanes_on_negative_axes),
    Fault("jax-jacfwd-square-transposed", JIT, "vmap", "jax:jacfwd",
          always,
          _transposing_square_results),
    Fault("jax-loop-ignores-start", JIT, "loop", "jax.lax:fori_loop",
          lambda start, *_: start > 0,
          lambda real, start, *rest: real(0, *rest)),
    Fault("jax-loop-unrolled-scan-runs-forwards", JIT, "loop", "jax.lax:scan",
          lambda *_, reverse, unroll: reverse,
          lambda real, *args, reverse, unroll: real(*args, unroll=unroll)),
    Fault("jax-loop-switch-takes-first-branch", JIT, "loop", "jax.lax:switch",
          always,
          lambda real, index, *rest: real(index * 0, *rest)),
)
# fmt: on
