"""`tf:*:eager`: the function as it is, with every operation on the target's device."""

from collections.abc import Hashable, Sequence

from harness.backends.backend import Limit
from harness.backends.emit import data_facts
from harness.backends.mode import Effort, InputTypes, Mode
from oracles.case import Case, Settings

# These trace a graph even in eager mode, at up to a hundred times the cost, and graph mode covers that.
_TRACING = ("vectorized_map", ".jacobian(", "ForwardAccumulator")

_ON_DEVICE = """\
def on_device(function):
    def placed(*args, **named):
        with tf.device(DEVICE):
            return function(*args, **named)

    return placed
"""


class Eager(Mode):
    checks_indices = True
    effort = Effort(share=1.1, head_start=8.0, spellings=2, slow_code=_TRACING, operations=9)
    reserved = frozenset(("on_device",))
    limits: Sequence[Limit] = (
        Limit(
            "gpu-dtype",
            "outside XLA, int32 tensors stay on the host, so no GPU kernel would be tested",
            "TensorFlow's XLA guide, Known issues: int32 variables are always placed on the host",
            lambda site: site.op.family and site.result.dtype == "int32",
            devices=("gpu",),
        ),
        Limit(
            "gpu-kernel",
            "there is no GPU kernel for an operation at a dtype other than float32",
            "common_runtime/eager/context.cc: SelectDevice raises this when soft placement is off",
            lambda site: {site.result.dtype, *(x.dtype for x in site.args)} != {"float32"},
            raised_as=("tensorflow.python.framework.errors_impl.InvalidArgumentError",),
            saying=r"Could not satisfy (explicit )?device specification",
            devices=("gpu",),
        ),
    )

    def placed(self, function: str) -> str:
        return f"on_device({function})" if self.on_gpu else function

    def wrap(self, function: str, settings: Settings, inputs: InputTypes) -> str:
        return self.placed(function)

    def helpers(self, settings: Settings, inputs: InputTypes) -> str:
        return _ON_DEVICE if self.on_gpu else ""

    def pack_key(self, case: Case) -> Hashable | None:
        return data_facts(case)  # limits and spellings depend on them
