"""The command line."""

import sys
import traceback

import typer

from harness.bisect.index import UvError
from harness.campaign.signals import on_stop_signals
from harness.commands import bisect, check, compare, fuzz, nightly, records, reduce, replay, show, targets
from harness.commands.parsing import OnceOnlyCommand, expanding_home
from harness.jobs.dispatch import JobsLostError
from harness.worker.pool import UnavailableError
from oracles.errors import InputError
from reports.escaping import printable

app = typer.Typer(
    help="Fuzz PyTorch, TensorFlow, JAX and MLX against a NumPy reference, and check your own kernels and models.",
    epilog="Exit status: 0 nothing new, 1 a finding or mismatch, 2 bad usage or input, 3 the run cannot be trusted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _command in (
    targets.targets,
    fuzz.fuzz,
    check.check,
    compare.compare,
    nightly.nightly,
    replay.replay,
    show.show,
    reduce.reduce,
    bisect.bisect,
    records.report,
    records.merge,
):
    app.command(cls=OnceOnlyCommand)(expanding_home(_command))

known = typer.Typer(help="Manage known issues.", no_args_is_help=True, rich_markup_mode=None)
known.command("add", cls=OnceOnlyCommand)(expanding_home(records.known_add))
app.add_typer(known, name="known")


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        # As an exception, so that workers are stopped and temporary folders removed on the way out.
        with on_stop_signals(lambda number: sys.exit(128 + number)):
            app(prog_name="tensorparity")
    except (InputError, OSError, UnavailableError, JobsLostError, UvError) as error:
        print(f"tensorparity: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 3)
    except Exception:
        # Python's own status for a traceback is 1, which here would mean a finding.
        traceback.print_exc()
        print("tensorparity: internal error", file=sys.stderr)
        sys.exit(3)
