"""Write the table of functions that `--op` takes, by spelling many programs: `python -m harness.function_table`."""

import contextlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterable

from harness.backends import backends
from harness.backends.backend import UnsupportedError
from harness.backends.emit import emit
from harness.backends.functions import TABLE, calls_in
from harness.backends.site import Option, Options, Site, Target
from strategies.batches import batch, batch_features
from strategies.features import FAMILIES

_BATCHES = 700
_LEAST_SHARE = 0.1  # of the rate at which the readiest operation calls a function


def function_table(batches: Iterable[int]) -> dict[str, dict[str, list[str]]]:
    steps: Counter[tuple[str, str]] = Counter()
    callers: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def note(site: Site, default: Option, others: Options) -> Option:
        framework = site.target.framework
        steps[framework, site.op.op] += 1
        for function in set().union(*(calls_in(code) for _, code in (default, *others))):
            callers[framework, function][site.op.op] += 1
        return default

    for number in batches:
        features = batch_features(0, number, FAMILIES)
        for draft in () if features.misuse else batch(0, number, features):
            for name, backend in backends().items():
                with contextlib.suppress(UnsupportedError):
                    emit(
                        draft.with_zeros(),
                        backend,
                        Target(name, "cpu", backend.modes[number % len(backend.modes)]),
                        note,
                    )
    table: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    for (framework, function), counts in sorted(callers.items()):
        rates = {op: count / steps[framework, op] for op, count in counts.items()}
        table[framework][function] = sorted(op for op in rates if rates[op] >= _LEAST_SHARE * max(rates.values()))
    return table


if __name__ == "__main__":
    frameworks = [
        f' "{framework}": {{\n' + ",\n".join(f'  "{name}": {json.dumps(ops)}' for name, ops in functions.items())
        for framework, functions in function_table(range(_BATCHES)).items()
    ]
    TABLE.write_text("{\n" + "\n },\n".join(frameworks) + "\n }\n}\n", encoding="utf-8")
