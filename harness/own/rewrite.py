"""Emitted source, with the user's functions called in place of the framework's."""

import ast
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.backends import backends
from harness.backends.emit import Source, python_name
from harness.backends.site import Target
from harness.worker.own_code import Imported, Replacement


class Rewritten(NamedTuple):
    source: Source
    called: list[Replacement]
    transformed: bool  # some call is inside a vmap or a derivative


def bound_name(imported: Imported, source: Source, target: Target) -> str:
    """What the module is called in the source: by its own name, unless the source has that for something else."""
    root = imported.module.partition(".")[0]
    taken = root in source.case.typing.types or python_name(root, backends()[target.framework]) != root
    return f"{imported.module.replace('.', '_')}_module" if taken else imported.module


def import_line(imported: Imported, bound: str) -> str:
    return f"import {bound}" if bound == imported.module else f"import {imported.module} as {bound}"


class _Rewriter(ast.NodeTransformer):
    def __init__(self, names: dict[Replacement, str], modules: Collection[str], wrapper: str, control: bool) -> None:
        self.names, self.modules, self.wrapper, self.control = names, modules, wrapper, control
        self.called: dict[Replacement, None] = {}
        self.depth, self.transformed = 0, False

    def _stand_in(self, call: str, in_place: bool = False) -> Replacement | None:
        fitting = [each for each in self.names if call in each.calls and (in_place or not each.in_place)]
        return max(fitting, key=lambda each: each.in_place, default=None)

    def _call(self, each: Replacement, theirs: str, args: list[ast.expr], keywords: list[ast.keyword]) -> ast.Call:
        self.called[each] = None
        self.transformed |= self.depth > 1
        function = theirs if self.control else f"{self.names[each]}.{each.by.name}"
        called = f"{self.wrapper}({function}, {each.in_place})" if self.wrapper else function
        return ast.Call(ast.parse(called, mode="eval").body, args, keywords)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        self.depth += 1
        self.generic_visit(node)
        self.depth -= 1
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        return node  # it only adapts a body to a transform, and is no step of the program

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        each = self._stand_in("matmul") if isinstance(node.op, ast.MatMult) else None
        return self._call(each, "(lambda a, b: a @ b)", [node.left, node.right], []) if each else node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.func, ast.Attribute) or any(word.arg == "out" for word in node.keywords):
            return node
        receiver, name = node.func.value, node.func.attr
        path = ast.unparse(receiver).split(".")
        if path[0] in self.modules and all(map(str.isidentifier, path)):
            each = self._stand_in(".".join([*path, name]))
            return self._call(each, ast.unparse(node.func), node.args, node.keywords) if each else node
        if isinstance(receiver, ast.Subscript) and ast.unparse(receiver.value).endswith(".at"):
            return node  # JAX's `x.at[i].max(y)` has nothing to do with `max`
        if not (each := self._stand_in(name.removesuffix("_"), name.endswith("_"))):
            return node
        method = name if each.in_place else name.removesuffix("_")
        theirs = f"(lambda x, *args, **named: x.{method}(*args, **named))"
        call = self._call(each, theirs, [receiver, *node.args], node.keywords)
        if name.endswith("_") and not each.in_place:
            return ast.Call(ast.Attribute(receiver, "copy_"), [call], [])
        return call


def rewritten(
    source: Source, target: Target, replacements: Sequence[Replacement], wrapper: str = "", control: bool = False
) -> Rewritten:
    """With a `wrapper`, what is called is `wrapper(function, whether it writes in place)`.

    As a `control`, that function is the framework's own.
    """
    names = {each: bound_name(each.by, source, target) for each in replacements}
    rewriter, tree = _Rewriter(names, backends()[target.framework].imports, wrapper, control), ast.parse(source.program)
    rewriter.visit(next(node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == "program"))
    imports = dict.fromkeys(import_line(each.by, names[each]) for each in rewriter.called)
    program = "\n".join([*imports, ast.unparse(tree), ""])
    return Rewritten(replace(source, program=program), list(rewriter.called), rewriter.transformed)
