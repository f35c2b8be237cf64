"""A second interpreter, which shares no logic with the reference: element loops over Python scalars."""

import math
from functools import reduce

from oracles.case import View
from oracles.verdict import CallResult
from tests.oracles.naive_addressing import READS, WRITES, common_shape, places, stretched
from tests.oracles.naive_cells import Bits, Cells, Part, built, from_flat, inserted, removed
from tests.oracles.naive_models import ModelOperations
from tests.oracles.naive_numbers import Dual, narrowed, plain, slopes_of


class Interpreter(ModelOperations):
    """One method an operation."""

    def __init__(self, arithmetic):
        self.numbers = arithmetic

    def run(self, steps, values):
        for op in steps:
            method = self.read if op.op in READS else self.write if op.op in WRITES else getattr(self, op.op)
            result = method(op, *(values[name] for name in op.args))
            if op.out:
                values[op.out] = result
            else:
                for place, cell in values[op.args[0]].cells.items():
                    cell[0] = result[place]
        return values

    def call(self, body, args):
        return self.run(body.steps, dict(zip(body.params, args, strict=True)))[body.result]

    def constant(self, op):
        values = op.values * (math.prod(op.shape) if len(op.values) == 1 else 1)
        parse = complex if op.dtype.startswith("complex") else float
        return from_flat(
            op.dtype, op.shape, [narrowed(parse(v) if isinstance(v, str) else v, op.dtype) for v in values]
        )

    def reshape(self, op, x):
        shape = [len(x.cells) // -math.prod(op.shape) if size == -1 else size for size in op.shape]
        cells = [x.cells[place] for place in places(x.shape)]
        return Cells(x.dtype, tuple(shape), dict(zip(places(shape), cells, strict=True)))

    def reinterpret(self, op, x):
        if x.dtype.startswith("complex"):
            cells = {(*p, part): Part(cell, part) for p, cell in x.cells.items() for part in (0, 1)}
            return Cells(op.dtype, (*x.shape, 2), cells)
        return Cells(op.dtype, x.shape, {p: Bits(cell, x.dtype, op.dtype) for p, cell in x.cells.items()})

    def transpose(self, op, x):
        return x.view([x.shape[a] for a in op.axes], lambda p: tuple(p[op.axes.index(a)] for a in range(len(p))))

    def flip(self, op, x):
        axis = op.axis % len(x.shape)
        return built(x.dtype, x.shape, lambda p: x[inserted(removed(p, axis), axis, x.shape[axis] - 1 - p[axis])])

    def broadcast(self, op, x):
        return x.view(op.shape, lambda p: stretched(p, x.shape))

    def concat(self, op, *parts):
        axis = op.axis % len(parts[0].shape)
        rows = [(part, row) for part in parts for row in range(part.shape[axis])]
        shape = inserted(removed(parts[0].shape, axis), axis, len(rows))
        return built(
            parts[0].dtype, shape, lambda p: rows[p[axis]][0][inserted(removed(p, axis), axis, rows[p[axis]][1])]
        )

    def cast(self, op, x):
        return built(op.dtype, x.shape, lambda p: self.numbers.cast(x[p], op.dtype))

    def copy(self, op, x):
        return built(x.dtype, x.shape, x.at)

    shard = copy

    def detach(self, op, x):
        return x if op.view else built(x.dtype, x.shape, lambda p: plain(x[p]))

    def unary(self, op, x):
        return built(x.dtype, x.shape, lambda p: getattr(self.numbers, op.fn)(x[p], x.dtype))

    def binary(self, op, a, b):
        function, shape = getattr(self.numbers, op.fn), common_shape([a.shape, b.shape])
        return built("bool" if op.fn == "less" else a.dtype, shape, lambda p: function(a.at(p), b.at(p), a.dtype))

    def reduce(self, op, x):
        axes = range(len(x.shape)) if op.axes is None else [axis % len(x.shape) for axis in op.axes]
        kept = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))
        groups = {place: [] for place in places(kept)}
        for place in x.cells:
            groups[stretched(place, kept)].append(x[place])
        function = op.fn if op.fn in ("max", "min") else "add"
        values = [self.numbers.fold(function, terms, x.dtype) for terms in groups.values()]
        if op.fn == "mean":
            values = [self.numbers.divide(value, math.prod(x.shape[a] for a in axes), x.dtype) for value in values]
        return from_flat(x.dtype, [size for axis, size in enumerate(kept) if op.keepdims or axis not in axes], values)

    def read(self, op, x, *indices):
        shape, source = READS[op.op](op, x.shape, *indices)
        slices = op.op == "index" and not indices and not any(isinstance(item, bool) for item in op.key)
        if slices or vars(op).get("view"):
            return x.view(shape, source)
        return built(x.dtype, shape, lambda p: narrowed(0, x.dtype) if None in source(p) else x[source(p)])

    def where(self, op, condition, a, b):
        shape = common_shape([condition.shape, a.shape, b.shape])
        return built(a.dtype, shape, lambda p: a.at(p) if condition.at(p) else b.at(p))

    def write(self, op, x, *rest):
        *indices, values = rest
        shape, target = WRITES[op.op](op, x.shape, *indices)
        landed = {}
        for place in places(shape):
            landed.setdefault(target(place), []).append(values.at(place))

        def element(p):
            old = [x[p]] if op.include_self and op.combine != "set" else []
            return self.numbers.fold(op.combine, old + landed[p], x.dtype) if p in landed else x[p]

        return built(x.dtype, x.shape, element)

    def masked_fill(self, op, x, mask, value):
        return built(x.dtype, x.shape, lambda p: value[()] if mask.at(p) else x[p])

    def segment(self, op, data, ids):
        def element(p):
            terms = [data[(row, *p[1:])] for row, chosen in enumerate(ids.flat()) if chosen == p[0]]
            return self.numbers.fold(op.combine, terms, data.dtype)

        return built(data.dtype, (op.count, *data.shape[1:]), element)

    def contract(self, operands, labels, result, first=None):
        """Sum products over each label that `result` lacks. `first(place)` is one more term of each sum."""
        dtype, sizes = operands[0].dtype, {}
        for x, own in zip(operands, labels, strict=True):
            sizes |= {label: size for label, size in zip(own, x.shape, strict=True) if sizes.get(label, 1) == 1}
        summed = [label for label in sizes if label not in result]
        inner = self.numbers.accumulator(dtype)

        def element(p):
            terms = [first(p)] if first else []
            for rest in places([sizes[label] for label in summed]):
                at = dict(zip([*result, *summed], p + rest, strict=True))
                factors = [x.at([at[label] for label in own]) for x, own in zip(operands, labels, strict=True)]
                terms.append(reduce(lambda a, b: self.numbers.mul(a, b, inner), factors))
            return self.numbers.fold("add", terms, dtype)

        return built(dtype, [sizes[label] for label in result], element)

    def product(self, a, b, first=None):
        left = [*range(2 - len(a.shape), 0), "row", "inner"][-len(a.shape) :]
        right = [*range(2 - len(b.shape), 0), "inner", "column"] if len(b.shape) > 1 else ["inner"]
        result = [label for label in (*range(-8, 0), "row", "column") if label in left + right]
        return self.contract([a, b], [left, right], result, first)

    def matmul(self, op, a, b):
        def adjoint(x):
            change = self.numbers.conj if op.conjugate else lambda value, dtype: value
            shape = x.shape[:-2] + x.shape[:-3:-1]
            return built(x.dtype, shape, lambda p: change(x[p[:-2] + p[:-3:-1]], x.dtype))

        return self.product(adjoint(a) if op.transpose_a else a, adjoint(b) if op.transpose_b else b)

    def einsum(self, op, *operands):
        def spelled(term, hidden):
            before, dots, after = term.partition("...")
            return [*before, *range(-hidden if dots else 0, 0), *after]

        left, result = op.equation.split("->")
        terms = left.split(",")
        hidden = [len(x.shape) - len(term.replace("...", "")) for x, term in zip(operands, terms, strict=True)]
        return self.contract(operands, list(map(spelled, terms, hidden)), spelled(result, max(hidden)))

    def tensordot(self, op, a, b):
        left, right = [("a", axis) for axis in range(len(a.shape))], [("b", axis) for axis in range(len(b.shape))]
        for axis_a, axis_b in zip(op.axes_a, op.axes_b, strict=True):
            right[axis_b] = left[axis_a]
        return self.contract(
            [a, b], [left, right], [label for label in left + right if (label in left) != (label in right)]
        )

    def addmm(self, op, bias, a, b):
        """With `alpha` 1 the bias is one of the terms, as when it is the accumulator's first value."""

        def scaled_bias(p):
            return self.numbers.mul(bias.at(p), op.beta, a.dtype) if op.beta else 0

        if op.alpha == 1:
            return self.product(a, b, scaled_bias)
        product, numbers = self.product(a, b), self.numbers
        return built(
            a.dtype,
            product.shape,
            lambda p: numbers.add(numbers.mul(product[p], op.alpha, a.dtype), scaled_bias(p), a.dtype),
        )

    def vmap(self, op, *args):
        axes = [None if axis is None else axis % len(x.shape) for x, axis in zip(args, op.in_axes, strict=True)]
        (count,) = {x.shape[axis] for x, axis in zip(args, axes, strict=True) if axis is not None}

        def sliced(x, axis, lane):
            if axis is None:
                return x
            return built(x.dtype, removed(x.shape, axis), lambda p: x[inserted(p, axis, lane)])

        if not count:
            raise NoLanesError
        lanes = [self.call(op.body, list(map(sliced, args, axes, [lane] * len(args)))) for lane in range(count)]
        axis = op.out_axis % (len(lanes[0].shape) + 1)
        return built(lanes[0].dtype, inserted(lanes[0].shape, axis, count), lambda p: lanes[p[axis]][removed(p, axis)])

    def differentiated(self, op, x, *others):
        return self.call(op.body, [built(x.dtype, x.shape, lambda p: Dual(x[p], {p: 1.0})), *others])

    def pulled(self, x, y, weight):
        sums = {place: [] for place in x.cells}
        for place in y.cells:
            for source, slope in slopes_of(y[place]).items():
                sums[source].append(slope * weight(place))
        return built(x.dtype, x.shape, lambda p: narrowed(math.fsum(sums[p]), x.dtype))

    def grad(self, op, x, *others):
        return self.pulled(x, self.differentiated(op, x, *others), lambda place: 1)

    backward = grad

    def vjp(self, op, x, *rest):
        return self.pulled(x, self.differentiated(op, x, *rest[:-1]), rest[-1].at)

    def jvp(self, op, x, *rest):
        y, tangent = self.differentiated(op, x, *rest[:-1]), rest[-1]

        def element(p):
            return narrowed(math.fsum(slope * tangent[source] for source, slope in slopes_of(y[p]).items()), x.dtype)

        return built(x.dtype, y.shape, element)

    def jacobian(self, op, x, *others):
        y = self.differentiated(op, x, *others)
        rank = len(y.shape)
        return built(x.dtype, y.shape + x.shape, lambda p: narrowed(slopes_of(y[p[:rank]]).get(p[rank:], 0), x.dtype))


class NoLanesError(Exception):
    """A loop of no turns cannot tell the shape of what it would have stacked."""


def observed(case, call, arithmetic):
    """What one call gives, in the form in which a worker reports it."""
    values = {}
    for name, given in call.inputs.items():
        dtype = case.program.inputs[name].dtype
        if isinstance(given, View):
            buffer = call.buffers[given.buffer]
            base = values.setdefault(given.buffer, from_flat(dtype, buffer.shape, buffer.tolist()))
            values[name] = base.view(
                given.shape, lambda p, view=given: (view.offset + sum(map(int.__mul__, p, view.strides)),)
            )
        else:
            values[name] = from_flat(dtype, given.shape, given.ravel().tolist())
    Interpreter(arithmetic).run(case.program.steps, values)
    return CallResult(
        outputs={name: values[name].tensor() for name in case.program.outputs},
        after={name: values[name].tensor() for name in (*call.inputs, *call.buffers)},
    )
