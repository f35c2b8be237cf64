"""The variables with which a worker or a reproducer is started."""

import os
from pathlib import Path

from harness.backends import backends
from harness.backends.site import Target
from harness.worker.cache import compiler_cache


def process_environment(target: Target, scratch: Path, gpu: str | None) -> dict[str, str]:
    """What the user has not set themselves, of the variables that keep a process quiet and lean."""
    defaults = backends()[target.framework].worker_environment(str(compiler_cache()), str(scratch))
    card = {"CUDA_VISIBLE_DEVICES": gpu} if gpu and target.device == "gpu" else {}
    return {name: value for name, value in defaults.items() if name not in os.environ} | card
