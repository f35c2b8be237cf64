"""Inductor's single patterns, passes, decompositions and lowerings: which a graph used, and how to do without each.

The names in this source are private. In a release that lacks one, the run raises another error, and nothing is named.
"""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from harness.backends.backend import Switch
from harness.backends.mode import Parts
from harness.backends.torch.modes.aot import until_cleanup

_COMPILED = "inductor ran"

# Notes each part as it changes a graph. Undoing these patches also undoes a workaround that wraps one of them.
_WATCH = f"""\
import inspect, traceback
from collections import Counter
from unittest import mock

from torch._guards import TracingContext
from torch._inductor import decomposition, lowering, pattern_matcher
from torch._inductor.fx_passes import joint_graph, post_grad, reinplace
from torch._inductor.graph import GraphLowering
from torch.fx.experimental import proxy_tensor
from torch.fx.passes.graph_transform_observer import GraphTransformObserver

undo.enter_context(torch.compiler.config.patch(cache_key_tag=torch.compiler.config.cache_key_tag))
undo.enter_context(torch._inductor.config.patch(disabled_passes=torch._inductor.config.disabled_passes))

def watch(owner, name, watcher):
    usual = getattr(owner, name)
    undo.enter_context(mock.patch.object(owner, name, lambda *args: watcher(usual, *args)))

def keep(table, op):
    if op in table:
        undo.callback(table.__setitem__, op, table[op])
    else:
        undo.callback(table.pop, op, None)

def keep_decomposition(op):
    def spoil_if_traced(before=joint_graph.lazy_init.cache_info().misses):
        assert joint_graph.lazy_init.cache_info().misses == before, "patterns were traced without a decomposition"

    undo.callback(spoil_if_traced)
    undo.callback(decomposition.fast_random_decomps.cache_clear)
    keep(decomposition.decompositions, op)
    keep(lowering.lowerings, op)

def handled(usual, entry, *args, kind="pattern"):
    notes.add(f"the {{kind}} {{getattr(entry.handler, '__name__', '')}}")
    return usual(entry, *args)

def replaced(usual, entry, *args):
    searched = inspect.getclosurevars(vars(entry)["extra_check"]).nonlocals.get("search_fn")
    notes.add(f"the replacement of {{getattr(searched, '__name__', '')}}")
    return usual(entry, *args)

def passed(usual, observer, function):
    notes.add({_COMPILED!r})
    graph, name = observer.gm.graph, observer.passname
    text, before = str(graph), Counter(node.target for node in graph.nodes)
    try:
        return usual(observer, function)
    except Exception as error:
        notes.add(f"the pass {{name}}")
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if frame.f_code.co_name == "check_fn":
                notes.add(f"the replacement of {{getattr(frame.f_locals.get('search_fn'), '__name__', '')}}")
        raise
    finally:
        if str(graph) != text:
            notes.add(f"the pass {{name}}")
        for op in before - Counter(node.target for node in graph.nodes):
            if name == "remove_noop_ops" and op in post_grad.noop_registry:
                notes.add(f"the removal of {{op}}")
            if name == "reinplace_inplaceable_ops" and op in reinplace.inplaceable_ops:
                notes.add(f"the reinplacing of {{op}}")
            if name == "reinplace_inplaceable_ops" and op in reinplace.inplaceable_foreach_ops:
                notes.add(f"the reinplacing of the list operation {{op}}")

def decomposed(usual, mode, op, *args):
    result = None
    try:
        return (result := usual(mode, op, *args))
    finally:  # the patterns are traced once, outside any compilation's context
        if result is not NotImplemented and op in decomposition.decompositions and TracingContext.try_get():
            notes.add(f"the decomposition of {{op}}")

def lowered(usual, graph, op, *args):
    by = getattr(lowering.lowerings[op], "__qualname__", "") if op in lowering.lowerings else "fallback_handler"
    if isinstance(op, torch._ops.OpOverload) and not by.startswith("fallback_handler"):
        notes.add(f"the lowering of {{'the view ' * op.is_view}}{{op}}")
    return usual(graph, op, *args)

watch(pattern_matcher.GraphPatternEntry, "apply", handled)
watch(pattern_matcher.LoweringPatternEntry, "apply", lambda *args: handled(*args, kind="lowered pattern"))
watch(pattern_matcher.ReplacementPatternEntry, "apply", replaced)
watch(GraphTransformObserver, "apply_graph_pass", passed)
watch(GraphTransformObserver, "apply_gm_pass", passed)
watch(proxy_tensor, "maybe_handle_decomp", decomposed)
watch(GraphLowering, "call_function", lowered)
"""


class _Kind(NamedTuple):
    """In the source of each field, `{0}` is a part's own name."""

    words: str  # how the names of its parts start
    workaround: str
    keep: str = ""  # registers what undoes the workaround


def _skipping(entry: str) -> str:
    return (
        f"from torch._inductor.pattern_matcher import {entry} as P; "
        'P.apply = lambda p, *a, apply=P.apply: None if p.handler.__name__ == "{0}" else apply(p, *a)'
    )


# A replacement is traced, and may raise, while it is checked; so the check is what is skipped. One search function
# stands for all forms of a pattern, so the line holds for other dtypes and batch sizes too.
_REPLACEMENT = _Kind(
    "the replacement of ",
    "import inspect; from torch._inductor.pattern_matcher import ReplacementPatternEntry as P; "
    'P.extra_check = property(lambda p: lambda match: inspect.getclosurevars(vars(p)["extra_check"])'
    '.nonlocals["search_fn"].__name__ not in ["{0}"] and vars(p)["extra_check"](match), '
    "lambda p, check: vars(p).update(extra_check=check))",
    'undo.enter_context(mock.patch.object(pattern_matcher.ReplacementPatternEntry, "extra_check", None, create=True))',
)
_PATTERNS = (
    _REPLACEMENT,
    _Kind("the pattern ", _skipping("GraphPatternEntry")),
    _Kind("the lowered pattern ", _skipping("LoweringPatternEntry")),
)
_REMOVAL = _Kind(
    "the removal of ",
    "from torch._inductor.fx_passes import post_grad; post_grad.noop_registry.pop(torch.ops.{0})",
    "keep(post_grad.noop_registry, torch.ops.{0})",
)
_REINPLACING = _Kind(
    "the reinplacing of ",
    "from torch._inductor.fx_passes import reinplace; reinplace.inplaceable_ops.pop(torch.ops.{0})",
    "keep(reinplace.inplaceable_ops, torch.ops.{0})",
)
_REINPLACING_LISTS = _Kind(
    "the reinplacing of the list operation ",
    "from torch._inductor.fx_passes import reinplace; reinplace.inplaceable_foreach_ops.pop(torch.ops.{0})",
    "keep(reinplace.inplaceable_foreach_ops, torch.ops.{0})",
)
_PASS = _Kind("the pass ", 'from torch._inductor import config; config.disabled_passes += ",{0}"')
_LOWERING = _Kind(
    "the lowering of ",
    "from torch._inductor import lowering; op = torch.ops.{0}; "
    "lowering.lowerings[op] = lowering.fallback_handler(op, False)",
    "keep(lowering.lowerings, torch.ops.{0})",
)
_VIEW = _LOWERING._replace(words="the lowering of the view ")
_DECOMPOSITION = _Kind(
    "the decomposition of ",
    "from torch._inductor import decomposition, lowering; op = torch.ops.{0}; decomposition.decompositions.pop(op); "
    "decomposition.fast_random_decomps.cache_clear(); "
    "lowering.lowerings.setdefault(op, lowering.fallback_handler(op, False))",
    "keep_decomposition(torch.ops.{0})",
)
_KINDS = (*_PATTERNS, _REMOVAL, _REINPLACING, _REINPLACING_LISTS, _PASS, _LOWERING, _VIEW, _DECOMPOSITION)

# The switches of the graph passes, each with the parts that it turns off.
_WITHIN: dict[str, tuple[_Kind, ...]] = {
    "remove_noop_ops": (_REMOVAL,),
    "reinplace_inplaceable_ops": (_REINPLACING, _REINPLACING_LISTS),
    "pattern_matcher": _PATTERNS,
    "constant_folding": (),
}
# Passes that are a switch already, that only hold patterns, or without which no graph can be lowered.
_NO_PART = re.compile(r"the pass (remove_noop_ops|reinplace_|constant_fold_|pass_pattern_|decompose_|stable_sort)")
_NAME, _OPERATOR = r"\w+", r"\w+\.\w+\.\w+"


def _is_of(kind: _Kind, name: str) -> bool:
    own = _OPERATOR if "torch.ops." in kind.workaround else _NAME
    return bool(re.fullmatch(kind.words + own, name, re.ASCII)) and not _NO_PART.match(name)


def _suspects(notes: Collection[str], cures: Collection[str]) -> list[list[str]]:
    groups = [kinds for switch, kinds in _WITHIN.items() if switch in cures]
    # A wrong lowering also goes away with the decomposition that leads to it, but not the other way round.
    groups += [(_PASS,)] if groups else [(_LOWERING,), (_DECOMPOSITION,), (_VIEW,), (_PASS,)]
    return [[name for name in sorted(notes) if any(_is_of(kind, name) for kind in kinds)] for kinds in groups]


def _without(names: Sequence[str]) -> Switch:
    parts = [(kind, name.removeprefix(kind.words)) for name in names for kind in _KINDS if _is_of(kind, name)]
    tag = ", ".join(own for _, own in parts)
    if replaced := [own for kind, own in parts if kind is _REPLACEMENT]:  # a second property would replace the first
        parts = [(_REPLACEMENT, '", "'.join(replaced)), *(part for part in parts if part[0] is not _REPLACEMENT)]
    lines = [kind.workaround.format(own) for kind, own in parts]
    # Inductor's caches know nothing of these changes, and would serve the wrong code that they have.
    lines += [f'torch.compiler.config.cache_key_tag += "without {tag}"'] * bool(parts)
    workaround = "; ".join(lines)
    source = "\n".join([_WATCH, *(kind.keep.format(own) for kind, own in parts), workaround])
    return Switch(workaround, until_cleanup(source))


INDUCTOR_PARTS = Parts(_COMPILED, _suspects, _without)
