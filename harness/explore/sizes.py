"""Learn what large programs cost on a target, such as an interpreter, and give the slow ones a share of its time."""

import statistics
from collections import defaultdict, deque
from collections.abc import Hashable

from harness.check.slowness import SMALL_WORK

_SLOW_SECONDS = 0.5  # a program is slow if it takes longer than this,
_SLOW_FACTOR = 8  # and this many times what a cheap one does, or a tiny one on average
_TINY_WORK = SMALL_WORK // 8
_SLOW_SHARE = 0.3
_CREDIT_SECONDS = 5.0  # for slow programs at the start, so that a short run meets large sizes too
_RECENT = 60


class SizeBudget:
    def __init__(self) -> None:
        # Seconds, by the user's functions that a program calls, and by the power of two of its work.
        self._times: defaultdict[Hashable, dict[int, deque[float]]] = defaultdict(dict)
        self._recent: deque[float] = deque(maxlen=_RECENT)
        self._tiny: deque[float] = deque(maxlen=_RECENT)  # a compiler may take long over a few, whatever their size
        self._credit = _CREDIT_SECONDS

    def _cheap(self) -> float:
        return sorted(self._recent)[len(self._recent) // 4] if self._recent else 0.0

    def _is_slow(self, seconds: float) -> bool:
        usual = max(self._cheap(), statistics.fmean(self._tiny or [0.0]))
        return seconds > max(_SLOW_SECONDS, _SLOW_FACTOR * usual)

    def _expected(self, kind: Hashable, work: int) -> float:
        """A size that has not run is judged by the next smaller: twice the work, twice the time over a cheap one's."""
        times, size, cheap = self._times[kind], work.bit_length(), self._cheap()
        if size in times:
            return statistics.fmean(times[size])
        if not (below := max((each for each in times if each < size), default=0)):
            return cheap
        grown = cheap + float(2 ** (size - below)) * max(0.0, statistics.median_low(times[below]) - cheap)
        return min([grown, *(statistics.fmean(times[each]) for each in times if each > size)])

    def affords(self, kind: Hashable, work: int) -> bool:
        expected = self._expected(kind, work)
        return work <= _TINY_WORK or not self._is_slow(expected) or expected <= self._credit

    def earn(self, seconds: float) -> None:
        """The target has been explored for this long, and slow programs get their share of that."""
        self._credit += _SLOW_SHARE * seconds

    def note(self, kind: Hashable, work: int, seconds: float, others: int = 0) -> None:
        """How long a program took. For a pack, `work` is that of its largest, and `others` how many more it had."""
        self._recent.append(seconds / (1 + others))
        own = max(self._cheap(), seconds - others * statistics.median(self._recent))
        self._times[kind].setdefault(work.bit_length(), deque(maxlen=_RECENT)).append(own)
        if work <= _TINY_WORK and not others:
            self._tiny.append(own)
        self._credit -= own if self._is_slow(own) else 0.0
