"""Start the real command, as a user would."""

import contextlib
import os
import signal
import subprocess
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from harness.backends.site import Target
from reports.folder import load_run

COMMAND = Path(sysconfig.get_path("scripts")) / "tensorparity"


def target_options(targets: Sequence[Target | str]) -> list[str]:
    return [f"--target={target}" for target in targets]


def status_of(out: Path) -> int:
    """The exit status of a run by what it had found, also if it was then interrupted."""
    return load_run(out).model_copy(update={"signal": 0}).exit_status()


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
    # The signal may also come as the process is ending by itself.
    if process.returncode not in (0, 1, 3, 128 + signal.SIGINT, -signal.SIGINT) or not (out / "run.json").exists():
        raise RuntimeError(f"the campaign exited with status {process.returncode}:\n{log.read_text()[-2000:]}")
