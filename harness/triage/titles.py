"""A failure in plain words, such as "index_add gives wrong values inside vmap, with duplicate indices"."""

from collections.abc import Collection, Sequence

from harness.backends import backends
from harness.backends.functions import functions_of
from harness.backends.site import Target
from harness.own.mismatch import OwnMismatch
from harness.triage.signature import is_main
from oracles.case import Call, Case, View
from oracles.ops.addressing import Addressed
from oracles.ops.base import Op
from oracles.ops.transform import Transform
from oracles.ops.update import Segment, Write
from oracles.program import walk
from oracles.verdict import Mismatch
from reports.finding import Description, Signature

_MOST_STEPS, _MOST_CONDITIONS = 3, 3
_SYMPTOMS = {
    "value": "gives wrong values",
    "shape": "gives the wrong shape",
    "dtype": "gives the wrong dtype",
    "mutation": "leaves wrong values in an input",
    "alias": "shares memory wrongly",
    "missing-error": "raises no error",
    "crash": "crashes",
    "hang": "hangs",
}
# For a step whose spelling is no function's name.
_STEPS = {
    **dict.fromkeys(("index", "take", "gather", "gather_nd"), "indexing"),
    **dict.fromkeys(("assign", "put", "scatter", "scatter_nd"), "an indexed write"),
    "window": "a dynamic slice",
    "put_window": "a write to a dynamic slice",
    "segment": "a segment reduction",
    "misuse": "an invalid program",
    "broadcast": "a broadcast",
    "copy": "a copy",
    "cast": "a cast",
    "reinterpret": "a view as another dtype",
    "shard": "sharding",
    "arg_reduce": "argmax or argmin",
    "span_sum": "a sum between tensor bounds",
    "span_fill": "a write between tensor bounds",
}
_SUBSCRIPTS = {"mask": "a mask", "flag": "a boolean", "array": "an array"}
_TRANSFORMS = {
    **{name: name for name in ("vmap", "grad", "vjp", "jvp")},
    "jacobian": "a Jacobian",
    "backward": "a backward pass",
    "loop": "a loop",
    "scan": "a scan",
    "cond": "a branch",
}
# The most telling first.
_CONDITIONS = {
    "later-call": "a second call",
    "shared": "inputs that share memory",
    "self-source": "values from the same tensor",
    "wide": "more terms than half precision can count",
    "second-order": "a second derivative",
    "over-queries": "a softmax along the queries",
    "of-bool": "booleans",
    "uneven": "uneven shards",
    "grid": "a mesh of two axes",
    "stepped": "a step above 1",
    "no-lanes": "no lanes",
    "depth-0": "empty index tuples",
    "empty": "an empty tensor",
    "nan": "NaN",
    "infinite": "infinity",
    "dtype=half": "half precision",
    "dtype=complex": "complex numbers",
    "dtype=integer": "integers",
    "dtype=bool": "booleans",
    "dtype=float64": "float64",
    "index=narrow": "8- or 16-bit indices",
    "index=int32": "int32 indices",
    "no-self": "include_self=False",
    "unscaled": "a factor of 0",
    "strided": "a strided input",
    "of-broadcast": "a broadcast argument",
    "of-selection": "a size that depends on a mask",
    "huge": "an axis of {longest:,}",
    "longer": "an axis of {longest:,}",
    "long": "an axis of {longest:,}",
    "dynamic": "dynamic sizes",
    "threads": "several threads",
    "onednn": "the oneDNN switch",
    "cpp-wrapper": "the C++ wrapper",
    "quick-codegen": "the older emitters",
    "backwards": "a negative step",
    "conjugated": "a conjugate transpose",
    "diagonal": "a repeated label",
    "bounds=clip": "clipped indices",
    "bounds=drop": "dropped indices",
    "negative-index": "negative indices",
    "duplicates": "duplicate indices",
    "negative-axis": "a negative axis",
    "hinted": "unique or sorted indices",
    "ignores-lanes": "a result that ignores the lane",
}
_ORDINALS = ("first", "second", "third", "later")
_IMPLIED = {"huge": "longer", "longer": "long", "shared": "strided", "no-lanes": "empty"}


def _joined(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def _step_name(step: tuple[str, ...], framework: str) -> str:
    values = dict(trait.split("=") for trait in step if "=" in trait)
    spelling = values.get("spelling", "")
    own = [function for function, hosts in functions_of(framework).items() if step[0] in hosts]
    names = {name for function in own for name in (function, function.rpartition(".")[2])}
    if spelling in names:
        return spelling
    if step[0] in ("index", "assign"):
        by = next((words for trait, words in _SUBSCRIPTS.items() if trait in step), "")
        plain, indexed = ("a slice", "indexing by") if step[0] == "index" else ("a write to a slice", "a write through")
        return f"{indexed} {by}" if by else plain
    if step[0] in ("cumulative", "embedding_bag"):
        return f"cum{values['fn']}" if step[0] == "cumulative" else step[0]
    return _STEPS.get(step[0]) or values.get("fn", step[0]).replace("minmax", "min or max")


def _role(step: Op, place: int) -> str:
    if step.family == "matmul" and len(step.args) > 1:
        return f"a {_ORDINALS[min(place, 3)]} operand"
    if isinstance(step, Write) and place in (0, len(step.args) - 1):
        return "a source" if place else "a destination"
    if place and isinstance(step, Addressed | Segment):
        return "an index"
    return "a source" if isinstance(step, Segment) else "an input"


def _oddity(view: View) -> str:
    if not view.is_row_major():
        return "that is not contiguous"
    return "that has a storage offset" if view.offset else ""


def strided_arguments(case: Case, call: Call) -> list[str]:
    """Such as "a source that is not contiguous". Reduction has made every input contiguous that can be."""
    views, phrases = call.views(), []
    for step, _ in walk(case.program.steps):
        if isinstance(step, Transform):
            views |= {
                param: views[arg] for param, arg in zip(step.body.params, step.args, strict=False) if arg in views
            }
        else:
            odd = ((place, _oddity(views[arg])) for place, arg in enumerate(step.args) if arg in views)
            phrases += [f"{_role(step, place)} {oddity}" for place, oddity in odd if oddity]
    return phrases


def title_of(
    mismatch: Mismatch, signature: Signature, framework: str, longest: int, layouts: Sequence[str] = ()
) -> str:
    """`longest` is the size of the case's longest axis. `layouts` say which inputs are strided, and how."""
    steps = [step for step in signature.steps if step[0] not in (*_TRANSFORMS, "constant")]
    if len(steps) > _MOST_STEPS:
        steps = [step for step in steps if is_main(step)] or steps
    names = list(dict.fromkeys(_step_name(step, framework) for step in steps))
    around = list(dict.fromkeys(_TRANSFORMS[step[0]] for step in signature.steps if step[0] in _TRANSFORMS))
    subject = ", then ".join(names[:_MOST_STEPS]) + (
        ", and more," if len(names) > _MOST_STEPS else "," * (len(names) > 1)
    )
    own = mismatch if isinstance(mismatch, OwnMismatch) else None
    words = [
        subject or " of ".join(around),
        (own and own.does) or _SYMPTOMS.get(mismatch.kind) or f"raises {mismatch.message.partition(':')[0]}",
    ]
    if subject and around:
        words.append(f"under {_joined(around)}")
    traits = {trait for step in signature.steps for trait in step[1:]}.union(signature.traits)
    traits -= {_IMPLIED.get(trait, "") for trait in traits}
    if layouts:
        traits -= {"strided", "of-broadcast"}
    phrases = (phrase.format(longest=longest) for trait, phrase in _CONDITIONS.items() if trait in traits)
    if conditions := list(dict.fromkeys([*layouts, *phrases])):
        words.append(f"with {_joined(conditions[:_MOST_CONDITIONS])}")
    if own and not own.does and (varied := own.variation or own.guard):
        words.append(varied.words)
    return " ".join(words)


def full_title(seen: Description, targets: Collection[Target]) -> str:
    """`targets` are those of one framework on which it fails."""
    backend = backends()[next(iter(targets)).framework]
    modes = ", ".join(mode for mode in backend.modes if any(target.mode == mode for target in targets))
    device = " on GPU" if all(target.device == "gpu" for target in targets) else ""
    return f"{backend.title} {modes}{device}: {seen.title}"
