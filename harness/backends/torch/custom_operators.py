"""A step as a custom operator: eager code that a compiler knows only by what it declares to write and to return."""

import zlib
from dataclasses import replace

from harness.backends.site import Code, Operand, Options, Site, Spellings, listed
from oracles.ops.base import Op
from oracles.ops.gather import Gather, Take
from oracles.ops.matmul import Matmul
from oracles.ops.update import MaskedFill, Write

CUSTOM_OPERATORS = Spellings()

_PARAMETERS = "abcdefghij"  # for a tensor, an index on each of its axes, and values
_RESULT = "result"


def _eager_lines(site: Site, params: list[Operand]) -> list[str]:
    """Statements that bind the result, or write in place."""
    eager = site.mode.backend.mode(site.target._replace(mode="eager"))
    _, code = next(replace(site, args=params, out=_RESULT, mode=eager, names=()).usual_options())
    expression, before, _ = Code(code) if isinstance(code, str) else code
    return [*before, *([] if expression is None else [expression if site.in_place else f"{_RESULT} = {expression}"])]


def _defined(op: Op, params: list[str], lines: list[str], written: str) -> tuple[str, str]:
    """An operator's name and its definition. Only equal operators have one name, since a process registers many."""
    signature = f"({listed(f'{name}: torch.Tensor' for name in params)}) -> {'None' if written else 'torch.Tensor'}:"
    text = "\n    ".join([signature, *lines])
    name, mutated = f"{op.op}_{zlib.crc32(text.encode()) >> 8:06x}", f'["{written}"]' if written else "[]"
    return name, f'@torch.library.custom_op("case::{name}", mutates_args={mutated})\ndef {name}{text}'


def _as_operators(site: Site, op: Op) -> Options:
    yield from site.usual_options()
    # Under a transform it would need rules of its own.
    if site.around or (not site.in_place and op.aliasing([x.type for x in site.args]) != "copy"):
        return
    params = [Operand(name, *x.type) for name, x in zip(_PARAMETERS, site.args, strict=False)]
    names, lines, args = [x.text for x in params], _eager_lines(site, params), listed(site.args)
    if site.in_place:
        name, definition = _defined(op, names, lines, names[0])
        yield "custom_op", Code(f"{name}({args})", outside=(definition,))
        return
    # torch.library asks that a result has the strides that its fake one has.
    name, definition = _defined(op, names, [*lines, f"return {_RESULT}.contiguous()"], "")
    fake = f"{name}.register_fake(lambda a, *_: a.new_empty({site.result.shape}))"
    if not site.data.resized:
        yield "custom_op", Code(f"{name}({args})", outside=(f"{definition}\n\n\n{fake}",))
        name, definition = _defined(op, [*names, "out"], [*lines, f"out.copy_({_RESULT})"], "out")
        filled = (f"{site.out} = {site.args[0]}.new_empty({site.result.shape})", f"{name}({args}, {site.out})")
        yield "custom_op_out", Code(None, filled, (definition,))


for _kind in (Gather, Take, Matmul, Write, MaskedFill):
    CUSTOM_OPERATORS.of(_kind, "custom_op custom_op_out")(_as_operators)
