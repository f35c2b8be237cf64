"""A local job may die at any moment."""

import contextlib
from concurrent.futures.process import BrokenProcessPool

from harness.jobs.local import LocalJobs
from harness.worker.pool import WorkerOptions

DIES_WHILE_ANSWERING = """
import os, struct
from multiprocessing.connection import Connection

def send_half(connection, content):
    os.write(connection.fileno(), struct.pack("!i", len(content)) + content[: len(content) // 2])
    os._exit(1)

Connection._send_bytes = send_half
"""


def test_half_a_result_is_not_waited_for():
    with contextlib.closing(LocalJobs(1, WorkerOptions())) as jobs:
        (job,) = jobs.current()
        assert job.executor.submit(abs, -1).result(timeout=60) == 1
        assert isinstance(job.executor.submit(exec, DIES_WHILE_ANSWERING, {}).exception(timeout=60), BrokenProcessPool)
