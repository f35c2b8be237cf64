"""Emitted source, without what only a worker needs, or what does nothing in this case."""

import ast
import copy
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

_WIDTH = 88


class Parts(NamedTuple):
    imports: list[str]
    before: list[ast.stmt]  # variables and helpers that the function or its launch needs
    function: ast.FunctionDef  # without its proof and its `return`
    launch: ast.expr


def text_of(node: ast.AST) -> str:
    text = ast.unparse(ast.fix_missing_locations(node)).replace("\n\n", "\n")
    return text if '"' in text or "\\" in text else text.replace("'", '"')  # unless a string may hold a quote


def function_text(function: ast.FunctionDef) -> str:
    text, last = text_of(function), function.body[-1]
    if isinstance(last, ast.Return) and isinstance(last.value, ast.Tuple):
        start, _, values = text.rpartition("return (")
        return f"{start}return {values[:-1]}"
    return text


def parts_of(program: str) -> Parts:
    *statements, last = ast.parse(program).body
    function = next(node for node in statements if isinstance(node, ast.FunctionDef) and node.name == "program")
    assert isinstance(last, ast.Assign)
    function.body = [node for node in function.body[:-1] if not isinstance(node, ast.Assert)]
    imports = [node for node in statements if isinstance(node, ast.Import)]
    before = [node for node in statements if node is not function and node not in imports]
    return Parts(list(map(text_of, imports)), before, function, last.value)


def decorated(parts: Parts, decorator: str) -> Parts:
    """`decorator` is the source of a function, through which the launch is then passed."""
    (definition,) = ast.parse(decorator).body
    assert isinstance(definition, ast.FunctionDef)
    launch = ast.Call(ast.Name(definition.name, ast.Load()), [parts.launch], [])
    return parts._replace(before=[*parts.before, definition], launch=launch)


def rename(tree: ast.AST, names: Mapping[str, str]) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.FunctionDef):
            node.name = names.get(node.name, node.name)


def inner_functions(function: ast.FunctionDef) -> list[str]:
    return [node.name for node in ast.walk(function) if isinstance(node, ast.FunctionDef) and node is not function]


class _WithoutContiguous(ast.NodeTransformer):
    def __init__(self, names: Collection[str]) -> None:
        self.names = names

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node.func:
            case ast.Attribute(value=ast.Name(id=name) as value, attr="contiguous") if name in self.names:
                return value
        return self.generic_visit(node)


def drop_contiguous(function: ast.FunctionDef, names: Collection[str]) -> None:
    """`names` are contiguous already, so a person would not say so."""
    _WithoutContiguous(names).visit(function)


class _Substitute(ast.NodeTransformer):
    def __init__(self, name: str, value: ast.expr) -> None:
        self.name, self.value, self.done = name, value, False

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        return node  # there it would be computed later, or many times

    def visit_Call(self, node: ast.Call) -> ast.AST:
        called = isinstance(node.func, ast.Name) and node.func.id == self.name
        return node if called else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id != self.name or not isinstance(node.ctx, ast.Load):
            return node
        self.done = True
        return self.value


def _definition(statement: ast.stmt) -> tuple[str, ast.expr] | None:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            return name, value
        case ast.FunctionDef(name=name, args=args, body=[ast.Return(value=ast.expr() as value)]):
            return name, ast.Lambda(args, value)
    return None


def _names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name | ast.FunctionDef):
            yield node.id if isinstance(node, ast.Name) else node.name


def _joined(first: ast.stmt, second: ast.stmt, used_once: Collection[str]) -> ast.stmt | None:
    definition = _definition(first)
    if not definition or definition[0] not in used_once:
        return None
    if not isinstance(second, ast.Assign | ast.AugAssign | ast.Return | ast.Expr):
        return None
    substitute = _Substitute(*definition)
    joined: ast.stmt = substitute.visit(copy.deepcopy(second))
    return joined if substitute.done and len(text_of(joined)) <= _WIDTH else None


def inline(function: ast.FunctionDef, kept: Collection[str] = ()) -> None:
    """Write a value where it is used, if that is once, on the next line, and the line stays short."""
    for inner in function.body:
        if isinstance(inner, ast.FunctionDef):
            inline(inner)
    used_once = {name for name, count in Counter(_names(function)).items() if count == 2 and name not in kept}
    body = function.body
    for place in reversed(range(len(body) - 1)):
        if joined := _joined(body[place], body[place + 1], used_once):
            body[place : place + 2] = [joined]
