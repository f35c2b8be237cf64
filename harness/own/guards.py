"""Further runs of a program, in which each call of the user's function is wrapped so that bad addressing shows."""

from functools import cache
from typing import NamedTuple

from harness.backends.site import Target
from harness.worker.helpers import helpers_for
from oracles.case import Case


class Guard(NamedTuple):
    name: str  # of its wrapper in `worker/inside/guards.py`
    words: str  # for a title
    crash: str = ""  # what a crash means under it

    def source(self, target: Target) -> str:
        return _source_of(self.name, target.device == "gpu")


@cache
def _source_of(wrapper: str, on_gpu: bool) -> str:
    return "\n\n".join(helpers_for(wrapper, [wrapper], on_gpu)).strip()


FRAMED = Guard("in_frames", "when other bytes lie around its tensors")
FENCED = Guard(
    "before_fences", "when its tensors end where their memory does", "reads or writes past the end of a tensor"
)
FENCED_BEFORE = Guard(
    "after_fences", "when its tensors start where their memory does", "reads or writes before the start of a tensor"
)
FAR = Guard("with_far_rows", "when the rows of an argument reach past element 2^31")
TELLING = Guard("telling_autograd", "when its writes are watched")

# A drawn program has time for one of these. A read past the end needs the right sizes too, so that fence comes twice.
_TURNS = (FAR, FENCED, FENCED_BEFORE, FENCED)


def later_guards(case: Case, in_place: bool, exploring: bool) -> list[Guard]:
    """Those that follow the plain run. A saved case gets them all, so that it need not say which one it met."""
    has_rows = any(len(type_.shape) > 1 and type_.shape[0] > 2 for type_ in case.typing.types.values())
    turns = [guard for guard in _TURNS if has_rows or guard != FAR]
    placing = [turns[int(case.digest, 16) % len(turns)]] if exploring else dict.fromkeys(turns)
    return [*[TELLING] * in_place, *placing]
