"""From a mismatch to its smallest case and its trigger."""

import contextlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.calls.afford import Costs
from harness.calls.shrink import plainest, shrunk
from harness.calls.trials import Edit, Trials
from harness.calls.trigger import Experiments, has_feature
from harness.calls.variations import Variations
from harness.calls.verdict import Judged, Wrong
from harness.calls.workers import UsersCodeError
from oracles.function_case import FunctionCase
from reports.trigger import Feature, Trigger

_CLEAR_EXCESS = 3.0  # a reduction that ends at the very edge of a bound convinces nobody
_OTHER_DATA = 3  # seeds, where a call is cheap and a bug may need its data
_SEEDS_FOR_A_FEATURE = 30
_CHEAP_SECONDS = 0.3
_HANG_SECONDS = 5.0


@dataclass
class Investigation:
    trials: Trials
    target: Target
    case: FunctionCase
    judged: Judged
    costs: Costs
    variations: Variations
    has_time: Callable[[], bool]
    regressed: Callable[[FunctionCase, Judged], Judged] = lambda case, judged: judged  # as `Triage` has it
    improved: Callable[[], None] = lambda: None
    is_complete: bool = True
    _seen: dict[str, Judged] = field(default_factory=dict)
    _is_cheap: bool = True

    @property
    def wrong(self) -> Wrong:
        assert self.judged.wrong
        return self.judged.wrong

    def _run(self, case: FunctionCase, edit: Edit | None = None) -> Judged:
        if not edit and case.digest in self._seen:
            return self._seen[case.digest]
        if not self.has_time():
            self.is_complete = False
            return Judged(refusal="out of time")
        began, pool = time.monotonic(), self.trials.workers.pool
        if self.case.earlier and not mode_of(self.target).compiled:  # it depends on what the process has kept
            pool.renew(self.target)
        try:
            with pool.within(_HANG_SECONDS) if self.wrong.kind == "hang" else contextlib.nullcontext():
                judged = self.trials.run(case, self.target, edit=edit, quickly=True)
        except UsersCodeError as error:  # the search reports it, if it draws such a call too
            judged = Judged(refusal=str(error))
        if self.wrong.part == "stray" and case.last.layouts != self.case.last.layouts:
            pool.renew(self.target)  # without its frame, the write has corrupted the worker's memory
        self._is_cheap = time.monotonic() - began < _CHEAP_SECONDS
        self.costs.learn(case.last, judged)
        if not edit and not judged.wrong:
            self._seen[case.digest] = judged
        return judged

    def _is_alike(self, wrong: Wrong | None) -> bool:
        return bool(
            wrong and wrong.symptom == self.wrong.symptom and wrong.excess >= min(_CLEAR_EXCESS, self.wrong.excess)
        )

    def _smaller(self, case: FunctionCase) -> FunctionCase | None:
        is_resized = case.last.sizes != self.case.last.sizes
        for more in range(_OTHER_DATA if is_resized else 1):
            tried = case.but(seed=case.last.seed + more)
            if self._is_alike((judged := self.regressed(tried, self._run(tried))).wrong):
                self.case, self.judged = tried, judged
                self.improved()
                return tried
            if not (self._is_cheap and judged.passed):
                break
        return None

    def simplify(self) -> None:
        """Without the earlier calls, layouts and gradients that it does not need. Its sizes stay."""
        plainest(self.case, self.trials.subject, self._smaller)

    def shrink(self) -> None:
        """It keeps the first case if the last, judged with all care in a fresh process, passes."""
        first = self.case, self.judged
        shrunk(self.case, self.trials.subject, self._smaller)
        if self.case != first[0] and self.wrong.elements:
            self.trials.workers.pool.renew(self.target)
            judged = self.regressed(self.case, self.trials.run(self.case, self.target))
            self.case, self.judged = (self.case, judged) if judged.wrong else first

    def _with_features(self, case: FunctionCase, data: Mapping[str, Feature]) -> FunctionCase | None:
        for seed in range(case.last.seed, case.last.seed + _SEEDS_FOR_A_FEATURE):
            with contextlib.suppress(UsersCodeError):
                tensors = self.trials.made(case.last.but(seed=seed)).content.get("tensors", {})
                if all(path in tensors and has_feature(tensors[path]["values"], each) for path, each in data.items()):
                    return case.but(seed=seed)
        return None

    def _fails(self, case: FunctionCase, data: Mapping[str, Feature], edit: Edit | None) -> bool | None:
        is_resized = case.last.sizes != self.case.last.sizes
        if is_resized and (
            self.wrong.kind == "hang" or mode_of(self.target).compiled or not self.costs.affords(case.last)
        ):
            return None
        for more in range(1 if edit or case.last.layouts != self.case.last.layouts else _OTHER_DATA):
            tried = self._with_features(case.but(seed=case.last.seed + more), data)
            if tried is None or (judged := self._run(tried, edit)).refusal:
                return None
            if judged.wrong or mode_of(self.target).compiled:
                break
        return bool(judged.wrong)

    def trigger(self) -> Trigger:
        given = self.trials.made(self.case.last).content
        return Experiments(self.trials.subject, self.case, given, self.variations, self._fails).trigger()
