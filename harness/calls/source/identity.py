"""What a reduced function is known by: in its id, and against the shipped list of bugs."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from harness.backends.site import Target
from harness.calls.source.program import Program, walk
from harness.calls.verdict import Wrong
from harness.triage.shipped import shipped_known
from harness.worker.error_words import first_words
from reports.finding import Listed
from reports.known import Measured
from reports.reading import listed

# These only carry data to the operation that matters. Which of them a reduction leaves depends on the seed.
_GLUE_NAMES = """
    add sub mul truediv div neg pow iadd isub imul itruediv square getitem setitem at copy clone detach contiguous to
    float astype cast reshape view flatten unflatten ravel squeeze unsqueeze expand_dims transpose permute swapaxes T mT
    array asarray tensor constant convert_to_tensor identity ensure_shape zeros ones new_zeros new_ones zeros_like
    ones_like full arange range sin cos tanh exp stack values indices lt le gt ge eq ne invert
"""
_GLUE = frozenset(_GLUE_NAMES.split())
_SYNONYMS = {"bmm": "matmul", "mm": "matmul", "argmax": "min", "argmin": "min", "max": "min"}
_WRITES, _BACKWARD = "writes in place", "has a backward pass"
_TRAITS = {"later-call": "needs an earlier call", "shared": "has inputs that share memory"}
_LEAST_IN_COMMON = 0.5


def _essential(calls: Iterable[str]) -> set[str]:
    return {name for each in calls if (name := each.removesuffix("_")) and name not in _GLUE}


def calls_of(program: Program) -> list[str]:
    """Those that tell one bug from another."""
    calls = [each.call for each in walk(program.statements) if each.call]
    return sorted(_essential(calls) or set(calls))


def _features(program: Program) -> set[str]:
    statements = list(walk(program.statements))
    has = {
        _WRITES: any(each.writes or each.call == "set" for each in statements),
        _BACKWARD: program.gradients[-1] not in ("", "none"),
        _TRAITS["later-call"]: len(program.gradients) > 1,
        _TRAITS["shared"]: any(program.values[each].data[-1].buffer is not None for each in program.inputs),
    }
    return _essential(each.call for each in statements) | {words for words, holds in has.items() if holds}


def _features_listed(measured: Measured) -> set[str]:
    steps, traits = measured.signature.steps, measured.signature.traits
    calls = (trait.removeprefix("calls=") for step in steps for trait in step if trait.startswith("calls="))
    kinds = {{"assign": _WRITES, "backward": _BACKWARD}.get(step[0], "") for step in steps}
    return _essential(calls) | (kinds - {""}) | {words for trait, words in _TRAITS.items() if trait in traits}


def _fails_alike(measured: Measured, wrong: Wrong) -> bool:
    if wrong.kind == "exception":
        return first_words(measured.signature.error) == first_words(wrong.symptom)
    # A wrong dtype shows as wrong values once it has been converted.
    return measured.kind == wrong.kind or {measured.kind, wrong.kind} <= {"value", "mutation", "dtype"}


class Likeness(NamedTuple):
    entry: Listed
    evidence: str


def _evidence(features: Collection[str], has_cures: bool) -> str:
    calls = sorted(each for each in features if " " not in each)
    also = [*([f"calls {listed(calls)}"] if calls else []), *sorted(each for each in features if " " in each)]
    cures = "a switch that cures one cures the other" if has_cures else "no switch cures either"
    return f"Its case fails in the same mode and the same way, and {cures}. Like this function, it {listed(also)}."


def listed_bug(program: Program, target: Target, wrong: Wrong, cures: Collection[str]) -> Likeness | None:
    """Nothing, unless one entry agrees in all that is known, and better than any other."""
    features, scored = _features(program), dict[str, tuple[float, Likeness]]()
    own = {_SYNONYMS.get(each, each) for each in features}
    for issue, _, measured in shipped_known():
        assert measured
        theirs = {_SYNONYMS.get(each, each) for each in _features_listed(measured)}
        cures_agree = not set(cures).isdisjoint(measured.cures) or not (cures or measured.cures)
        is_here = measured.target == str(target._replace(device="cpu"))
        if not (is_here and cures_agree and _fails_alike(measured, wrong) and theirs and theirs <= own):
            continue
        if (common := len(theirs) / len(own)) >= _LEAST_IN_COMMON and (cures or wrong.failure or theirs != {_WRITES}):
            score = common + (set(cures) == set(measured.cures)) + (measured.kind == wrong.kind) / 2
            shared = [each for each in features if _SYNONYMS.get(each, each) in theirs]
            entry = Listed(id=issue.id, reason=issue.reason, link=issue.link)
            if score > scored.get(issue.id, (0,))[0]:
                scored[issue.id] = score, Likeness(entry, _evidence(shared, bool(cures)))
    best = sorted(scored.values(), key=lambda each: -each[0])
    return best[0][1] if best and not (len(best) > 1 and best[0][0] == best[1][0]) else None
