"""A copy of a Python function in which every call, operator and subscript goes through the recorder's hooks.

`y = f(a) + b` becomes `y = H.named("y", H.operate("+", H.callee(f)(a), b))`. Python still runs everything else, so
loops, closures and `super()` need no care, and the copy keeps its file and its line numbers.
"""

from __future__ import annotations

import ast
import copy
import functools
import linecache
import types
from collections.abc import Iterator
from typing import Any

HOOKS = "__tensorparity_hooks__"  # a builtin, so that no module's globals change
_SIGNS = {
    "Add": "+", "Sub": "-", "Mult": "*", "MatMult": "@", "Div": "/", "FloorDiv": "//", "Mod": "%", "Pow": "**",
    "LShift": "<<", "RShift": ">>", "BitOr": "|", "BitXor": "^", "BitAnd": "&", "Invert": "~", "USub": "-", "UAdd": "+",
    "Eq": "==", "NotEq": "!=", "Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">=",
}  # fmt: skip
_NOT_EXPRESSIONS = ("annotation", "returns", "pattern", "type_params")


def _of_hooks(name: str) -> ast.expr:
    return ast.Attribute(ast.Name(HOOKS, ast.Load()), name, ast.Load())


def _hook(name: str, like: ast.AST, *arguments: Any) -> Any:
    given = [each if isinstance(each, ast.AST) else ast.Constant(each) for each in arguments]
    return ast.copy_location(ast.Call(_of_hooks(name), given, []), like)  # type: ignore[arg-type]


def _key(subscript: ast.Subscript) -> ast.expr:
    return ast.Subscript(_of_hooks("key"), subscript.slice, ast.Load())


class _Hooked(ast.NodeTransformer):
    def generic_visit(self, node: ast.AST) -> Any:
        spared = {name: getattr(node, name) for name in _NOT_EXPRESSIONS if getattr(node, name, None)}
        vars(node).update(dict.fromkeys(spared))
        super().generic_visit(node)
        vars(node).update(spared)
        return node

    def visit_Call(self, node: ast.Call) -> Any:
        self.generic_visit(node)
        node.func = _hook("callee", node.func, node.func)
        return node

    def _operation(self, node: Any, operator: ast.AST, *operands: ast.expr) -> Any:
        sign = _SIGNS.get(type(operator).__name__)
        return _hook("operate", node, sign, *operands) if sign else node

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        return self._operation(self.generic_visit(node), node.op, node.left, node.right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        return self._operation(self.generic_visit(node), node.op, node.operand)

    def visit_Compare(self, node: ast.Compare) -> Any:
        self.generic_visit(node)
        return node if len(node.ops) > 1 else self._operation(node, node.ops[0], node.left, *node.comparators)

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        self.generic_visit(node)
        is_mangled = node.attr.startswith("__") and not node.attr.endswith("__")
        is_read = isinstance(node.ctx, ast.Load) and not is_mangled
        return _hook("attribute", node, node.value, node.attr) if is_read else node

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            return _hook("item", node, node.value, _key(node))
        node.value = _hook("written", node, node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        sign, target, value = f"{_SIGNS[type(node.op).__name__]}=", node.target, self.visit(node.value)
        if isinstance(target, ast.Subscript):
            self.generic_visit(target)
            return ast.copy_location(ast.Expr(_hook("update", node, sign, target.value, _key(target), value)), node)
        read = copy.deepcopy(target)
        read.ctx = ast.Load()
        return ast.copy_location(ast.Assign([target], _hook("operate", node, sign, self.visit(read), value)), node)

    def visit_Assign(self, node: ast.Assign) -> Any:
        target = self.generic_visit(node).targets[0]
        if isinstance(target, ast.Name):
            node.value = _hook("named", node, target.id, node.value)
        elif isinstance(target, (ast.Tuple, ast.List)):
            names = tuple(getattr(each, "id", "") for each in target.elts)
            node.value = _hook("named", node, names, _hook("items", node, node.value))
        return node

    def visit_Starred(self, node: ast.Starred) -> Any:
        if isinstance(self.generic_visit(node).ctx, ast.Load):
            node.value = _hook("items", node, node.value)
        return node

    def visit_For(self, node: Any) -> Any:
        node.iter = _hook("items", self.generic_visit(node).iter, node.iter)
        return node

    visit_comprehension = visit_For

    def visit_withitem(self, node: ast.withitem) -> Any:
        manager = self.generic_visit(node).context_expr
        node.context_expr = _hook(
            "context", manager, _hook("named", manager, getattr(node.optional_vars, "id", ""), manager)
        )
        return node


@functools.cache
def parsed(file: str) -> ast.Module:
    return ast.parse("".join(linecache.getlines(file)))


def first_line(node: Any) -> int:
    return int(min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))))


def _around(body: list[ast.stmt], line: int) -> list[ast.stmt]:
    """The statements that span the line. A class keeps only the method that does, since a library's are long."""
    kept = [copy.copy(node) for node in body if first_line(node) <= line <= (node.end_lineno or 0)]
    for node in kept:
        if isinstance(node, ast.ClassDef):
            node.body = _around(node.body, line) or node.body
    return kept


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _looks(code: types.CodeType) -> tuple[object, ...]:
    """Tells apart the lambdas of one line."""
    constants = [each for each in code.co_consts if not isinstance(each, types.CodeType)]
    return code.co_varnames, code.co_names, constants, code.co_code, list(getattr(code, "co_positions", list)())


@functools.cache
def _hooked_code(code: types.CodeType, file: str, _identity: int) -> types.CodeType | None:
    def alike(tree: ast.Module) -> list[types.CodeType]:
        compiled = compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)
        return [c for c in _codes(compiled) if (c.co_name, c.co_firstlineno) == (code.co_name, code.co_firstlineno)]

    try:
        tree = ast.Module(_around(parsed(file).body, code.co_firstlineno), [])
        pairs = list(zip(alike(tree), alike(_Hooked().visit(copy.deepcopy(tree)))))
    except (SyntaxError, ValueError, RecursionError):
        return None
    pairs.sort(key=lambda pair: sum(x != y for x, y in zip(_looks(pair[0]), _looks(code))))
    return next((hooked for _, hooked in pairs if hooked.co_freevars == code.co_freevars), None)


def hooked(function: types.FunctionType) -> Any:
    """None if it has no source."""
    usual = function.__code__
    if HOOKS in usual.co_names:  # code that has hooks has defined it
        return function
    if not (code := _hooked_code(usual, usual.co_filename, id(usual))):
        return None
    twin = types.FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin
