"""`--op` and `--dtype`: which programs are wanted, and the spellings that make them so."""

import contextlib
import difflib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from harness.backends import backends
from harness.backends.backend import UnsupportedError
from harness.backends.emit import Chooser, emit
from harness.backends.functions import calls_in, functions_of
from harness.backends.site import Option, Options, Site, Target
from oracles.case import Case
from oracles.dtypes import DTYPES, DType
from oracles.errors import InputError
from oracles.ops import OPERATIONS
from oracles.program import walk

# As users write a module, and as the emitted source does.
_MODULES = {"jax.numpy.": "jnp.", "jax.lax.": "lax.", "tensorflow.": "tf."}
_FRAMEWORKS = {"torch": "torch", "aten": "torch", "tf": "tf", "jax": "jax", "jnp": "jax", "lax": "jax"}
_DRAWN = [name for name in OPERATIONS if name != "misuse"]


@dataclass(frozen=True)
class Focus:
    """What one framework's programs must have: a step of one of the `hosts`, at one of the `dtypes`."""

    hosts: frozenset[str] = frozenset()  # operations; none stands for any
    whole: frozenset[str] = frozenset()  # those of them that count in any spelling
    functions: frozenset[str] = frozenset()  # the others count when they call one of these
    dtypes: tuple[DType, ...] = ()

    def fitting(self, site: Site, options: Sequence[Option]) -> list[Option]:
        dtypes = {site.result.dtype, *(arg.dtype for arg in site.args[:1])}
        if (self.dtypes and dtypes.isdisjoint(self.dtypes)) or (self.hosts and site.op.op not in self.hosts):
            return []
        if not self.hosts or site.op.op in self.whole:
            return list(options)
        return [option for option in options if not self.functions.isdisjoint(calls_in(option[1]))]

    def can_be_met(self, case: Case, target: Target) -> bool:
        """By some spelling."""
        if self.hosts and self.hosts.isdisjoint(step.op for step, _ in walk(case.program.steps)):
            return False
        speller = FocusedSpelling(self, lambda site, default, others: default)
        with contextlib.suppress(UnsupportedError):
            emit(case, backends()[target.framework], target, speller)
        return speller.met

    def is_met(self, case: Case, target: Target) -> bool:
        """As the case is spelled."""
        met = False

        def as_stored(site: Site, default: Option, others: Options) -> Option:
            nonlocal met
            option = next((each for each in others if each[0] == site.op.spelling.get(target.framework)), default)
            met = met or bool(self.fitting(site, [option]))
            return option

        try:
            emit(case, backends()[target.framework], target, as_stored)
        except UnsupportedError:
            return False
        return met


class FocusedSpelling:
    """Leaves `choose` only the spellings that meet the focus, where there are any."""

    def __init__(self, focus: Focus, choose: Chooser) -> None:
        self.focus, self.choose = focus, choose
        self.met = False

    def __call__(self, site: Site, default: Option, others: Options) -> Option:
        options = [default, *others]
        fitting = self.focus.fitting(site, options)
        self.met = self.met or bool(fitting)
        first, *rest = fitting or options
        return self.choose(site, first, iter(rest))


def _named_functions(name: str, framework: str) -> set[str]:
    for written, emitted in _MODULES.items():
        name = emitted + name.removeprefix(written) if name.startswith(written) else name
    name, functions = name.removesuffix("_"), functions_of(framework)
    if "." in name and _FRAMEWORKS.get(name.partition(".")[0]) != framework:
        return set()
    end = name.rpartition(".")[2]
    # JAX's `dynamic_slice_in_dim` and its like only call the function of the shorter name.
    same_end = {function for function in functions if function.rpartition(".")[2] in (end, f"{end}_in_dim")}
    # `torch.flip` and `x.flip` are one function, where `lax.scatter` and `jnp.scatter` would be two.
    return {name} if name in functions and "." in name and framework != "torch" else same_end


def _near(name: str, choices: Collection[str]) -> str:
    near = difflib.get_close_matches(name, sorted(choices), n=4)
    return f"; did you mean {', '.join(near)}?" if near else "; docs/support.md lists them"


def _dtypes(names: Sequence[str]) -> tuple[DType, ...]:
    for name in names:
        if name not in DTYPES:
            raise InputError(f"--dtype {name}: unknown dtype{_near(name.rpartition('.')[2], DTYPES)}")
    return cast(tuple[DType, ...], tuple(dict.fromkeys(names)))


def parse_focus(names: Sequence[str], dtypes: Sequence[str], frameworks: Collection[str]) -> Mapping[str, Focus]:
    """For each of the selected `frameworks` that has one of the names. Nothing if neither option is given."""
    chosen, whole = _dtypes(dtypes), frozenset(names).intersection(_DRAWN)
    for name in set(names) - whole:
        having = [framework for framework in backends() if _named_functions(name, framework)]
        if not having:
            every = {function for framework in backends() for function in functions_of(framework)}
            choices = {*_DRAWN, *every} if "." in name else {*_DRAWN, *(each.rpartition(".")[2] for each in every)}
            raise InputError(f"--op {name}: no program uses a function of this name{_near(name, choices)}")
        if set(having).isdisjoint(frameworks):
            raise InputError(f"--op {name}: is a function of {' and '.join(having)}, which is not selected")
    focus = {}
    for framework in frameworks:
        functions = frozenset(function for name in names for function in _named_functions(name, framework))
        hosts = whole.union(*(functions_of(framework)[function] for function in functions))
        if hosts or (chosen and not names):
            focus[framework] = Focus(hosts, whole, functions, chosen)
    return focus
