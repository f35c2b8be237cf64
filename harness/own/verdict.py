"""Judge a program that calls the user's function: only what that function is to blame for is a mismatch.

An excuse covers one value of one call, and rests on evidence about that call.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from weakref import WeakKeyDictionary

from harness.backends.backend import Limit
from harness.backends.emit import Source
from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.own.alone import Alone, declines
from harness.own.guarded import under
from harness.own.guards import FRAMED, later_guards
from harness.own.mismatch import OwnMismatch
from harness.own.trial import Trial, is_same
from harness.worker.judge import Verdict
from harness.worker.pool import WorkerPool
from oracles.dtypes import FLOATS
from oracles.ops.base import Op
from oracles.ops.transform import Derivative, Jacobian, Transform, Vmap
from oracles.program import derivatives_in, walk
from oracles.reference import Expectation
from oracles.verdict import Failure, Mismatch, wrong_elements

UNTRACEABLE = "untraceable"  # the name of a limit
NOT_CALLED = Limit("not-called", "the program does not call the function that is replaced", "")
_DECLINED = "declined"
_NOT_TO_BLAME = Limit("framework-bug", "the program fails with the framework's own function too", "")
_BADLY_TRANSFORMED = Limit("framework-bug", "its gradient is right, and forward mode or vmap gets it wrong", "")
_STRIDES_MISHANDLED = Limit("framework-bug", "its result is right, and a later step fails on its strides", "")
_NO_DERIVATIVE = Limit("no-rule", "under a derivative, its result is connected to none of its arguments", "")

_poisoned: WeakKeyDictionary[WorkerPool, dict[Target, bool]] = WeakKeyDictionary()


def _is_transformed(trial: Trial) -> bool:
    return trial.own.transformed or bool(trial.variation and trial.variation.differentiates)


def _declined(trial: Trial, found: Mismatch) -> Limit:
    assert found.failure
    return Limit(_DECLINED, trial.raised(found.failure).words, "")


def _no_rule(trial: Trial, failure: Failure) -> Limit:
    derived = any(isinstance(step, Derivative) for step, _ in walk(trial.case.program.steps))
    return Limit("no-rule", f"under {'a derivative' if derived else 'vmap'}, {trial.raised(failure).words}", "")


def _frameworks_own(trial: Trial, rival: Mismatch) -> Limit:
    return (rival.failure and trial.emitted.limit_stated_by(rival.failure)) or _NOT_TO_BLAME


def _excuse_compiled_error(trial: Trial, found: Mismatch, failure: Failure) -> Limit | None:
    """The same call in eager mode shows whether compiling has anything to do with it."""
    raised = trial.raised(failure)
    if eager := trial.eagerly(replace(trial.case, calls=trial.case.calls[: found.call + 1])):
        for again in eager.found:
            if again.failure and (again.call == found.call or not declines(eager, again)):
                limit = _excuse(eager, again)
                if not limit or limit.name != _NOT_TO_BLAME.name:
                    return limit
    untraceable = Limit(UNTRACEABLE, f"when compiled, {raised.words}", "")
    if raised.is_refusal or raised.on_purpose:
        return untraceable
    if same := next((rival for rival in trial.rivals(found) if is_same(found, rival)), None):
        return _frameworks_own(trial, same)
    return untraceable if raised.by_the_compiler or trial.emitted.limit_stated_by(failure) else None


def _excuse_transformed_error(trial: Trial, found: Mismatch, failure: Failure) -> Limit | None:
    raised, alone = trial.raised(failure), Alone(trial, found)
    if raised.is_refusal:
        return _no_rule(trial, failure)
    if declining := alone.declining():
        return _declined(trial, declining)
    if raised.on_purpose or (raised.by_signature and not alone.is_called):
        return _no_rule(trial, failure) if alone.is_called else _declined(trial, found)
    if same := next((rival for rival in trial.rivals(found) if is_same(found, rival)), None):
        return _frameworks_own(trial, same)
    if raised.by_a_rule or alone.is_wrong or (not alone.has_no_derivative and alone.has_a_wrong_gradient):
        return None
    # It works outside the transform, and has no rule for it. So the framework has failed to derive one.
    return _NOT_TO_BLAME if trial.rivals(found) else _no_rule(trial, failure)


def _is_wrong_elsewhere(found: Mismatch, rivals: Sequence[Mismatch]) -> bool:
    """Whether it has a wrong element where the framework's own function gives a right one."""
    ours, expected = found.got, found.expected
    return any(
        (wrong_elements(expected, ours.array) & ~wrong_elements(expected, rival.got.array)).any()
        for rival in rivals
        if ours and expected and rival.got and ours.array.shape == rival.got.array.shape == expected.shape
    )


def _needs_more_than_a_gradient(steps: Sequence[tuple[Op, tuple[Transform, ...]]]) -> bool:
    """Forward mode, or a gradient in lanes. These follow from the gradient, where a second derivative does not."""
    around = [outer for _, transforms in steps for outer in transforms]
    more = any(isinstance(o, Vmap | Jacobian) or (isinstance(o, Derivative) and o.is_forward) for o in around)
    return more and all(derivatives_in(transforms) < 2 for _, transforms in steps)


def _excuse_result(trial: Trial, found: Mismatch) -> Limit | None:
    """Also for a crash or a hang, and for an error outside any transform."""
    rivals, alone = trial.rivals(found), Alone(trial, found)
    if same := next((rival for rival in rivals if is_same(found, rival)), None):
        return _frameworks_own(trial, same)
    if found.kind in ("crash", "hang"):
        rivals = [rival for rival in rivals if rival.kind in ("crash", "hang")]
    plain = not (_is_transformed(trial) or trial.variation or found.kind in ("alias", "mutation"))
    if plain and not rivals and trial.is_right_with_dense_results(found) and not alone.is_wrong:
        return _STRIDES_MISHANDLED
    derived = trial.own.transformed and found.name in trial.case.program.outputs and alone.is_differentiated
    # Alone it runs plainly, which says nothing of what only a variation shows.
    varied = trial.variation and not any(rival.failure for rival in rivals)
    if varied or not (rivals or derived) or alone.is_wrong:
        return None
    if derived and alone.has_no_derivative:
        return _NO_DERIVATIVE
    if alone.has_a_wrong_gradient:
        return None
    if derived and alone.defines_no_rule and (rivals or _needs_more_than_a_gradient(alone.placed)):
        return _NOT_TO_BLAME if rivals else _BADLY_TRANSFORMED
    # The function is right by itself, and the program is wrong in another way without it.
    if rivals and not (trial.own.transformed and _is_wrong_elsewhere(found, rivals)):
        return _frameworks_own(trial, rivals[0])
    return None


def _excuse(trial: Trial, found: Mismatch) -> Limit | None:
    if found.failure and found.kind == "exception":
        if declines(trial, found) and not _is_transformed(trial):
            return _declined(trial, found)
        if mode_of(trial.target).compiled:
            return _excuse_compiled_error(trial, found, found.failure)
        if _is_transformed(trial):
            return _excuse_transformed_error(trial, found, found.failure)
    return _excuse_result(trial, found)


def _judged(trial: Trial) -> Verdict:
    functions = tuple(str(each.by) for each in trial.own.called)
    blamed: list[Mismatch] = []
    excused: dict[int, Limit] = {}
    for found in trial.found:
        if limit := _excuse(trial, found):
            excused.setdefault(found.call, limit)
        else:
            blamed.append(OwnMismatch(**vars(found), functions=functions, variation=trial.variation))
    # A function may decline one data set, and take the next.
    limits = [limit for limit in excused.values() if limit.name != _DECLINED]
    taken = [seen for call, seen in enumerate(trial.results) if call not in excused]
    if not blamed and (limits or not taken):
        return Verdict(limit=(limits or list(excused.values()))[0])
    return Verdict(blamed, None, taken, [each.function for each in trial.own.called])


def _is_poisoned(trial: Trial) -> bool:
    known = _poisoned.setdefault(trial.pool, {})
    if trial.target not in known:
        source = replace(trial.source, program=f"{trial.framework.is_poisoned}\nraise LookupError", own_process=False)
        failure = trial.pool.run(source, trial.target)[-1].failure
        known[trial.target] = bool(failure and "builtins.LookupError" in failure.classes)
    return known[trial.target]


def _is_called_directly(trial: Trial) -> bool:
    return not (mode_of(trial.target).compiled or any(isinstance(step, Transform) for step in trial.case.program.steps))


def _varied(trial: Trial) -> Iterator[Verdict]:
    """Each variation adds a run to the plain one, and never takes its place."""
    framework, case = trial.framework, trial.case
    if framework.visible_poison and not _is_poisoned(trial):
        yield _judged(replace(trial, variation=framework.visible_poison))
    # A derivative shows little of the forward pass, which may take another path when it is recorded.
    if not _is_called_directly(trial) or case.typing.memory.written:
        return
    first = replace(trial.emitted, case=case.with_calls(case.calls[:1]))
    for variation in framework.training if any(type_.dtype in FLOATS for type_ in case.program.inputs.values()) else ():
        yield (verdict := _judged(Trial(trial.pool, first, trial.target, trial.reference[:1], variation)))
        if not verdict.limit:
            return


def check_replaced(
    pool: WorkerPool, source: Source, target: Target, expected: Sequence[Expectation], exploring: bool = False
) -> Verdict:
    trial = Trial(pool, source, target, expected)
    if not trial.own.called:
        return Verdict(limit=NOT_CALLED)
    has_guards = trial.framework.has_guards and _is_called_directly(trial) and not mode_of(target).sharded
    # A frame comes first, since without one a stray write corrupts the worker.
    framed = under(FRAMED, trial) if has_guards else Verdict()
    if any(isinstance(found, OwnMismatch) and found.does for found in framed.mismatches):
        return replace(framed, replaced=[each.function for each in trial.own.called])
    verdict = _judged(trial)
    if verdict.limit or verdict.mismatches:
        return verdict
    guarded: Iterable[Verdict] = ()
    if has_guards and not trial.results[0].failure:
        guards = later_guards(trial.case, any(each.in_place for each in trial.own.called), exploring)
        guarded = chain([framed], (under(guard, trial) for guard in guards))
    for varied in chain(_varied(trial), guarded):
        verdict.refused += varied.refused
        if varied.mismatches:
            return replace(verdict, mismatches=varied.mismatches)
    return verdict
