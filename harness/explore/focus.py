"""`--op`, `--dtype` and `--replace`: which programs are wanted, and the spellings that make them so."""

import contextlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from harness.backends import backends
from harness.backends.backend import UnsupportedError
from harness.backends.emit import Chooser, emit
from harness.backends.functions import calls_in, functions_of, named_functions, near
from harness.backends.site import Option, Options, Site, Target
from harness.worker.own_code import OwnCode, Replacement
from oracles.case import Case
from oracles.dtypes import DTYPES, DType
from oracles.errors import InputError
from oracles.ops import OPERATIONS
from oracles.program import walk

_DRAWN = [name for name in OPERATIONS if name not in ("misuse", "shard")]


def _dtypes_at(site: Site) -> set[str]:
    return {site.result.dtype, *(arg.dtype for arg in site.args[:1])}


@dataclass(frozen=True)
class Focus:
    """What one framework's programs must have: a step of one of the `hosts`, at one of the `dtypes`."""

    hosts: frozenset[str] = frozenset()  # operations; none stands for any
    whole: frozenset[str] = frozenset()  # those of them that count in any spelling
    functions: frozenset[str] = frozenset()  # the others count when they call one of these
    dtypes: tuple[DType, ...] = ()
    replaced: bool = False  # the user's own function stands in for those, and nobody writes one that takes `out=`

    def fitting(self, site: Site, options: Sequence[Option]) -> list[Option]:
        if (self.dtypes and _dtypes_at(site).isdisjoint(self.dtypes)) or (self.hosts and site.op.op not in self.hosts):
            return []
        if not self.hosts or site.op.op in self.whole:
            return list(options)
        options = [option for option in options if not (self.replaced and option[0] == "out")]
        return [
            option for option in options if not self.functions.isdisjoint(calls_in(option[1], site.target.framework))
        ]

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
        self.dtypes: set[str] = set()  # of the steps that meet it

    @property
    def met(self) -> bool:
        return bool(self.dtypes)

    def __call__(self, site: Site, default: Option, others: Options) -> Option:
        options = [default, *others]
        fitting = self.focus.fitting(site, options)
        self.dtypes |= _dtypes_at(site) if fitting else set()
        first, *rest = fitting or options
        return self.choose(site, first, iter(rest))


def _dtypes(names: Sequence[str]) -> tuple[DType, ...]:
    for name in names:
        if name not in DTYPES:
            raise InputError(f"--dtype {name}: unknown dtype{near(name.rpartition('.')[2], DTYPES)}")
    return cast(tuple[DType, ...], tuple(dict.fromkeys(names)))


def _of_replacements(replacements: Sequence[Replacement], dtypes: tuple[DType, ...]) -> Focus:
    hosts = frozenset(host for each in replacements for host in each.hosts)
    functions = frozenset(call for each in replacements for call in each.calls)
    return Focus(hosts, functions=functions, dtypes=dtypes, replaced=True)


def _check_names(names: Collection[str], frameworks: Collection[str]) -> None:
    for name in names:
        having = [framework for framework in backends() if named_functions(name, framework)]
        if not having:
            every = {function for framework in backends() for function in functions_of(framework)}
            choices = {*_DRAWN, *every} if "." in name else {*_DRAWN, *(each.rpartition(".")[2] for each in every)}
            raise InputError(f"--op {name}: no program uses a function of this name{near(name, choices)}")
        if set(having).isdisjoint(frameworks):
            raise InputError(f"--op {name}: is a function of {' and '.join(having)}, which is not selected")


def parse_focus(
    names: Sequence[str], dtypes: Sequence[str], frameworks: Collection[str], own: OwnCode | None = None
) -> Mapping[str, tuple[Focus, ...]]:
    """What programs must meet, for each of the selected `frameworks` that can. Nothing if no option narrows them."""
    chosen, whole, own = _dtypes(dtypes), frozenset(names).intersection(_DRAWN), own or OwnCode()
    frameworks = {each.framework for each in own.replacements} or frameworks
    _check_names(set(names) - whole, frameworks)
    foci: dict[str, tuple[Focus, ...]] = {}
    for framework in frameworks:
        functions = frozenset(function for name in names for function in named_functions(name, framework))
        hosts = whole.union(*(functions_of(framework)[function] for function in functions))
        if replacements := own.replacements_in(framework):
            beside = [Focus(hosts, whole, functions)] if hosts else []
            foci[framework] = (_of_replacements(replacements, chosen), *beside)
        elif hosts or (chosen and not names):
            foci[framework] = (Focus(hosts, whole, functions, chosen),)
    return foci
