"""The worker's main program. It runs by path, wherever there is NumPy and a framework, and imports nothing of ours.

Requests and replies are pickled built-in types, with arrays as (dtype, shape, bytes), so NumPy versions may differ.
"""

from __future__ import annotations

import dis
import functools
import gc
import importlib
import importlib.util
import inspect
import linecache
import mmap
import os
import pickle
import platform
import re
import signal
import sys
import threading
import time
import traceback
import types
import warnings
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np

CASE_MODULE = "tensorparity_case"
INSIDE = "tensorparity_inside"  # the package beside this file
# No right result is this large. A corrupted shape can be, and then the shape alone is sent.
LARGEST_ARRAY = 2**24
MESSAGE_ENDS = 10_000  # characters
OBJECTS_A_COLLECTION = 50_000  # at Python's 700, a quarter of the time of torch.compile goes on collecting
# By ticket: the module of each case that has stopped to share a build with others, and its replies so far.
WAITING: dict[str, tuple[types.ModuleType, list[dict[str, Any]]]] = {}


def pack(array: Any) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes() if array.size <= LARGEST_ARRAY else b""


def unpack(packed: tuple[str, tuple[int, ...], bytes]) -> Any:
    dtype, shape, content = packed
    if not content:
        return np.broadcast_to(np.zeros((), dtype), shape)
    return np.frombuffer(content, dtype).reshape(shape).copy()


def with_arrays(message: Any, change: Callable[[Any], Any]) -> Any:
    """`message`, with each array in it packed or unpacked."""
    if isinstance(message, np.ndarray):
        return {"packed": change(message)}
    if isinstance(message, dict):
        if message.keys() == {"packed"} and isinstance(message["packed"], tuple):
            return change(message["packed"])
        return {key: with_arrays(part, change) for key, part in message.items()}
    return type(message)(with_arrays(part, change) for part in message) if type(message) in (list, tuple) else message


@functools.lru_cache(maxsize=16)
def compiled_prelude(text: str) -> types.CodeType:
    return compile(text, "<prelude>", "exec")


@functools.cache
def imported(module: str, name: str, folder: str) -> Any:
    if folder not in sys.path:
        sys.path.insert(0, folder)
    found = functools.reduce(getattr, name.split("."), importlib.import_module(module))
    if not callable(found):
        raise TypeError(f"{name} is a {type(found).__name__}, which cannot be called")
    return found


@functools.cache
def set_up(module: str, name: str, folder: str) -> Any:
    """Once in a process. The cache keeps what it returns, such as a registration that lasts as long as its handle."""
    return imported(module, name, folder)()


def load_own(request: dict[str, Any]) -> dict[str, Any]:
    for step, kind in ((set_up, "setups"), (imported, "functions")):
        for module, name, folder in request[kind]:
            try:
                step(module, name, folder)
            except (Exception, SystemExit) as error:
                return {"error": describe(error), "named": f"{module}:{name}"}
    return {}


def filename_of(request: dict[str, Any]) -> str:
    """Dynamo takes functions at one line of one file for the same, and would make their sizes symbolic."""
    return f"<{CASE_MODULE}{request['ticket']}>"


def load(request: dict[str, Any], waited: types.ModuleType | None) -> types.ModuleType:
    """Run the source as a module that compilers can find the text of. One that has waited gets its settings back."""
    module = sys.modules[CASE_MODULE] = waited or types.ModuleType(CASE_MODULE)
    namespace, text, filename = vars(module), request["program"], filename_of(request)
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    if not waited:
        namespace.update(np=np, notes=set())
    exec(compiled_prelude(request["prelude"]), namespace)
    exec(compile(request["sharing"] if waited else text, filename, "exec"), namespace)
    return module


def root_cause(error: BaseException) -> BaseException:
    """Compilers wrap what their passes raise."""
    for _ in range(10):
        inner = getattr(error, "inner_exception", None) or error.__cause__
        # JAX chains a pseudo-exception that only carries a stack, and a C++ compiler's exit status says nothing.
        if not isinstance(inner, BaseException) or re.search("StackTrace|CalledProcess", type(inner).__name__):
            break
        error = inner
    return error


def message_of(error: BaseException) -> str:
    """A C++ compiler's first complaint comes first, or all errors in generated code would read alike."""
    message = str(getattr(error, "message", None) or error)
    complaint = re.search(r"^\S+:\d+:\d+: error: (.*)", message, re.MULTILINE)
    if len(message) > 2 * MESSAGE_ENDS:  # its first words tell one error from another, and some causes come last
        message = f"{message[:MESSAGE_ENDS]}\n...\n{message[-MESSAGE_ENDS:]}"
    return f"{complaint[1]}\n{message}" if complaint and type(error).__name__ == "CppCompileError" else message


def frames_of(error: BaseException) -> list[tuple[str, str]]:
    """The frames below the case's own, each as its module and what it was doing."""
    frames: list[tuple[str, str]] = []
    link = error.__traceback__
    while link:
        code, module = link.tb_frame.f_code, link.tb_frame.f_globals.get("__name__")
        instruction, doing = dis.opname[code.co_code[link.tb_lasti]], "calls"
        if instruction == "RAISE_VARARGS" and not link.tb_next:
            doing = "declines" if isinstance(error, NotImplementedError) else "raises"
        elif instruction == "CALL_FUNCTION_EX" and code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            doing = "forwards"
        frames = (
            [] if str(module).partition(".")[0] in (CASE_MODULE, INSIDE, __name__) else [*frames, (str(module), doing)]
        )
        link = link.tb_next
    return frames


def describe(error: BaseException, with_frames: bool = False) -> dict[str, Any]:
    cause = root_cause(error)
    frames = traceback.extract_tb(cause.__traceback__)
    # Generated files have random names, and the case's own lines say nothing of the cause.
    names = [f"{frame.filename.rpartition(os.sep)[2]}:{frame.name}" for frame in frames]
    names = [name for name in names if not re.match(r"[a-z0-9]{32}", name)]
    origin = next((name for name in reversed(names) if not name.startswith(("<", "__autograph", "serve.py"))), "")
    return {
        "name": type(cause).__name__,
        "message": message_of(cause),
        "origin": origin,
        "innermost": origin if names[-1:] == [origin] else "",
        "trace": "".join(traceback.format_exception(type(error), error, error.__traceback__))[-6000:],
        "classes": [f"{kind.__module__}.{kind.__name__}" for each in (error, cause) for kind in type(each).__mro__],
        "frames": frames_of(error) + (frames_of(cause) if cause is not error else []) if with_frames else [],
    }


def call(namespace: dict[str, Any], request: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    to_tensor, to_numpy, dtype_of = namespace["to_tensor"], namespace["to_numpy"], namespace["dtype_of"]
    held = {name: to_tensor(unpack(packed), dtype) for name, (dtype, packed) in given["arrays"].items()}
    for name, (buffer, shape, strides, offset) in given["views"].items():
        held[name] = held[buffer].as_strided(shape, strides, offset)
    address_of = namespace["address_of"] if request["with_addresses"] else None
    before = {name: address_of(tensor) for name, tensor in held.items()} if address_of else {}
    results = namespace["run"](*(held[name] for name in request["inputs"]))
    count = len(request["outputs"])
    outputs = dict(zip(request["outputs"], results))  # noqa: B905  (Python 3.9 has no `strict`)
    held.update(zip(request["written"], results[count:]))  # noqa: B905
    reply: dict[str, Any] = {
        part: {name: (dtype_of(tensor), pack(to_numpy(tensor))) for name, tensor in tensors.items()}
        for part, tensors in (("outputs", outputs), ("after", held))
    }
    reply["notes"] = set(namespace["notes"])
    if address_of:
        reply["addresses"] = {name: address_of(t) for name, t in (*held.items(), *outputs.items()) if 0 not in t.shape}
        reply["moved"] = [name for name, address in before.items() if address_of(held[name]) != address]
    return reply


def has_lost_its_device(namespace: dict[str, Any]) -> bool:
    """Where a CPU would crash, a GPU raises, and every later transfer and kernel of the process fails too."""
    try:
        namespace["to_numpy"](namespace["to_tensor"](np.ones(1, "float32"), "float32"))
    except Exception:
        return True
    return False


def run_case(request: dict[str, Any]) -> list[dict[str, Any]]:
    """A reply for each call, up to the first that raises. One that the user's own function declines is not the last.

    A case with a ticket may raise BlockingIOError to wait. Asked again, it goes on with the same call.
    """
    ticket, namespace = request["ticket"], None
    if not ticket:
        WAITING.clear()
    waited, replies = WAITING.pop(ticket, (None, []))
    try:
        module = load(request, waited)
        namespace = vars(module)
        for given in request["calls"][len(replies) :]:
            try:
                replies.append(call(namespace, request, given))
            except NotImplementedError as error:
                if not request["may_decline"]:
                    raise
                replies.append({"error": describe(error, with_frames=True)})
    except Exception as error:
        if ticket and namespace is not None and isinstance(error, BlockingIOError):
            WAITING[ticket], replies = (module, replies), [{"waits": True}]
        else:
            replies.append({"error": describe(error, with_frames=request["may_decline"])})
    linecache.cache.pop(filename_of(request), None)
    if namespace is not None:
        replies[-1]["notes"], namespace["cases_wait"] = set(namespace["notes"]), bool(WAITING)
        if "error" in replies[-1] and has_lost_its_device(namespace):
            replies[-1]["spoiled"] = replies[-1]["error"]["is_fatal"] = True
        try:
            exec(request["cleanup"], namespace)
        except Exception:
            replies[-1]["spoiled"] = True
    return replies


@functools.cache
def inside() -> Any:
    folder = os.path.join(os.path.dirname(__file__), "inside")  # noqa: PTH118, PTH120
    spec = importlib.util.spec_from_file_location(INSIDE, f"{folder}/__init__.py", submodule_search_locations=[folder])
    assert spec
    sys.modules[INSIDE] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"{INSIDE}.requests")


def users_trace(error: BaseException) -> str:
    """Without our frames and the importer's."""
    report = traceback.TracebackException.from_exception(error)
    ours = (os.path.dirname(__file__), "<frozen importlib", importlib.__file__)  # noqa: PTH120
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    return "".join(report.format())[-6000:]


def answer_inside(request: dict[str, Any]) -> dict[str, Any]:
    requests = inside()
    try:
        answer = getattr(requests, request["inside"])(**with_arrays(request["arguments"], unpack))
        return dict(with_arrays(answer, pack))
    except requests.RaisedError as raised:
        error = describe(raised.__cause__, with_frames=True) | {"trace": users_trace(raised.__cause__)}
        error["is_fatal"] = raised.namespace is not None and has_lost_its_device(raised.namespace)
        return {"error": error, "spoiled": error["is_fatal"], "stage": raised.stage, "facts": raised.facts}
    except requests.UnsupportedError as error:
        return {"unsupported": str(error)}
    except Exception:
        return {"internal": traceback.format_exc()}


def import_framework(request: dict[str, Any]) -> dict[str, Any]:
    try:
        exec(f"import {request['module']}\n{request['preload']}", {})
    except Exception as error:
        return {"error": describe(error), "imports": False}
    # What the import made lives for good; the collector need not walk it after every compilation.
    gc.freeze()
    gc.set_threshold(OBJECTS_A_COLLECTION)
    return {}


def report_facts(request: dict[str, Any]) -> dict[str, Any]:
    """After the fork, since looking for a device starts its driver."""
    namespace: dict[str, Any] = {}
    try:
        exec(request["facts"], namespace)
    except Exception as error:
        return {"error": describe(error), "imports": True}
    versions = {"python": platform.python_version(), "numpy": np.__version__}
    return {"version": namespace["version"], "device": namespace["device"], **versions}


ANSWERS: dict[str, Callable[[dict[str, Any]], Any]] = {
    "module": import_framework,
    "facts": report_facts,
    "setups": load_own,
    "inside": answer_inside,
    "calls": run_case,
}


def die_with_parent() -> None:
    """A worker stuck in a kernel would never notice its closed pipe."""
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(1)
    os.killpg(0, signal.SIGKILL)


def serve_from_forks(replies: BinaryIO, owes_reply: mmap.mmap) -> None:
    """Returns in a child. The parent replaces each child that dies, and answers for one that owed a reply."""
    while child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if owes_reply[0]:
            owes_reply[0] = False
            pickle.dump((status, 0.0), replies, protocol=4)
            replies.flush()


def cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def main() -> None:
    sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]  # noqa: PTH120  (it hides modules)
    # Frameworks print. The replies keep the real stdout to themselves.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    threading.Thread(target=die_with_parent, daemon=True).start()
    requests = os.fdopen(0, "rb")
    owes_reply = mmap.mmap(-1, 1)  # a flag that forks share
    while requests.peek(1):
        owes_reply[0] = True
        try:
            request = pickle.load(requests)
        except (EOFError, pickle.UnpicklingError):  # the job ended while it was writing
            break
        if "leave" in request:
            os._exit(0)  # the parent answers
        os.environ.update(request.get("environment", {}))
        started = cpu_seconds()
        answer = next(ANSWERS[key] for key in ANSWERS if key in request)(request)
        pickle.dump((answer, cpu_seconds() - started), replies, protocol=4)
        owes_reply[0] = False
        replies.flush()
        if request.get("preload") and "error" not in answer:
            serve_from_forks(replies, owes_reply)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()
