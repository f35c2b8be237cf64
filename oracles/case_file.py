"""The stored form of a case."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from oracles import caps
from oracles.case import Call, Case, Settings, View
from oracles.dtypes import Array
from oracles.errors import InvalidCaseError, require
from oracles.literals import nested_lists, parse_array
from oracles.ops.base import Frozen, Name, Op, Size
from oracles.ops.glue import Constant
from oracles.ops.transform import Transform
from oracles.program import Program
from oracles.reference import expectations
from oracles.stored_file import parse_versioned, read_json, write_text
from oracles.tensor_type import TensorType

CASE_FORMAT = 1


class _StoredView(Frozen):
    buffer: Name
    strides: tuple[Size, ...]
    offset: Size = 0


class _StoredCall(Frozen):
    inputs: dict[Name, Any] = {}
    views: dict[Name, _StoredView] = {}
    buffers: dict[Name, list[Any]] = {}
    shapes: dict[Name, tuple[Size, ...]] = {}  # where they differ from the declared ones


class _StoredCase(Frozen):
    format: int
    note: str = ""
    program: Program
    settings: Settings = Settings()
    calls: Annotated[tuple[_StoredCall, ...], Field(max_length=caps.MAX_CALLS)]


def _read_call(stored: _StoredCall, declared: dict[str, TensorType]) -> Call:
    for name in (*stored.inputs, *stored.views, *stored.shapes):
        require(name in declared, f"{name}: not an input of the program")
    inputs: dict[str, Array | View] = {}
    buffers: dict[str, Array] = {}
    dtypes: dict[str, str] = {}
    for name, type_ in declared.items():
        shape = stored.shapes.get(name, type_.shape)
        try:
            require((name in stored.inputs) != (name in stored.views), "needs either values or a view")
            require(len(shape) == type_.rank, f"must have rank {type_.rank}")
            extent = TensorType(type_.dtype, tuple(size or 1 for size in shape)).size
            require(extent <= caps.MAX_ELEMENTS, f"more than {caps.MAX_ELEMENTS} elements")
            if name in stored.inputs:
                inputs[name] = parse_array(stored.inputs[name], type_.dtype, shape)
                continue
            view = stored.views[name]
            require(view.buffer in stored.buffers, f"there is no buffer {view.buffer}")
            require(dtypes.setdefault(view.buffer, type_.dtype) == type_.dtype, "views of a buffer differ in dtype")
            require(len(stored.buffers[view.buffer]) <= caps.MAX_ELEMENTS, "its buffer is too long")
            if view.buffer not in buffers:
                buffers[view.buffer] = parse_array(stored.buffers[view.buffer], type_.dtype).ravel()
            inputs[name] = View(view.buffer, shape, view.strides, view.offset)
        except InvalidCaseError as error:
            raise InvalidCaseError(f"{name}: {error}") from None
    for name in stored.buffers:
        require(name in buffers, f"{name}: no input views this buffer")
    return Call(inputs, buffers)


def parse_case(content: object, path: Path) -> Case:
    """A valid case from decoded JSON. Errors name `path` and the field."""
    if isinstance(content, dict) and "function_calls" in content:
        raise InvalidCaseError(
            f"{path}: is a case of check, and holds no program. Keep it apart from the programs, "
            "and run it with `tensorparity replay PATH --function FUNCTION --inputs MAKER`"
        )
    stored = parse_versioned(_StoredCase, content, path, CASE_FORMAT)
    place = "program: "
    try:
        _ = Case(stored.program, ()).typing
        calls = []
        for number, call in enumerate(stored.calls):
            place = f"calls[{number}]: "
            calls.append(_read_call(call, stored.program.inputs))
        place = ""
        case = Case(stored.program, tuple(calls), stored.settings, stored.note)
        case.check_calls()
        expectations(case)
    except InvalidCaseError as error:
        raise InvalidCaseError(f"{path}: {place}{error}") from None
    return case


def load_case(path: Path) -> Case:
    return parse_case(read_json(path), path)


def _steps_content(steps: Sequence[Op]) -> list[dict[str, Any]]:
    content = []
    for step in steps:
        fields = {"op": step.op} | step.model_dump(mode="json", exclude_defaults=True, exclude={"body"})
        if isinstance(step, Constant):  # JSON has no NaN or infinity
            fields["values"] = [str(v) if isinstance(v, float) and not math.isfinite(v) else v for v in step.values]
        if isinstance(step, Transform):
            body = step.body
            fields["body"] = {"params": list(body.params), "steps": _steps_content(body.steps), "result": body.result}
        content.append(fields)
    return content


def _call_content(call: Call, declared: dict[str, TensorType]) -> dict[str, Any]:
    content = {
        "inputs": {name: nested_lists(given) for name, given in call.inputs.items() if not isinstance(given, View)},
        "views": {
            name: {"buffer": view.buffer, "strides": list(view.strides), "offset": view.offset}
            for name, view in call.views().items()
        },
        "buffers": {name: nested_lists(buffer) for name, buffer in call.buffers.items()},
        "shapes": {name: list(got.shape) for name, got in call.inputs.items() if got.shape != declared[name].shape},
    }
    return {key: part for key, part in content.items() if part}


def case_content(case: Case) -> dict[str, Any]:
    program = case.program
    content = {
        "format": CASE_FORMAT,
        "note": case.note,
        "program": {
            "inputs": {name: str(type_) for name, type_ in program.inputs.items()},
            "steps": _steps_content(program.steps),
            "outputs": list(program.outputs),
        },
        "settings": case.settings.model_dump(exclude_defaults=True),
        "calls": [_call_content(call, program.inputs) for call in case.calls],
    }
    return {key: part for key, part in content.items() if part}


def _laid_out(content: Any, indent: str = "") -> str:
    """JSON with one line for each step and array, where `json.dumps` would give one for each number."""
    line = json.dumps(content, ensure_ascii=False)
    inner = indent + "  "
    if isinstance(content, dict) and len(line) > 110 and ("op" not in content or "body" in content):
        members = (f"{inner}{json.dumps(key)}: {_laid_out(part, inner)}" for key, part in content.items())
        return "{\n" + ",\n".join(members) + f"\n{indent}}}"
    if isinstance(content, list) and content and isinstance(content[0], dict):
        return "[\n" + ",\n".join(inner + _laid_out(part, inner) for part in content) + f"\n{indent}]"
    return line


def case_text(case: Case) -> str:
    # Half an emoji in a note cannot be encoded, but JSON has an escape for it.
    return _laid_out(case_content(case)).encode(errors="backslashreplace").decode() + "\n"


def save_case(case: Case, path: Path) -> None:
    write_text(path, case_text(case))
