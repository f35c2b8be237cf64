"""Element loops for sorting, layouts, attention and loops."""

import math

from oracles.ops.attention import Softmax
from tests.oracles.naive_addressing import places
from tests.oracles.naive_cells import built, from_flat, inserted, removed
from tests.oracles.naive_numbers import narrowed, plain


def along(x, axis, dtype, change):
    """`change` makes a new list of each line of `x`."""
    axis %= len(x.shape)
    others = removed(x.shape, axis)
    lines = {p: change([x[inserted(p, axis, at)] for at in range(x.shape[axis])]) for p in places(others)}
    length = len(change([narrowed(1, x.dtype)] * x.shape[axis]))
    return built(dtype, inserted(others, axis, length), lambda p: lines[removed(p, axis)][p[axis]])


def without(x, axis):
    return from_flat(x.dtype, removed(x.shape, axis % len(x.shape)), x.flat())


def size_of(number):
    """NaN is the largest."""
    number = plain(number)
    return (1, 0) if number != number else (0, number)


class ModelOperations:
    def arange(self, op, *like):
        count = like[0].shape[op.axis] if like else op.count
        return from_flat("int64", [count], range(count))

    def arg_reduce(self, op, x):
        def winner(line):
            nans = [at for at, number in enumerate(line) if plain(number) != plain(number)]
            return nans[:1] or [{"max": max, "min": min}[op.fn](range(len(line)), key=lambda at: plain(line[at]))]

        return without(along(x, op.axis, "int64", winner), op.axis)

    def ranking(self, op, line):
        start = list(range(len(line)))
        if not getattr(op, "stable", False):
            self.numbers.rng.shuffle(start)
        return sorted(start, key=lambda at: size_of(line[at]), reverse=op.descending)[: op.count]

    def sort(self, op, x):
        return along(x, op.axis, x.dtype, lambda line: [line[at] for at in self.ranking(op, line)])

    def argsort(self, op, x):
        return along(x, op.axis, "int64", lambda line: self.ranking(op, line))

    def searchsorted(self, op, edges, values):
        def below(edge, value):
            return size_of(edge) <= size_of(value) if op.right else size_of(edge) < size_of(value)

        return built("int64", values.shape, lambda p: sum(below(edge, values[p]) for edge in edges.flat()))

    def cumulative(self, op, x):
        dtype, function = op.dtype or x.dtype, "add" if op.fn == "sum" else "mul"

        def running(line):
            line = [self.numbers.cast(number, dtype) for number in line]
            parts = (line[at:] if op.reverse else line[: at + 1] for at in range(len(line)))
            return [self.numbers.fold(function, part, dtype) for part in parts]

        return along(x, op.axis, dtype, running)

    def pad(self, op, x):
        def element(line, at):
            last = len(line) - 1
            if 0 <= at <= last:
                return line[at]
            if op.mode == "constant":
                return narrowed(op.value, x.dtype)
            mirrored = -at if at < 0 else 2 * last - at
            return line[{"edge": 0 if at < 0 else last, "reflect": mirrored, "wrap": at % len(line)}[op.mode]]

        return along(
            x, op.axis, x.dtype, lambda line: [element(line, at) for at in range(-op.before, len(line) + op.after)]
        )

    def repeat(self, op, x):
        def longer(line):
            return line * op.times if op.whole else [number for number in line for _ in range(op.times)]

        return along(x, op.axis, x.dtype, longer)

    def diagonal(self, op, x):
        first, second = (axis % len(x.shape) for axis in op.axes)
        others = [axis for axis in range(len(x.shape)) if axis not in (first, second)]
        rows = [row for row in range(x.shape[first]) if 0 <= row + op.offset < x.shape[second]]

        def source(p):
            at = dict(zip(others, p, strict=False)) | {first: rows[p[-1]], second: rows[p[-1]] + op.offset}
            return tuple(at[axis] for axis in range(len(x.shape)))

        return x.view([*(x.shape[axis] for axis in others), len(rows)], source)

    def unfold(self, op, x):
        axis = op.axis % len(x.shape)
        starts = range(0, x.shape[axis] - op.size + 1, op.step)
        shape = (*inserted(removed(x.shape, axis), axis, len(starts)), op.size)
        return x.view(shape, lambda p: inserted(removed(p[:-1], axis), axis, starts[p[axis]] + p[-1]))

    def as_strided(self, op, x):
        flat = list(places(x.shape))
        return x.view(op.shape, lambda p: flat[op.offset + sum(map(int.__mul__, p, op.strides))])

    def embedding_bag(self, op, table, index, weights=None):
        numbers, dtype = self.numbers, table.dtype

        def element(p):
            named = [(p[0], at) for at in range(index.shape[1]) if index[p[0], at] != op.padding]
            terms = [numbers.mul(table[index[at], p[1]], weights[at] if weights else 1, dtype) for at in named]
            total = numbers.fold("max" if op.fn == "max" else "add", terms, dtype)
            return numbers.divide(total, len(terms) or 1, dtype) if op.fn == "mean" else total

        return built(dtype, (index.shape[0], table.shape[1]), element)

    def span_sum(self, op, x, start, stop):
        sums = along(x, op.axis, x.dtype, lambda line: [self.numbers.fold("add", line[start[()] : stop[()]], x.dtype)])
        return without(sums, op.axis)

    def span_fill(self, op, x, start, stop, value):
        def inside(p):
            return all(p[axis] in range(x.shape[axis])[start[()] : stop[()]] for axis in op.axes)

        return built(x.dtype, x.shape, lambda p: value[()] if inside(p) else x[p])

    def weights(self, line, dtype):
        numbers = self.numbers
        top = plain(numbers.fold("max", line, dtype))
        powers = [numbers.exp(numbers.sub(number, top, dtype), dtype) for number in line]
        return powers, numbers.fold("add", powers, dtype)

    def softmax(self, op, x):
        def normalised(line):
            powers, total = self.weights(line, x.dtype)
            return [self.numbers.quotient(power, total, x.dtype) for power in powers]

        return along(x, op.axis, x.dtype, normalised)

    def attention(self, op, q, k, v, scale, mask=None):
        """As a fused kernel does it, where it can: the queries are scaled first, and the sum is normalised last."""
        numbers, dtype = self.numbers, q.dtype
        scaled = built(
            dtype, q.shape, lambda p: (numbers.quotient if op.divide else numbers.mul)(q[p], scale[()], dtype)
        )

        def score(p):
            *batch, query, key = p
            terms = [numbers.mul(scaled[*batch, query, at], k[*batch, key, at], dtype) for at in range(q.shape[-1])]
            hidden = (op.causal and key > query) or (mask and mask.dtype == "bool" and not mask.at(p))
            bias = mask.at(p) if mask and mask.dtype != "bool" else 0
            return numbers.add(numbers.fold("add", terms, dtype), -math.inf if hidden else bias, dtype)

        scores = built(dtype, (*q.shape[:-1], k.shape[-2]), score)
        if op.over_queries:
            return self.product(self.softmax(Softmax(axis=-2), scores), v)

        def element(p):
            powers, total = self.weights([scores[*p[:-1], key] for key in range(k.shape[-2])], dtype)
            terms = [numbers.mul(power, v[*p[:-2], key, p[-1]], dtype) for key, power in enumerate(powers)]
            return numbers.quotient(numbers.fold("add", terms, dtype), total, dtype)

        return built(dtype, (*q.shape[:-1], v.shape[-1]), element)

    def loop(self, op, state, *rest):
        *fixed, until = rest
        index = op.start
        while index < min(op.stop, until[()]):
            state = self.call(op.body, [state, *fixed, from_flat(until.dtype, (), [index])])
            index += op.step
        return state

    def scan(self, op, state, *rest):
        *fixed, rows = rest
        states = {}
        for number in sorted(range(rows.shape[0]), reverse=op.reverse):
            row = built(rows.dtype, rows.shape[1:], lambda p, number=number: rows[number, *p])
            state = states[number] = self.call(op.body, [state, *fixed, row])
        return built(state.dtype, (rows.shape[0], *state.shape), lambda p: states[p[0]][p[1:]])

    def cond(self, op, state, *rest):
        return self.call(op.body, [state, *rest[:-1]]) if rest[-1][()] else state
