"""The meaning of vmap, as a loop and a stack, and of derivatives, as sums over the recorded links."""

import numpy as np

from oracles.errors import require
from oracles.ops.transform import Derivative, Jacobian, Jvp, Transform, Vmap
from oracles.reference.estimate import Estimate, Link, exact, join, positions_of, reshape, watched, zeros
from oracles.reference.grouped import read, rearrange, total
from oracles.reference.loops import carried
from oracles.reference.rules import Args, Function
from oracles.tensor_type import TensorType

# The values between a watched argument and a result, sources first, each with its links to the earlier ones.
Paths = dict[Estimate, list[Link]]

# Above this many lanes it pays to run equal ones only once.
_MANY_LANES = 14


def _distinct_lanes(mapped: Args, count: int) -> tuple[list[int], list[int]]:
    """The lanes to run, and for each lane the run that gives its result."""
    if count <= _MANY_LANES or any(x.order or x.candidates is not None for x in mapped):
        return list(range(count)), list(range(count))
    arrays = [array for x in mapped for array in (x.value, x.error) if array is not None]
    rows = np.hstack([np.ascontiguousarray(array).reshape(count, -1).view(np.uint8) for array in arrays])
    if not rows.size:
        return [0], [0] * count
    whole_rows = np.ascontiguousarray(rows).view(f"V{rows.shape[1]}").ravel()
    _, runs, run_of_lane = np.unique(whole_rows, return_index=True, return_inverse=True)
    return runs.tolist(), run_of_lane.tolist()


def _vmap(op: Vmap, args: Args, body: Function, result: TensorType) -> Estimate:
    count = result.shape[op.out_axis]
    if count == 0:
        return zeros(result.dtype, result.shape)
    mapped = {
        place: rearrange(args[place], lambda array, axis=axis: np.moveaxis(array, axis, 0))  # type: ignore[misc]
        for place, axis in enumerate(op.in_axes)
        if axis is not None
    }

    def run(lane: int) -> Estimate:
        sliced = {place: rearrange(x, lambda array: array[lane, ...]) for place, x in mapped.items()}
        return body([sliced.get(place, x) for place, x in enumerate(args)])

    runs, run_of_lane = _distinct_lanes(list(mapped.values()), count)
    results = [run(lane) for lane in runs]
    places = positions_of((len(runs), *results[0].shape))[run_of_lane]
    return read(join(results), np.moveaxis(places, 0, op.out_axis))


def _paths(x: Estimate, y: Estimate) -> Paths:
    found, pending = {y}, [y]
    while pending:
        for link in pending.pop().links:
            if link.source not in found and link.source.order >= x.order:
                found.add(link.source)
                pending.append(link.source)
    paths: Paths = {x: []}
    for value in sorted(found - {x}, key=lambda each: each.order):
        # Inside another derivative, a value may depend on that one's argument alone.
        if links := [link for link in value.links if link.source in paths]:
            paths[value] = links
    return paths


def _sum(parts: Args) -> Estimate:
    """All at once, since frameworks add the parts of a derivative in an order of their own."""
    if len(parts) == 1:
        return parts[0]
    size = parts[0].value.size
    return reshape(total(join(parts), np.tile(np.arange(size), len(parts)), size), parts[0].shape)


def _forward(paths: Paths, y: Estimate, tangent: Estimate) -> Estimate:
    tangents: dict[Estimate, Estimate] = {}
    for value, links in paths.items():
        tangents[value] = _sum([link.push(tangents[link.source]) for link in links]) if links else tangent
    return tangents.get(y) or zeros(y.dtype, y.shape)


def _reverse(paths: Paths, y: Estimate, cotangent: Estimate) -> Estimate:
    x, parts = next(iter(paths)), {y: [cotangent]}
    if y not in paths:
        return zeros(x.dtype, x.shape)
    for value, links in reversed(paths.items()):
        whole = _sum(parts.pop(value))
        for link in links:
            parts.setdefault(link.source, []).append(link.pull(whole))
    return whole


def _basis(like: Estimate) -> list[Estimate]:
    places = positions_of(like.shape)
    return [exact(like.dtype, places == place) for place in range(places.size)]


def _derivative(op: Derivative, args: Args, body: Function) -> Estimate:
    # Frameworks differ in whether a zero cotangent hides NaN, infinity or overflow, so those have no meaning here.
    sound = all(np.isfinite(arg.value).all() and np.isfinite(arg.errors()).all() for arg in args)
    require(sound, "a derivative needs finite arguments that are not left open")
    x = watched(args[0])
    y = body([x, *(args[place] for place in op.passed()[1:])])
    paths, nested = _paths(x, y), any(arg.order for arg in args)
    for value in () if nested else paths:
        value.order = 0  # so that the derivative's own steps are not recorded
    if isinstance(op, Jvp):
        result = _forward(paths, y, args[-1])
    elif not isinstance(op, Jacobian):
        result = _reverse(paths, y, args[-1] if op.seeded else exact(y.dtype, np.ones(y.shape)))
    elif op.mode == "reverse":
        result = reshape(join([_reverse(paths, y, row) for row in _basis(y)]), y.shape + x.shape)
    else:
        columns = reshape(join([_forward(paths, y, column) for column in _basis(x)]), (x.value.size, y.value.size))
        result = reshape(rearrange(columns, np.transpose), y.shape + x.shape)
    return result if nested else result.detached()


def transformed(op: Transform, args: Args, body: Function, result: TensorType) -> Estimate:
    if isinstance(op, Vmap):
        return _vmap(op, args, body, result)
    return _derivative(op, args, body) if isinstance(op, Derivative) else carried(op, args, body)
