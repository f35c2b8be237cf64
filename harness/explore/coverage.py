"""What a program exercises: its keys in the coverage map."""

import math
from collections.abc import Collection, Sequence

from harness.backends import backends
from harness.backends.emit import Source
from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.explore.focus import Focus
from oracles.case import Call, Case
from oracles.dtypes import DTYPES, FLOATS
from oracles.ops import OPERATIONS
from oracles.program import walk
from strategies.features import FAMILIES

LAYOUTS = ("contiguous", "transposed", "stepped", "offset", "stride-0", "overlapping")


def reachable_keys(target: Target, foci: Sequence[Focus] = ()) -> list[str]:
    backend, sharded = backends()[target.framework], mode_of(target).sharded
    operations, spellings = (
        [op for op in OPERATIONS if op != ("misuse" if sharded else "shard")],
        mode_of(target).spelling_names(),
    )
    keys = [f"family:{family}" for family in FAMILIES] + [f"operation:{name}" for name in operations]
    keys += [f"spelling:{op}/{name}" for op, names in spellings.items() if op in operations for name in names]
    dtypes = [dtype for focus in foci for dtype in focus.dtypes] or dict.fromkeys((*FLOATS, *DTYPES))
    keys += [f"dtype:{dtype}" for dtype in dtypes if dtype not in mode_of(target).effort.leaves_out]
    return keys + [f"layout:{layout}" for layout in (LAYOUTS if backend.has_views and not sharded else LAYOUTS[:1])]


def _layouts(call: Call) -> set[str]:
    views = list(call.views().values())
    found = {"contiguous"} if len(views) < len(call.inputs) else set()
    for view in views:
        strides = [stride for stride, size in zip(view.strides, view.shape, strict=True) if size > 1]
        flags = {
            "transposed": strides != sorted(strides, reverse=True) and 0 not in strides,
            "stepped": view.end() - view.offset > math.prod(view.shape),
            "offset": view.offset > 0,
            "stride-0": 0 in strides,
            "overlapping": sum(other.buffer == view.buffer for other in views) > 1,
        }
        found.update(name for name, present in flags.items() if present)
    return found


def case_keys(case: Case, has_views: bool) -> set[str]:
    """The coverage keys that do not depend on spelling."""
    keys = {f"operation:{step.op}" for step, _ in walk(case.program.steps)}
    keys.update(f"family:{family}" for family in case.program.families())
    layouts = _layouts(case.calls[0]) | _layouts(case.calls[-1]) if has_views else {"contiguous"}
    return keys | {f"layout:{layout}" for layout in layouts}


def dtype_keys(case: Case, focused: Collection[str]) -> set[str]:
    """The `focused` dtypes, or else those of the steps that belong to a family. An index's dtype does not count."""
    steps = (step for step, _ in walk(case.program.steps) if step.family)
    names = (name for step in steps for name in (step.out, *step.args[:1]) if name)
    return {f"dtype:{dtype}" for dtype in focused or (case.typing.types[name].dtype for name in names)}


def spelling_keys(source: Source) -> set[str]:
    return {f"spelling:{step.op}/{source.spelling_of[id(step)]}" for step, _ in walk(source.case.program.steps)}
