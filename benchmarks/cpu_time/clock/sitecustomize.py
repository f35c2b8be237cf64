"""On a campaign's PYTHONPATH, it makes `time.monotonic` read the benchmark's clock. Frameworks keep the real one."""

import mmap
import os
import queue  # noqa: F401  (these four take the real clock as they are imported, for their timeouts)
import selectors  # noqa: F401
import struct
import subprocess  # noqa: F401
import sys
import threading  # noqa: F401
import time

if not any(argument.endswith(("serve.py", "repro.py")) for argument in sys.orig_argv):
    _clock = mmap.mmap(os.open(os.environ["TENSORPARITY_BENCHMARK_CLOCK"], os.O_RDWR), 8)
    time.monotonic = lambda: struct.unpack("d", _clock)[0]
