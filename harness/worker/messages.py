"""Cases and calls as a worker is sent them, and its replies as results."""

from collections.abc import Mapping
from typing import Any

from harness.backends.backend import Backend
from harness.backends.emit import Source
from harness.backends.mode import Mode
from harness.worker.serve import pack, unpack
from oracles.case import Call, Case, View
from oracles.verdict import CallResult, Failure, Tensor


def failure_of(error: Mapping[str, Any], backend: Backend | None) -> Failure:
    name, message = error["name"], error["message"]
    summary = " ".join((backend.error_summary(name, message) if backend else f"{name}: {message}").split())
    classes, frames = tuple(error["classes"]), tuple(error["frames"])
    innermost, is_fatal = error["innermost"], error.get("is_fatal", False)
    return Failure("exception", summary[:1500], error["origin"], error["trace"], classes, frames, innermost, is_fatal)


def call_request(case: Case, call: Call) -> dict[str, Any]:
    dtypes = {name: type_.dtype for name, type_ in case.program.inputs.items()}
    views = call.views()
    dtypes |= {view.buffer: dtypes[name] for name, view in views.items()}
    arrays = {
        name: given for name, given in (*call.inputs.items(), *call.buffers.items()) if not isinstance(given, View)
    }
    return {
        "arrays": {name: (dtypes[name], pack(array)) for name, array in arrays.items()},
        "views": {name: tuple(view) for name, view in views.items()},
    }


def case_request(source: Source, mode: Mode, may_decline: bool, ticket: str) -> dict[str, Any]:
    case, has_views = source.case, mode.backend.has_views
    sharing = shared.source if ticket and (shared := mode.shared_build(case.settings)) else ""
    return {
        "ticket": ticket,
        "may_decline": may_decline,
        "prelude": source.prelude,
        "program": source.program + sharing,
        "sharing": sharing,
        "cleanup": mode.cleanup,
        "with_addresses": has_views and mode.keeps_aliases,
        "inputs": list(case.program.inputs),
        "outputs": case.program.outputs,
        "written": source.written,
        "calls": [call_request(case, call if has_views else call.contiguous()) for call in case.calls],
    }


def call_result(reply: Mapping[str, Any], backend: Backend) -> CallResult:
    if "error" in reply:
        return CallResult(failure=failure_of(reply["error"], backend), notes=frozenset(reply.get("notes", ())))
    outputs, after = (
        {name: Tensor(dtype, unpack(packed)) for name, (dtype, packed) in reply[part].items()}
        for part in ("outputs", "after")
    )
    moved, notes = tuple(reply.get("moved", ())), frozenset(reply["notes"])
    return CallResult(outputs, after, reply.get("addresses", {}), moved, notes=notes)
