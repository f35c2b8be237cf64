"""A mode: one way to run a callable in a framework. Each is a subclass in a file of its own, under `modes/`."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from packaging.version import Version

from harness.backends.backend import Backend, Limit, Switch
from harness.backends.site import Option, Site, Speller, Spellings, Target
from oracles.case import Call, Case, Settings
from oracles.function_case import CompilerOption
from oracles.tensor_type import TensorType

InputTypes = Sequence[Sequence[TensorType]]  # of each call
# A flag of the settings: a compiler gets the defaults with which it takes any Python, as a user's callable needs.
ANY_PYTHON = "any_python"
ANY_PYTHON_SETTING = {ANY_PYTHON: "torch.compile may break the graph and tf.function uses AutoGraph, as by default"}


class Effort(NamedTuple):
    """How a campaign spends time on one mode."""

    share: float = 1.0  # of the time, against other targets
    head_start: float = 0.0  # seconds before the shares apply; a cheap mode meets its first bugs in a few
    keep: float = 1.0  # the share of the drawn programs that it runs, the most novel first
    pack: int = 1  # programs compiled together
    quick: float = 0.0  # the share of the packs that get `quick_settings` and, if it specialises, one compilation
    quick_from: int = 0  # the first batch that may get them, where their first use is dear
    specialises: bool = False  # it compiles again for each value of a mask or a scalar index, so those seldom change
    spellings: int = 1  # runs of each program, spelled differently
    data_sets: int = 0  # for each program, where running one costs more than is usual
    reduce_seconds: float = 45.0  # the most for one reduction, which usually takes a tenth of it
    slow_code: tuple[str, ...] = ()  # fragments of source; only a few of the programs that have one are run
    operations: int = 20  # the most in a program; a long one costs more to compile and to reduce than it adds
    uneven: int = 100  # percent of its chances to split an axis unevenly that a sharded mode takes
    leaves_out: tuple[str, ...] = ()  # kinds of program that it could only refuse, and that are not drawn for it
    favours: tuple[str, ...] = ()  # recipes for what it has passes of its own for; some batches are mostly of one


class Parts(NamedTuple):
    """Single patterns, passes or lowerings. They are too many to be switches, and their names vary with the release."""

    compiled: str  # the note of every run in which the compiler did its work
    # From a run's notes and the switches that cure it: the parts worth trying, in groups, the likeliest first.
    # Which groups there are depends on the switches alone.
    suspects: Callable[[Collection[str], Collection[str]], list[list[str]]]
    # Turns these off, and adds to `notes` the name of each part that is still used.
    without: Callable[[Sequence[str]], Switch]


class Mode:
    """This one calls the function as it is. Like a back end, a mode only writes source."""

    builds_on: str = ""  # the mode whose machinery it adds to; a failing case is tried there first
    compiled: bool = False
    compiler: str = ""  # if other frameworks have it too; two targets with one compiler are one opinion
    sharded: bool = False  # programs get a mesh of devices, and `shard` steps
    keeps_aliases: bool = True  # where the framework has views, inputs and results that share memory still do
    checks_indices: bool = False  # on the CPU, an index out of range raises
    sums_widely: bool = False  # on the CPU, it has scattered sums in half precision that accumulate in single
    breaks_graphs: bool = False  # by default it runs eagerly what it cannot trace, so it has no cause to refuse
    options: tuple[CompilerOption, ...] = ()  # settings of `wrap` that `check` tries too, one at a time
    sizes_from_data: bool = False  # though compiled, it traces masks and indices of rank 0 as eager code has them
    differentiable: bool = False  # gradients can be taken of the wrapped callable; otherwise, they are taken inside it

    devices: tuple[str, ...] = ("cpu", "gpu")
    default: bool = True  # otherwise it runs only when it is asked for, and is in no cross-check
    quick_for_kernels: bool = False  # `--replace` runs it unasked, as it does a mode that builds on none
    optional: bool = False  # a sound build may lack it
    uses_private_names: bool = False  # so where it cannot compute x + x, it is missing, and not broken
    releases: str = ""  # of the framework, that have it
    releases_with: Mapping[str, str] = {}  # as a back end's, for fragments of its own source
    needs: Mapping[str, str] = {}  # further modules, each with what to say if it is not installed
    effort: Effort = Effort()

    limits: Sequence[Limit] = ()  # beside the framework's
    spellings: Spellings = Spellings()  # these take the place of the framework's, which are `site.usual_options()`
    settings: Mapping[str, str] = {}  # that only it reads from a case, each with its meaning
    reserved: frozenset[str] = frozenset()  # names that its source uses, which no value of a program then gets
    proof: str = ""  # a statement for the top of the function, which fails unless it is being compiled
    cleanup: str = ""  # source that a worker runs after each case; if it raises, the worker is replaced
    # Turns off the compiler's slowest part. A case that still fails is reduced that way, then checked without.
    shortcut: Switch | None = None
    # A part of the compiler that is far cheaper than the whole. What it gets wrong counts once the whole does too.
    screen: Switch | None = None
    # Raises where generated code would first run, and spares building it. An earlier exception is reduced that way.
    unbuilt: Switch | None = None
    parts: Parts | None = None  # finer than `switches`, and no part of what a finding is known by

    def __init__(self, backend: Backend, target: Target) -> None:
        self.backend, self.target, self.on_gpu = backend, target, target.device == "gpu"

    def wrap(self, function: str, settings: Settings, inputs: InputTypes) -> str:
        """An expression for a callable that does what the expression `function` does, in this mode."""
        return function

    def helpers(self, settings: Settings, inputs: InputTypes) -> str:
        """Definitions that `wrap` uses. Workers and reproducers both have them."""
        return ""

    def environment(self, settings: Settings) -> dict[str, str]:
        """Variables that must be set before the import, and that can change a result."""
        return self.backend.environment(self.target.device, settings)

    def prelude(self, settings: Settings) -> str:
        """Source that follows the framework's prelude in a worker."""
        return ""

    def script_opening(self, case: Case, bare: bool) -> tuple[list[str], list[str]]:
        """What a reproducer has in place of `prelude`: imports, and statements. A `bare` one has the fewest."""
        return [], [self.prelude(case.settings).strip()]

    def script_environment(self) -> dict[str, str]:
        """Variables that only a reproducer has to set for itself."""
        return {}

    def switches(self, settings: Settings) -> Mapping[str, Switch]:
        """By the name of what each turns off. Findings and known issues store the names, so they never change."""
        return {}

    def may_break_graphs(self, settings: Settings) -> bool:
        return self.breaks_graphs and bool(settings.get(ANY_PYTHON))

    def blame(self, cures: Collection[str], not_cures: Collection[str]) -> str:
        """For a mode that joins the work of two projects: a sentence on whose bug the switches show it to be."""
        return ""

    def limit_met_by(self, case: Case, call: Call) -> Limit | None:
        """One of `limits` that depends on the values inside a call, and not on a step alone."""
        return None

    def lacks(self, site: Site, option: Option) -> bool:
        """Whether one of the framework's spellings calls something that this mode does not have."""
        return False

    def made(self, tensor: str) -> str:
        """A tensor that the program makes from nothing, in a form that can meet the inputs."""
        return tensor

    def explored_settings(self, drawn: Settings) -> Settings:
        """Those of the drawn settings that a campaign uses."""
        varied = self.backend.varied_settings(self.target.device, drawn)
        return varied.replace(dynamic=drawn.dynamic and self.compiled, mesh=drawn.mesh)

    def quick_settings(self, case: Case, release: Version) -> Settings:
        """The case's settings, with those under which a pack compiles faster."""
        return case.settings

    def quick_build(self) -> Switch | None:
        """Builds the same code sooner, for a case that runs alone. Unlike a setting, it is no part of a case."""
        return None

    def shared_build(self, settings: Settings) -> Switch | None:
        """With it, each program of a pack is compiled by itself, and raises BlockingIOError where it would first
        build its code. Called again, it builds for all that wait. `cleanup` must keep theirs while `cases_wait`."""
        return None

    def pack_key(self, case: Case) -> Hashable | None:
        """Only cases with one key share a pack. None: the compiler refuses such cases so often that each runs alone."""
        return ()

    def speller(self, operation: str) -> Speller[Any] | None:
        return self.spellings.spellers.get(operation) or self.backend.spellings.spellers.get(operation)

    def spelling_names(self) -> dict[str, tuple[str, ...]]:
        """By operation: the framework's, and then its own."""
        usual, own = self.backend.spellings.names, self.spellings.names
        return {op: tuple(dict.fromkeys((*usual.get(op, ()), *own.get(op, ())))) for op in usual | own}
