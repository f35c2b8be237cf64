"""Find what a bug needs, by changing one thing at a time in its smallest case."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from harness.calls.shrink import resized
from harness.calls.subject import Subject
from harness.calls.trials import Edit, Given, fits
from harness.calls.variations import STRIDES, Variations
from oracles.dtypes import Array
from oracles.function_case import FunctionCase, Layout
from reports.trigger import Feature, SizeRule, Trigger
from strategies.calls import nearest

# For each feature, the values of `by_zero` with which `without` can take it away.
WAYS = {"negative": (False, True), "duplicates": (False,), "non-finite": (True,)}
_LARGEST_TILE = 1024
_MOST_CHOICES = 8
_IMPLIED_SIZE = 3  # a layout needs axes this long to be one


def has_feature(values: Array, feature: Feature) -> bool:
    if values.dtype.kind == "f":
        return feature == "non-finite" and not np.isfinite(values).all()
    if values.dtype.kind != "i" or feature == "non-finite":
        return False
    return (
        bool((values < 0).any()) if feature == "negative" else np.unique(values[values >= 0]).size < (values >= 0).sum()
    )


def without(path: str, feature: Feature, by_zero: bool) -> Edit:
    """Puts 0 in the place of such numbers, or else the smallest that are not there yet."""

    def edit(given: Given) -> Given:
        values = given["tensors"][path]["values"]
        flat = values.flatten()
        if by_zero:
            flat[flat < 0 if feature == "negative" else ~np.isfinite(flat)] = 0
        else:
            is_repeat = ~np.isin(np.arange(flat.size), np.unique(flat, return_index=True)[1]) & (flat >= 0)
            chosen = flat < 0 if feature == "negative" else is_repeat
            flat[chosen] = np.setdiff1d(np.arange(flat.size), flat[~chosen])[: chosen.sum()]
        held = {key: part for key, part in given["tensors"][path].items() if key != "view"}
        tensors = given["tensors"] | {path: held | {"values": flat.reshape(values.shape)}}
        return given | {"tensors": tensors, "edited": (path, feature, by_zero)}

    return edit


def _rules(least: int, smallest_allowed: int) -> Iterator[SizeRule]:
    """The simplest first."""
    over = least - 1 if least > smallest_allowed else None
    tiles = [2**power for power in range(1, _LARGEST_TILE.bit_length() + 3)]
    yield SizeRule(over=over)
    yield SizeRule(no_power_of_two=True)
    for lower in dict.fromkeys((None, over)):
        yield from (SizeRule(over=lower, no_multiple_of=tile) for tile in tiles)
        yield from (SizeRule(over=lower, multiple_of=tile) for tile in tiles)
    yield SizeRule(over=over, no_power_of_two=True)
    yield from (
        SizeRule(over=over, at_most=most) for most in (least, *(tile - less for tile in tiles for less in (1, 0)))
    )


def rule_for(outcomes: Mapping[int, bool], least: int, smallest_allowed: int) -> SizeRule:
    """The one that agrees best with which sizes failed. A single pass may be the data's luck, and makes no rule."""

    def agreement(rule: SizeRule) -> tuple[bool, int]:
        agreeing = sum(rule.holds(size) == failed for size, failed in outcomes.items())
        return rule.holds(least), agreeing - (rule != SizeRule(over=rule.over))

    return max(_rules(least, smallest_allowed), key=agreement)


@dataclass
class Experiments:
    subject: Subject
    case: FunctionCase
    given: Given
    variations: Variations
    # Whether a case fails, with data that has these features. None: there is no verdict, or no time for one.
    fails: Callable[[FunctionCase, Mapping[str, Feature], Edit | None], bool | None]

    def _passes_without(self, path: str, feature: Feature) -> bool:
        """A number that is not there yet may be out of range, and the reference then gives no verdict."""
        outcomes = (self.fails(self.case, {}, without(path, feature, by_zero)) for by_zero in WAYS[feature])
        return next((not failed for failed in outcomes if failed is not None), False)

    def _data(self) -> dict[str, Feature]:
        features: tuple[Feature, ...] = ("negative", "duplicates", "non-finite")
        return {
            path: feature
            for path, held in self.given["tensors"].items()
            for feature in features
            if has_feature(held["values"], feature) and self._passes_without(path, feature)
        }

    def _size(self, name: str, data: Mapping[str, Feature]) -> SizeRule:
        least, allowed = self.case.last.sizes[name], self.subject.sizes[name]
        above = 2 ** least.bit_length()
        probes = [least + 1, least + 2, above, above + 1, 2 * above, 3 * above, 2 * above + 1]
        probes += [size for size in (8, 16, 32, 64, 128, 129, 192, 256, 257, 512, _LARGEST_TILE) if size > least]
        outcomes = {size: False for size in (least - allowed.step, *allowed[:3]) if allowed[0] <= size < least} | {
            least: True
        }
        for size in dict.fromkeys(nearest(size, allowed) for size in probes):
            if size not in outcomes and (failed := self.fails(resized(self.case, name, size), data, None)) is not None:
                outcomes[size] = failed
        return rule_for(outcomes, least, allowed[0])

    def _layouts(self, path: str, data: Mapping[str, Feature]) -> list[Layout]:
        layouts = self.case.last.layouts
        if (met := layouts[path]) not in STRIDES:
            return [met]
        others = [each for each in STRIDES if each != met and fits(each, path, self.given)]
        failing = [
            met,
            *(each for each in others if self.fails(self.case.but(layouts=layouts | {path: each}), data, None)),
        ]
        # To a kernel that ignores the stride of rows, a far tensor is only one more with padded rows.
        return [*failing, "far"] if "padded" in failing else failing

    def trigger(self) -> Trigger:
        case, call, data = self.case, self.case.last, self._data()
        trigger = Trigger(data=data, after_another_call=bool(case.earlier), option=call.option)
        trigger.layouts = {path: self._layouts(path, data) for path in call.layouts}
        if call.gradient == "dense":
            trigger.gradients = self.variations.gradients()
        elif call.gradient:
            others = [each for each in self.variations.gradients()[1:] if call.differentiates and each != call.gradient]
            trigger.gradients = [
                call.gradient,
                *(each for each in others if self.fails(case.but(gradient=each), data, None)),
            ]
        for name, text in call.choices.items():
            others = [each for each in self.subject.choices[name][:_MOST_CHOICES] if each != text]  # type: ignore[misc]
            outcomes = {each: self.fails(case.but(choices=call.choices | {name: each}), data, None) for each in others}
            if False in outcomes.values():
                trigger.choices[name] = [text, *(each for each in others if outcomes[each])]
        is_strided = any(layout in self.variations.layouts for layout in call.layouts.values()) or call.gradient in (
            "strided",
            "broadcast",
        )
        for name, size in call.sizes.items():
            rule = self._size(name, data)
            is_implied = (is_strided or data) and size <= _IMPLIED_SIZE and rule == SizeRule(over=rule.over)
            if rule != SizeRule() and not is_implied:
                trigger.sizes[name] = rule
        return trigger
