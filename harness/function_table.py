"""Write the table of functions that `--op` takes, by spelling many programs: `python -m harness.function_table`."""

import json

from harness.backends import BUILT_IN
from harness.backends.functions import TABLE, Table, measured_table, sample_cases
from harness.backends.site import Target

_PROGRAMS = 15_000


def function_tables(programs: int) -> dict[str, Table]:
    cases = list(sample_cases(programs))
    return {
        kind.name: measured_table([kind().mode(Target(kind.name, "cpu", name)) for name in kind.modes], cases)
        for kind in BUILT_IN
    }


if __name__ == "__main__":
    frameworks = [
        f' "{framework}": {{\n' + ",\n".join(f'  "{name}": {json.dumps(ops)}' for name, ops in functions.items())
        for framework, functions in function_tables(_PROGRAMS).items()
    ]
    TABLE.write_text("{\n" + "\n },\n".join(frameworks) + "\n }\n}\n", encoding="utf-8")
