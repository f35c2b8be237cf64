"""What a dead process left behind: its signal, its last words and its Python stack."""

import re
import signal
from itertools import takewhile

from oracles.verdict import Failure

HANG = Failure("hang", "no answer within the time limit")
RUNAWAY = Failure("crash", "stopped for using too much memory")

_LOG_TAIL = 4000
_FRAMES = 2
_FRAME = re.compile(r'File "(?:[^"]*/)?([^"/]*)", line \S+ in (\S+)')
# The program's own lines, and code that was generated from it. What lies outside them is only its context.
_PROGRAM = re.compile(r"<|serve\.py|repro\.py|__autograph|[a-z0-9]{32}")
# A failed check of absl or glog, an uncaught C++ exception, a C assertion.
_LAST_WORDS = re.compile(r"(?:\bF\d* [^\]\n]*\]|what\(\):|Assertion `) *(.*)")


def _stack(log: str) -> str:
    """The framework's innermost frames, from what faulthandler wrote for the thread that died."""
    dump = log.rpartition("Fatal Python error")[2]
    _, own_thread, frames = dump.partition("Current thread")
    # A native thread has no stack of its own. The main one, which waits for it, is listed last.
    thread = frames.partition("\n\n")[0] if own_thread else dump.rpartition("Thread 0x")[2]
    inside = takewhile(lambda frame: not _PROGRAM.match(frame[0]), _FRAME.findall(thread))
    names = [f"{file}:{function}" for file, function in inside]
    return " < ".join(list(dict.fromkeys(names))[:_FRAMES])


def crash_of(status: int, log: str) -> Failure:
    log = log.partition("\nExtension modules:")[0]
    ending = f"killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
    words = _LAST_WORDS.search(log)
    summary = f"{ending}: {words[1][:300].strip()}" if words else ending
    return Failure("crash", summary, _stack(log), log[:_LOG_TAIL])
