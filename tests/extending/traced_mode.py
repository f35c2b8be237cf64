"""A mode that lives outside the package, and is added to PyTorch."""

from harness.backends.backend import SELF_CHECK
from harness.backends.mode import Mode


class Traced(Mode):
    builds_on = "eager"
    compiled = True
    settings = {"strict_trace": "the tracer warns of a list of results"}
    proof = f'assert torch.jit.is_tracing(), "{SELF_CHECK} not traced"'

    def helpers(self, settings, inputs):
        strict = bool(settings.get("strict_trace"))
        return f"""
def traced(function):
    def run(*inputs):
        copies = tuple(x.clone() for x in inputs)
        return torch.jit.trace(function, copies, check_trace=False, strict={strict})(*inputs)
    return run
"""

    def wrap(self, function, settings, inputs):
        return f"traced({function})"
