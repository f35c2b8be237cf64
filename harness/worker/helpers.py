"""The worker's own helpers, as text for a program or a reproducer, so that the two cannot drift."""

import ast
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from harness.worker import inside

STANDARD_MODULES = ("contextlib", "ctypes", "mmap", "types", "weakref")  # that they use, beside `unittest.mock`


class _WithoutCards(ast.NodeTransformer):
    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        return node.orelse if ast.unparse(node.test) == "x.is_cuda" else node


@cache
def _definitions(on_gpu: bool) -> dict[str, str]:
    """By name, and without their annotations."""
    found = {}
    for file in ("memory.py", "guards.py", "nnx_state.py", "side.py"):
        for node in ast.parse(text := Path(inside.__file__).with_name(file).read_text()).body:
            for each in ast.walk(node):
                if isinstance(each, ast.FunctionDef):
                    each.returns = None
                elif isinstance(each, ast.arg):
                    each.annotation = None
            match node:
                case ast.FunctionDef(name) if file != "side.py" or name == "incoming":
                    found[name] = ast.unparse(node if on_gpu else _WithoutCards().visit(node))
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if (
                    file != "side.py" and value
                ):
                    found[name] = f"{name} = {ast.get_source_segment(text, value)}"
    return found


def helpers_for(code: str, called: Sequence[str], on_gpu: bool = False) -> list[str]:
    """Those in `called`, and whatever they use."""
    definitions = _definitions(on_gpu)
    needed = [name for name in called if re.search(rf"\b{name}\b", code)]
    for name in needed:
        used = {node.id for node in ast.walk(ast.parse(definitions[name])) if isinstance(node, ast.Name)}
        needed += [other for other in definitions if other in used and other not in needed]
    texts = [text for name, text in definitions.items() if name in needed]
    return [
        "\n".join(text for text in texts if not text.startswith(("def ", "@"))),
        *(text for text in texts if text.startswith(("def ", "@"))),
    ]
