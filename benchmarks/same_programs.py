"""CPU time for each target to check the same cases, one at a time. Run this file with each build on PYTHONPATH.

It uses only what every release has. Two campaigns draw other programs, which hides a difference of a tenth.
"""

import argparse
import time
from pathlib import Path

from harness.backends.targets import parse_target
from harness.check.case import check_case
from harness.worker.pool import WorkerPool
from oracles.case import Settings
from oracles.case_file import load_case

_CASES = {
    "torch:cpu:eager": 300, "torch:cpu:aot": 25, "torch:cpu:inductor": 6,
    "tf:cpu:eager": 80, "tf:cpu:graph": 50, "tf:cpu:xla": 25,
    "jax:cpu:eager": 12, "jax:cpu:jit": 35,
}  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of cases that both builds can read")
    parser.add_argument("targets", nargs="*", default=list(_CASES))
    options = parser.parse_args()
    # With every mix of settings, TensorFlow would start again for most cases.
    warm_up, *cases = (load_case(path).with_settings(Settings()) for path in sorted(options.folder.glob("*.json")))
    with WorkerPool() as pool:
        for name in options.targets:
            target, count = parse_target(name), _CASES[name]
            check_case(pool, warm_up, target)
            began = time.process_time() + pool.framework_seconds
            for case in cases[:count]:
                check_case(pool, case, target)
            seconds = time.process_time() + pool.framework_seconds - began
            print(f"{name:20}{1000 * seconds / len(cases[:count]):10.1f} ms", flush=True)


if __name__ == "__main__":
    main()
