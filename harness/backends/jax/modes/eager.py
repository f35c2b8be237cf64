"""`jax:*:eager`: each operation is compiled by itself, so it is slow and shows little that `jit` does not."""

from collections.abc import Mapping

from harness.backends import xla
from harness.backends.backend import Switch
from harness.backends.mode import Effort, Mode
from oracles.case import Settings


class Eager(Mode):
    compiler = "xla"
    effort = Effort(share=0.3, keep=0.1, reduce_seconds=60.0, operations=7)

    def switches(self, settings: Settings) -> Mapping[str, Switch]:
        return xla.switches_by_flags(self.target, "jax.jit({})")
