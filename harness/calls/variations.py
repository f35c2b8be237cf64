"""The calls that follow one draw: the same values in other memory, and with gradients."""

from collections import Counter
from collections.abc import Iterator
from random import Random

from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.calls.subject import Subject
from harness.calls.trials import Given, fits
from harness.own.frameworks import framework_of
from oracles.function_case import NEW_TENSORS, FunctionCall, Gradient, Layout

STRIDES: tuple[Layout, ...] = ("transposed", "permuted", "stepped", "padded", "offset")
_FOR_KERNELS: tuple[Layout, ...] = (*STRIDES, "far")
_FOR_COMPILERS: tuple[Layout, ...] = (*STRIDES, "shared")

Variation = tuple[str, str]  # a path and its layout; or "memory" or "gradient", and how


def guarded(call: FunctionCall, given: Given, guard: Layout) -> FunctionCall:
    return call.but(layouts={path: guard for path in (*given["tensors"], NEW_TENSORS) if fits(guard, path, given)})


class Variations:
    def __init__(self, subject: Subject, target: Target, random: Random) -> None:
        mode = mode_of(target)
        self.random, self.has_views = random, mode.backend.has_views
        # A compiler would trace the guards, or copy a far tensor with its strides.
        self.has_guards = self.has_views and not (mode.compiled or subject.is_its_own_reference)
        self.layouts = _FOR_KERNELS if self.has_guards else _FOR_COMPILERS if subject.is_its_own_reference else STRIDES
        self.differentiates = mode.differentiable or not (
            mode.compiled and framework_of(target.framework).records_eagerly
        )
        self.tried: Counter[Variation] = Counter()

    def gradients(self) -> list[Gradient]:
        if not self.differentiates:
            return []
        return ["dense", "strided", "broadcast"] if self.has_views else ["dense"]

    def _possible(self, given: Given) -> Iterator[Variation]:
        if self.has_views:
            yield from ((path, each) for path in given["tensors"] for each in self.layouts if fits(each, path, given))
            yield from (("gradient", each) for each in (*self.gradients()[1:], "none"))
        if self.has_guards:
            yield from (("memory", guard) for guard in ("fenced", "fenced_before"))

    def of(self, call: FunctionCall, given: Given, count: int, has_gradients: bool) -> Iterator[FunctionCall]:
        """Those that have been tried least."""
        possible = [
            each for each in self._possible(given) if has_gradients or each[0] != "gradient" or each[1] == "none"
        ]
        self.random.shuffle(possible)
        # A compiler has time for only a few, and has passes of its own for inference and for shared memory.
        possible.sort(key=lambda each: each[1] not in ("shared", "none"))
        # A read past the end needs the right sizes too, so that fence is up in every other draw.
        weight = {("memory", "fenced"): max(1, len(possible) / count / 2)}
        for each in sorted(possible, key=lambda each: self.tried[each] / weight.get(each, 1))[:count]:
            self.tried[each] += 1
            what, how = each
            varied = call.but(gradient="dense" if has_gradients and self.tried[each] % 2 == 0 else "")
            if what == "gradient":
                yield call.but(gradient=how)
            else:
                yield guarded(varied, given, how) if what == "memory" else varied.but(layouts={what: how})  # type: ignore[arg-type]
