"""The arithmetic behind the benchmarks' figures, and the breadth of the fault tables."""

from benchmarks.endurance import Sample, drift
from benchmarks.faults import HOSTS, all_faults, table
from benchmarks.planted import Score, totals
from benchmarks.speed import Rates, rates
from benchmarks.time_to_find import median_seconds
from harness.backends.targets import target_names
from reports.run import TargetRun
from strategies.features import FAMILIES


def test_every_family_has_faults_and_the_basic_ones_in_every_framework():
    assert {fault.family for fault in all_faults().values()} == set(FAMILIES)
    for host in HOSTS.keys() - {"reference"}:
        assert {fault.family for fault in table(host).values()} >= {"gather", "vmap", "matmul", "update"}


def test_a_fault_is_named_after_its_table_and_has_real_targets():
    assert all(name.startswith(f"{host}-") for host in HOSTS for name in table(host))
    assert {target for fault in all_faults().values() for target in fault.targets.split()} <= set(target_names())


def test_a_fault_that_was_never_reduced_is_not_small():
    scores = [
        Score("small", "", "", found=True, found_after=2, operations=3, findings=["a"]),
        Score("large", "", "", found=True, found_after=4, operations=4, findings=["b", "c"]),
        Score("unreduced", "", "", found=True, found_after=9, findings=["d", "e", "f"]),
        Score("missed", "", "", bad_reproducers=["g"]),
    ]
    assert totals(scores) == {
        "faults": 4,
        "found": 3 / 4,
        "small": 1 / 3,
        "findings_per_fault": 2,
        "median_found_after": 4,
        "bad_reproducers": 1,
    }


def test_rates_are_per_cpu_second():
    counts = {"programs": 100, "executions": 800, "operations": 550, "sequences": 90}
    record = TargetRun(status="ran", cpu_seconds=4, framework_seconds=3, **counts)
    assert rates(record) == Rates(100, 25, 200, 8, 5.5, 90, 0.25)


def test_a_miss_counts_as_the_cap():
    assert median_seconds([3, None, None], cap=120) == 120


def test_drift_prices_each_part_by_its_own_programs():
    points = [(1, 0, 0), (3, 10, 1), (2, 20, 5)]
    samples = [Sample(gb, {"t": TargetRun(status="ran", programs=n, cpu_seconds=cpu)}) for gb, n, cpu in points]
    assert drift(samples, parts=2) == {"mean GB": [2, 2.5], "peak GB": [3, 3], "t": [100, 400]}
