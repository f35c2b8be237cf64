"""What a back end provides. It only writes source text, and never imports its framework."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from harness.backends.notation import CallNotation, Notation
from harness.backends.site import Operand, Site, Spellings, Target
from oracles.case import Settings
from oracles.dtypes import DTYPES, DType
from oracles.verdict import Failure

if TYPE_CHECKING:
    from harness.backends.mode import Mode

# Starts the message of every check that emitted source makes on how it was run. Such a failure is no finding.
SELF_CHECK = "tensorparity self-check:"
# Starts the message of a switch that has found that it changed nothing.
NO_EFFECT = "tensorparity switch had no effect:"
# For the processes of a CPU target. CUDA and HIP both take an invalid number for the end of the list.
NO_CARDS = {"CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1"}


@dataclass(frozen=True)
class Limit:
    """Something that a framework does not support, or defines differently. Programs that meet it are counted."""

    name: str
    reason: str
    source: str
    applies: Callable[[Site], object] = lambda site: False  # asked of each step before it is emitted
    # With these, a program that it applies to still runs, and is unsupported only if the framework says so:
    raised_as: tuple[str, ...] = ()  # with an exception of one of these classes,
    saying: str = ""  # and a message that has this pattern, which quotes the refusal's own sentence,
    unless: str = ""  # and with this one nowhere in the traceback
    devices: tuple[str, ...] = ("cpu", "gpu")
    # Its error alone shows that it applies. Only then does it hold for a user's function, whose steps are not known.
    evident: bool = False

    def is_stated_by(self, failure: Failure) -> bool:
        if self.unless and re.search(self.unless, f"{failure.summary}\n{failure.trace}"):
            return False
        return not set(self.raised_as).isdisjoint(failure.classes) and bool(re.search(self.saying, failure.summary))


class UnsupportedError(Exception):
    def __init__(self, limit: Limit, operation: str = "") -> None:
        super().__init__(limit.reason)
        self.limit, self.operation = limit, operation


class Switch(NamedTuple):
    """A way to turn off one part of a compiler. The switches that cure a bug say where it is."""

    workaround: str  # what a user would write
    source: str  # runs once `run` is the wrapped `program`, and may bind `run` again
    own_process: bool = False  # it works only in a process that has compiled nothing, and cannot be undone
    environment: Mapping[str, str] = {}  # variables that such a process must have before the framework starts


class Backend:
    """A framework. What differs between its ways of running a program is in its modes."""

    name: str
    title: str
    module: str  # what to import
    extra: str = ""  # of this distribution, that installs it
    # A night, which installs what it tests, has it only once it is named; and `--replace take` means another's `take`.
    optional: bool = False
    modes: Mapping[str, type["Mode"]]  # by name; each comes after the one that it builds on
    devices: tuple[str, ...] = ("cpu",)
    dtypes: tuple[DType, ...] = DTYPES
    spellings: Spellings
    limits: Sequence[Limit] = ()  # of every mode
    settings: Mapping[str, str] = {}  # that it reads from a case in every mode, each with its meaning
    notation: type[Notation] = Notation  # of its reproducers
    call_notation: CallNotation = CallNotation()  # of those of `check`
    imports: Mapping[str, str] = {}  # the modules whose functions its spellings call, by the names that they use
    reserved: frozenset[str] = frozenset()  # other names that its source uses
    # If not empty, a worker runs this and then serves from a fork, so that a crash costs no second import.
    # Forking is safe only before anything has been computed, and before the driver of a card has been started.
    preload: str = ""
    forks_on: tuple[str, ...] = ("cpu",)  # the devices for which `preload` is known to be safe
    # A wrong result may have come with a stray write, of which a later case would die. Where a new fork is as quick as
    # an old one, the worker is therefore replaced.
    forks_anew_when_wrong: bool = False
    full_precision: str = ""  # statements without which a GPU's matmul rounds more than its dtype does
    read_late: tuple[str, ...] = ()  # variables of `environment` that nothing in `preload` reads
    has_views: bool = False  # otherwise writes in place are lowered to functional ones
    has_methods: bool = False  # `x.f(y)` is the function `f(x, y)`
    # Fragments of emitted source, with the releases that have each. Any other counts them as unsupported.
    releases_with: Mapping[str, str] = {}

    def __init__(self) -> None:
        self.package = self.module.partition(".")[0]
        self.imports = self.imports or {self.package: self.package}

    def mode(self, target: Target) -> "Mode":
        return self.modes[target.mode](self, target)

    def prelude(self, device: str, settings: Settings) -> str:
        """Defines to_tensor(array, dtype), to_numpy(tensor) and dtype_of(tensor); with views, address_of(tensor)."""
        return ""

    def training_step(self, forward: str, parameters: Sequence[str], losses: Sequence[str]) -> Sequence[str]:
        """Statements that bind `results` to the call `forward`, and `gradients` to those of the summed `losses`."""
        raise NotImplementedError

    def before_training(self, others: Sequence[Operand]) -> list[str]:
        """The program's last statements, for its results that are no losses."""
        return []

    def environment(self, device: str, settings: Settings) -> dict[str, str]:
        """Variables that must be set before the import, and that can change a result."""
        return {}

    def worker_environment(self, cache: str, scratch: str) -> dict[str, str]:
        """Variables that only keep a long-lived worker quiet and lean, its compiled files in `cache`, and its temporary
        ones in `scratch`."""
        return {}

    def reproducer_environment(self, empty: str) -> dict[str, str]:
        """Variables that keep a reproducer from a workers' cache that can change a result. `empty` is a new path."""
        return {}

    def facts(self, device: str) -> str:
        """Source that binds `version` and `device`, or raises if the device is missing."""
        return f"import {self.module}\nversion, device = {self.module}.__version__, ''"

    def error_summary(self, name: str, message: str) -> str:
        """An exception, named as in every release, and without what the framework wraps around every message."""
        return f"{name}: {message}"

    def varied_settings(self, device: str, drawn: Settings) -> Settings:
        """Those of a batch's drawn settings that matter to it in every mode."""
        return Settings()
