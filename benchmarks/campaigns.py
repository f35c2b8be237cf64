"""Start the real command, as a user would."""

import contextlib
import os
import signal
import subprocess
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from harness.backends.site import Target

COMMAND = Path(sysconfig.get_path("scripts")) / "tensorparity"


def target_options(targets: Sequence[Target | str]) -> list[str]:
    return [f"--target={target}" for target in targets]


@contextlib.contextmanager
def fuzzing(
    out: Path, options: Sequence[str], variables: Mapping[str, str] | None = None, verb: str = "fuzz"
) -> Iterator[subprocess.Popen[bytes]]:
    """A campaign that writes to `out`. Leaving the block interrupts it, which still gives a complete run."""
    out.parent.mkdir(parents=True, exist_ok=True)
    log, command = out.with_name(f"{out.name}.log"), [str(COMMAND), verb, f"--out={out}", *options]
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env={**os.environ, **(variables or {})}) as process,
    ):
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
    if process.returncode not in (0, 1, 3) or not (out / "run.json").exists():
        raise RuntimeError(f"the campaign exited with status {process.returncode}:\n{log.read_text()[-2000:]}")
