"""Pieces of spellings that are the same in every framework."""

from collections.abc import Callable, Sequence

from harness.backends.site import Operand, Options, Site, listed
from oracles.ops.addressing import Addressed, AlongAxis, Indexed, IndexTuples, WholeSlices
from oracles.ops.base import Op
from oracles.ops.glue import Binary, Broadcast, Constant, Reduce, Reshape, Transpose, Unary
from oracles.ops.matmul import Addmm, Contraction, Einsum, Labels, Matmul, Tensordot
from oracles.ops.order import Arange
from oracles.ops.transform import Derivative, Vmap
from oracles.ops.update import Put, Segment, Write
from oracles.tensor_type import Shape, without_axis

OPERATORS = {"add": "+", "sub": "-", "mul": "*", "less": "<", "mod": "%", "floordiv": "//"}
LONG_NAMES = {"neg": "negative", "sub": "subtract", "mul": "multiply", "max": "maximum", "min": "minimum"}
MATMUL_IDIOMS = "einsum tensordot reshape transpose_twice tile new_axis multiply_sum"


def subscript(axis: int, item: object) -> str:
    """The key that applies `item` to one axis."""
    return ", ".join([*[":"] * axis, str(item)])


def grid(arange: str, trailing: int) -> str:
    """The coordinates `arange`, shaped to broadcast over `trailing` later axes."""
    return arange + (f"[:{', None' * trailing}]" if trailing else "")


def coordinate_items(
    op: Addressed, x: Operand, index: Operand, arange: Callable[[int], str], written: Callable[[Operand, int], str]
) -> list[str] | None:
    """The items of a NumPy-style key for the region that one integer `index` names, if there is such a key.

    `arange` writes the coordinates of an axis of some length, and `written` an index into an axis of some length.
    """

    def grids(sizes: Shape, rank: int) -> list[str]:
        return [grid(arange(size), rank - 1 - axis) for axis, size in enumerate(sizes)]

    if isinstance(op, AlongAxis):
        items = grids(index.shape, index.rank)
        items[op.axis] = written(index, x.shape[op.axis])
        return items
    if isinstance(op, IndexTuples):
        items = grids(index.shape[: op.batch_dims], index.rank - 1)
        for place in range(index.shape[-1]):
            column = index.derived(f"{index}[..., {place}]", index.shape[:-1])
            items.append(written(column, x.shape[op.batch_dims + place]))
        return items if index.shape[-1] else None
    assert isinstance(op, WholeSlices)
    if op.axis is None:
        return None
    axis, batch = op.axis % x.rank, op.batch_dims
    text = written(index, x.shape[axis])
    if not batch:
        return [*[":"] * axis, text]
    # Every leading axis gets a grid, and the index a new axis for each that is not a batch axis.
    lined_up = f"{text}[{listed([':'] * batch + ['None'] * (axis - batch))}]"
    return [*grids(x.shape[:axis], axis + index.rank - batch), lined_up]


def with_tuple_axes(x: Operand, index: Operand, batch_dims: int) -> str:
    """`x` with a new axis for each axis of tuples. Empty tuples all read the same, so only a broadcast remains."""
    return f"{x}[{listed([':'] * batch_dims + ['None'] * (index.rank - 1 - batch_dims) + ['...'])}]"


def added_axis(before: Shape, after: Shape) -> int | None:
    """Where a reshape inserts an axis of size 1, if that is all it does."""
    return next((axis for axis, size in enumerate(after) if size == 1 and without_axis(after, axis) == before), None)


def infix(site: Site, fn: str) -> str:
    """A function in OPERATORS, written with its operator."""
    return f"({f' {OPERATORS[fn]} '.join(inline_scalars(site.args))})"


def adds_booleans(site: Site) -> bool:
    return isinstance(site.op, Write) and site.op.combine == "add" and site.result.dtype == "bool"


def drops(op: Op) -> bool:
    return isinstance(op, Indexed) and op.bounds == "drop"


def inline_scalars(args: Sequence[Operand]) -> list[str]:
    """The operands with one constant as a Python number, if there is one. The other keeps the dtype."""
    texts = [arg.text for arg in args]
    for place in reversed(range(len(args))):
        if (scalar := args[place].scalar) and args[place].dtype != "bool":
            texts[place] = scalar
            break
    return texts


def region_of(site: Site, op: Write) -> Shape:
    return op.region(site.args[0].type, [index.type for index in site.args[1:-1]])


def spread(site: Site, values: Operand, shape: Shape) -> Operand:
    return values if values.shape == shape else site.expression(Broadcast(shape=shape), values)


def reshaped(site: Site, x: Operand, shape: Shape) -> Operand:
    return x if x.shape == shape else site.expression(Reshape(shape=shape), x)


def permuted(site: Site, x: Operand, axes: Sequence[int]) -> Operand:
    return x if list(axes) == sorted(axes) else site.expression(Transpose(axes=tuple(axes)), x)


def moved_axis(site: Site, x: Operand, source: int, destination: int) -> Operand:
    axes = list(range(x.rank))
    axes.insert(destination % x.rank, axes.pop(source))
    return permuted(site, x, axes)


def swapped(site: Site, x: Operand) -> Operand:
    return moved_axis(site, x, -1, -2)


def flat_write(site: Site, op: Write, grid: str) -> tuple[Operand, Operand]:
    """Any write as flat positions and flat values. `grid` is an integer tensor of each element's flat position."""
    x, *indices, values = site.args
    positions = site.expression(op.as_read(), Operand(grid, "int64", x.shape), *indices)
    flat = (positions.size,)
    return reshaped(site, positions, flat), reshaped(site, spread(site, values, positions.shape), flat)


def sum_over_count(site: Site, op: Write | Segment) -> Options:
    """A scattered mean, where a framework has none."""
    adding, (x, index, *_) = op.replace(combine="add"), site.args
    one = site.expression(Constant(dtype=x.dtype, values=(1,)))
    if isinstance(op, Segment):  # an empty one is 0
        count = site.expression(Binary(fn="max"), site.expression(adding, spread(site, one, x.shape), index), one)
    else:
        count = site.expression(adding, spread(site, one, x.shape), index, one)
    yield "sum_over_count", f"({site.expression(adding, *site.args)} / {count})"


def written_back(site: Site, values: Operand) -> Operand:
    """The argument of a step that only views it, with `values` in the place of what the view shows."""
    x, *starts = site.args
    positions = site.expression(site.op, reshaped(site, site.expression(Arange(count=x.size)), x.shape), *starts)
    return site.expression(Put(axis=None, unique=True), x, positions, values)


def fills_other_axes(site: Site, op: AlongAxis) -> bool:
    """Whether the index is as long as the tensor on every other axis, as the `*_along_axis` functions need."""
    x, index = site.args[:2]
    return without_axis(x.shape, op.axis) == without_axis(index.shape, op.axis)


def labels_of(site: Site, op: Contraction) -> Labels:
    return op.labels([arg.shape for arg in site.args])


def equation(labels: Labels) -> str:
    """An einsum equation, with `...` for the batch axes."""

    def term(letters: str) -> str:
        batch = "".join(filter(str.isupper, letters))
        return letters.replace(batch, "...") if batch else letters

    return f"{','.join(map(term, labels.operands))}->{term(labels.result)}"


def matmul_operands(site: Site, op: Matmul) -> list[Operand]:
    """The two operands with their flags applied."""
    operands = []
    for x, flag in zip(site.args, (op.transpose_a, op.transpose_b), strict=True):
        if flag and op.conjugate and x.dtype.startswith("complex"):
            x = site.expression(Unary(fn="conj"), x)
        operands.append(swapped(site, x) if flag else x)
    return operands


def matmul_idioms(site: Site, op: Matmul) -> Options:
    """The ways that people multiply a batch by one matrix, or by vectors, built from other operations."""
    a, b = matmul_operands(site, op)
    plain, result = Matmul(), site.result.shape
    yield "einsum", site.expression(Einsum(equation=equation(plain.labels([a.shape, b.shape]))), a, b).text
    if b.rank <= 2:
        yield "tensordot", site.expression(Tensordot(axes_a=(-1,), axes_b=(0,)), a, b).text
    if a.rank > 2 and b.rank == 2 and a.size and b.size:
        rows = site.expression(plain, site.expression(Reshape(shape=(-1, a.shape[-1])), a), b)
        yield "reshape", site.expression(Reshape(shape=(-1, *result[1:])), rows).text
    if min(a.rank, b.rank) >= 2:
        yield "transpose_twice", swapped(site, site.expression(plain, swapped(site, b), swapped(site, a))).text
        if a.shape[:-2] != b.shape[:-2]:
            tiled = [spread(site, x, result[:-2] + x.shape[-2:]) for x in (a, b)]
            yield "tile", site.expression(plain, *tiled).text
    if b.rank == 1 and a.rank >= 2:
        yield "new_axis", f"{site.expression(plain, a, b.derived(f'{b}[..., None]', (*b.shape, 1)))}[..., 0]"
    if b.rank == 1:
        products = site.expression(Binary(fn="mul"), a, b)
        yield "multiply_sum", site.expression(Reduce(fn="sum", axes=(-1,)), products).text


def composed_addmm(site: Site, op: Addmm) -> Options:
    bias, a, b = site.args
    product = site.expression(Matmul(), a, b).text
    scaled = product if op.alpha == 1 else f"{op.alpha} * {product}"
    added = "" if op.beta == 0 else f" + {bias}" if op.beta == 1 else f" + {op.beta} * {bias}"
    yield "composed", f"({scaled}{added})"


def body_call(site: Site, op: Derivative, first: str) -> str:
    """A call of a derivative's body, with `first` as the argument that is differentiated."""
    fixed = site.args[1 : len(op.body.params)]
    return f"{site.body}({', '.join([first, *map(str, fixed)])})"


def body_function(site: Site, op: Derivative) -> str:
    """A derivative's body as a function of one argument."""
    return site.body if len(op.body.params) == 1 else f"lambda lane: {body_call(site, op, 'lane')}"


def lane_call(site: Site, op: Vmap) -> tuple[list[Operand], str]:
    """The mapped arguments with their lanes first, and a call of the body on the tuple `lane` of their slices."""
    mapped: list[Operand] = []
    passed = []
    for arg, axis in zip(site.args, op.in_axes, strict=True):
        passed.append(arg.text if axis is None else f"lane[{len(mapped)}]")
        if axis is not None:
            mapped.append(moved_axis(site, arg, axis, 0))
    return mapped, f"{site.body}({', '.join(passed)})"


def lanes_placed(site: Site, op: Vmap, stacked: str) -> str:
    """`stacked`, which has its lanes first, with them on `out_axis`."""
    shape = site.result.shape
    lanes_first = Operand(stacked, site.result.dtype, (shape[op.out_axis], *without_axis(shape, op.out_axis)))
    return moved_axis(site, lanes_first, 0, op.out_axis).text
