"""What a back end provides. It only writes source text, and never imports its framework."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from packaging.version import Version

from harness.backends.notation import Notation
from harness.backends.site import Code, Operand, Site, Spellings, Target
from oracles.case import Case, Settings
from oracles.tensor_type import TensorType
from oracles.verdict import Failure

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

    def is_stated_by(self, failure: Failure) -> bool:
        if self.unless and re.search(self.unless, f"{failure.summary}\n{failure.trace}"):
            return False
        return not set(self.raised_as).isdisjoint(failure.classes) and bool(re.search(self.saying, failure.summary))


class UnsupportedError(Exception):
    def __init__(self, limit: Limit, operation: str = "") -> None:
        super().__init__(limit.reason)
        self.limit, self.operation = limit, operation


class Frame(NamedTuple):
    """The source around a program's function."""

    # Defines to_tensor(array, dtype), to_numpy(tensor) and dtype_of(tensor); with views, address_of(tensor) too.
    prelude: str
    launch: str  # binds `run` to the function `program`, compiled as the mode asks
    proof: str = ""  # the function's first statement, which fails unless it is being compiled


class Switch(NamedTuple):
    """A way to turn off one part of a compiler. The switches that cure a bug say where it is."""

    workaround: str  # what a user would write
    source: str  # follows the frame's launch, and may bind `run` again
    own_process: bool = False  # it works only in a process that has compiled nothing, and cannot be undone
    environment: Mapping[str, str] = {}  # variables that such a process must have before the framework starts


class Pace(NamedTuple):
    """How a campaign spends time on one mode."""

    share: float = 1.0  # of the time, against other targets
    head_start: float = 0.0  # seconds before the shares apply; a cheap mode meets its first bugs in a few
    keep: float = 1.0  # the share of the drawn programs that it runs, the most novel first
    pack: int = 1  # programs compiled together
    quick: float = 0.0  # the share of the packs that get `quick_settings` and, if it specialises, one compilation
    specialises: bool = False  # it compiles again for each value of a mask or a scalar index, so those seldom change
    spellings: int = 1  # runs of each program, spelled differently
    data_sets: int = 0  # for each program, where running one costs more than is usual
    reduce_seconds: float = 45.0  # the most for one reduction, which usually takes a tenth of it
    slow_code: tuple[str, ...] = ()  # fragments of source; only a few of the programs that have one are run
    operations: int = 20  # the most in a program; a long one costs more to compile and to reduce than it adds
    # A mode beside the stack names the last one that it builds on. It is for the CPU, and may be absent from a build.
    beside: str = ""
    releases: str = ""  # that have such a mode
    uneven: int = 100  # percent of its chances to split an axis unevenly that a sharded mode takes
    leaves_out: tuple[str, ...] = ()  # kinds of program that it could only refuse, and that are not drawn for it
    favours: Mapping[str, float] = {}  # the odds that `weighting` starts from, by ingredient; the others have 1


class Backend:
    name: str
    title: str
    module: str  # what to import
    extra: str  # of this distribution
    paces: Mapping[str, Pace]  # by mode; each stacks more machinery on the one before, unless it stands `beside`
    spellings: Spellings
    limits: Sequence[Limit] = ()
    notation: type[Notation] = Notation  # of its reproducers
    reserved: frozenset[str] = frozenset()  # names that its source uses
    # If not empty, a CPU worker runs this and then serves from a fork, so that a crash costs no second import.
    # Forking is safe only before anything has been computed.
    preload: str = ""
    read_late: tuple[str, ...] = ()  # variables of `environment` that nothing in `preload` reads
    has_views: bool = False  # otherwise writes in place are lowered to functional ones
    has_methods: bool = False  # `x.f(y)` is the function `f(x, y)`
    # Every derivative that a user defines passes through this file. Empty: without one, differentiating raises.
    custom_derivative_file: str = ""
    kernel_modes: tuple[str, ...] = ("eager",)  # in which a user's own function runs, unless targets are named
    poison: str = ""  # source after which uninitialised tensors hold what no program expects
    # Fragments of emitted source, with the releases that have each. Any other counts them as unsupported.
    releases_with: Mapping[str, str] = {}
    # Modes that share a compiler with another framework count as one witness.
    witnesses: Mapping[str, str] = {}

    @property
    def modes(self) -> tuple[str, ...]:
        return tuple(self.paces)

    def frame(self, target: Target, settings: Settings, signature: Sequence[Sequence[TensorType]]) -> Frame:
        """`signature` has the input types of each call."""
        raise NotImplementedError

    def training_step(self, forward: str, parameters: Sequence[str], losses: Sequence[str]) -> Sequence[str]:
        """Statements that bind `results` to the call `forward`, and `gradients` to those of the summed `losses`."""
        raise NotImplementedError

    def splits_training(self, target: Target) -> bool:
        """Whether only the forward pass is launched, and differentiated from outside. Otherwise the whole step is."""
        return target.compiled

    def before_training(self, others: Sequence[Operand]) -> list[str]:
        """The program's last statements, for its results that are no losses."""
        return []

    def lacks(self, target: Target, code: str | Code) -> bool:
        """Whether a spelling calls something that this mode does not have."""
        return False

    def environment(self, target: Target, settings: Settings) -> dict[str, str]:
        """Variables that must be set before the import, and that can change a result."""
        return {}

    def worker_environment(self, cache: str, scratch: str) -> dict[str, str]:
        """Variables that only keep a long-lived worker quiet and lean, its compiled files in `cache`, and its temporary
        ones in `scratch`."""
        return {}

    def facts(self, target: Target) -> str:
        """Source that binds `version` and `device`, or raises if the device is missing."""
        return f"import {self.module}\nversion, device = {self.module}.__version__, ''"

    def error_name(self, name: str) -> str:
        """An exception's class, by a name that is the same in every release."""
        return name

    def gist(self, message: str) -> str:
        """An exception's message, without what the framework wraps around every one."""
        return message

    def switches(self, target: Target, settings: Settings) -> Mapping[str, Switch]:
        """By the name of what each turns off. Findings and known issues store the names, so they never change."""
        return {}

    def shortcut(self, target: Target) -> Switch | None:
        """Turns off the compiler's slowest part. A case that still fails is reduced that way, then checked without."""
        return None

    def screen(self, target: Target) -> Switch | None:
        """A part of the compiler that is far cheaper than the whole. What it gets wrong is only a lead."""
        return None

    def watch(self, target: Target) -> str:
        """Source that follows the launch, and fills the set `signals` with what the compiler does, as pairs: some
        text whose last variable is of the part of the program that it was done to, and a few words."""
        return ""

    def cleanup(self, target: Target) -> str:
        """Source that a worker runs after each case, to forget it. If it raises, the worker is replaced."""
        return ""

    def explored_settings(self, target: Target, settings: Settings) -> Settings:
        """The settings that a campaign uses when a batch asks for `settings`."""
        return Settings()

    def quick_settings(self, target: Target, case: Case, release: Version) -> Settings:
        """The case's settings, with those under which a pack compiles faster."""
        return case.settings

    def pack_sort(self, target: Target, case: Case) -> Hashable | None:
        """Only cases of one sort share a pack. None: the compiler refuses such cases so often that each runs alone."""
        return ()
