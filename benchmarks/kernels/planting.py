"""Let `kernel.some_bug` be the kernel with that bug."""

from collections.abc import Callable
from functools import partial
from typing import Any


class Plantable:
    def __init__(self, kernel: Callable[..., Any]) -> None:
        self.kernel = kernel

    def __call__(self, *args: Any, **named: Any) -> Any:
        return self.kernel("", *args, **named)

    def __getattr__(self, bug: str) -> Callable[..., Any]:
        if bug.startswith("_"):
            raise AttributeError(bug)
        return partial(self.kernel, bug)
