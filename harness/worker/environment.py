"""The variables with which a worker or a reproducer is started."""

import os
from pathlib import Path

from harness.backends import backends
from harness.backends.backend import NO_CARDS
from harness.backends.site import Target
from harness.worker.cache import compiler_cache


def process_environment(target: Target, scratch: Path, gpu: str | None) -> dict[str, str]:
    """The cards that it sees; and, unless the user has set them, the variables that keep it quiet and lean."""
    defaults = backends()[target.framework].worker_environment(str(compiler_cache()), str(scratch))
    # A CPU process that saw a card would take memory on it, and start threads for it that no fork survives.
    cards = NO_CARDS if target.device == "cpu" else {"CUDA_VISIBLE_DEVICES": gpu} if gpu else {}
    return {name: value for name, value in defaults.items() if name not in os.environ} | cards
