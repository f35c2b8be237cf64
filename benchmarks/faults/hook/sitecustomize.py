"""Python runs this at start-up when its folder is on PYTHONPATH. It plants a fault just after its host's import."""

import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from benchmarks.faults import HOSTS, VARIABLE, table
from benchmarks.faults.lookalikes import plant_chosen


class PlantAfterImport:
    def __init__(self, fault: str) -> None:
        self.fault, self.host = fault, fault.partition("-")[0]
        self.searching = False

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if name != HOSTS[self.host] or self.searching:
            return None
        self.searching = True
        try:
            spec = find_spec(name)
        finally:
            self.searching = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_plant(module: ModuleType) -> None:
                execute(module)
                table(self.host)[self.fault].plant()

            spec.loader.exec_module = execute_and_plant  # type: ignore[method-assign]
        return spec


for chosen in os.environ.get(VARIABLE, "").split():
    sys.meta_path.insert(0, PlantAfterImport(chosen))
plant_chosen()
