"""The user's custom operators and rules for derivatives. Inlining would change them, so their text is kept."""

from __future__ import annotations

import ast
import linecache
import sys
from typing import Any

from .rewriting import first_line, parsed

_KINDS = ("CustomOpDef", "custom_vjp", "custom_jvp", "FunctionMeta")


def home_of(found: Any) -> tuple[str, str] | None:
    """The module and the name of such a definition."""
    by_tf = getattr(getattr(found, "__code__", None), "co_filename", "").endswith("custom_gradient.py")
    if type(found).__name__ not in _KINDS and not by_tf:
        return None
    module = sys.modules.get(getattr(found, "_init_fn", found).__module__)
    members = vars(module) if module else {}
    return next(((members["__name__"], name) for name, each in members.items() if each is found), None)


def _root(node: Any) -> str:
    """`op`, of `op.register_fake(rule)`."""
    while isinstance(node, (ast.Call, ast.Attribute)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return str(getattr(node, "id", ""))


def _concerns(node: ast.stmt) -> set[str]:
    """The names that a statement of a module binds, or registers something for."""
    if isinstance(node, (ast.Import, ast.ImportFrom)):
        return {(each.asname or each.name).partition(".")[0] for each in node.names}
    if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
        return {node.name, *(f"{_root(each)}." for each in node.decorator_list)}
    if isinstance(node, ast.Expr):
        return {f"{_root(node.value)}."}
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}


def statements_for(module: str, name: str) -> list[str]:
    """Those of its module that define it, with all that they use."""
    file = str(sys.modules[module].__file__)
    body, lines, needed, kept = parsed(file).body, linecache.getlines(file), {name, f"{name}."}, set[int]()
    while more := [at for at, node in enumerate(body) if at not in kept and needed & _concerns(node)]:
        kept.update(more)
        needed.update(each.id for at in more for each in ast.walk(body[at]) if isinstance(each, ast.Name))
    return ["".join(lines[first_line(body[at]) - 1 : body[at].end_lineno]).rstrip() for at in sorted(kept)]
