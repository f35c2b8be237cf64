"""Faults planted in the real frameworks, and one in the reference. A variable in the environment chooses them."""

import os
from importlib import import_module
from pathlib import Path

from benchmarks.faults import lookalikes
from benchmarks.faults.fault import Fault

VARIABLE = "PLANTED_FAULT"
# A fault's name starts with its table. It is planted once that table's module has been imported.
HOSTS = {"torch": "torch", "tf": "tensorflow", "jax": "jax", "reference": "oracles.reference"}


def table(host: str) -> dict[str, Fault]:
    return {fault.name: fault for fault in import_module(f"benchmarks.faults.in_{host}").FAULTS}


def all_faults() -> dict[str, Fault]:
    return {name: fault for host in HOSTS for name, fault in table(host).items()}


def _hook_path() -> str:
    here = Path(__file__).resolve().parent
    return os.pathsep.join(filter(None, [str(here / "hook"), os.environ.get("PYTHONPATH"), str(here.parents[1])]))


def planting_variables(*faults: Fault) -> dict[str, str]:
    """What to add to a process's environment so that it, and every Python process that it starts, has the faults."""
    return {VARIABLE: " ".join(fault.name for fault in faults), "PYTHONPATH": _hook_path()}


def regression_variables(regression: lookalikes.Regression) -> dict[str, str]:
    return {lookalikes.VARIABLE: regression.name, "PYTHONPATH": _hook_path()}
