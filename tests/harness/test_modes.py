"""A mode wraps any callable, and not only a program that was emitted."""

import textwrap
from dataclasses import replace

import pytest

from harness.backends.emit import emit
from harness.backends.targets import mode_of
from harness.check.selection import select_targets
from oracles.case import Settings
from tests.harness.shorthand import case_of, step

CASE = case_of({"x": "float32[2]"}, [step("copy", "y", "x")], ["y"], {"x": [1, 2]})
# An object with state, a keyword argument and a dict of results.
LAYER = """
class Layer({base}):
    weight = to_tensor(np.array([10, 20]), "float32")

    def {method}(self, x, *, bias):
{proof}
        return {{"sum": x * self.weight + bias}}

{helpers}
wrapped = {wrapped}


def run(x):
    return [wrapped(x, bias=x)["sum"]]
"""


def layer_results(pool, target):
    mode, inputs = mode_of(target), [list(CASE.program.inputs.values())]
    base, method = ("torch.nn.Module", "forward") if target.framework == "torch" else ("", "__call__")
    program = LAYER.format(
        base=base,
        method=method,
        proof=textwrap.indent(mode.proof, " " * 8),
        helpers=mode.helpers(Settings(), inputs),
        wrapped=mode.wrap("Layer()", Settings(), inputs),
    )
    (result,) = pool.run(replace(emit(CASE, mode.backend, target), program=program), target)
    assert result.failure is None
    return result.outputs["y"].array.tolist()


@pytest.mark.parametrize("target", select_targets(["*:cpu:*"]).targets, ids=str)
def test_a_layer_runs_in_every_mode(pool, target):
    assert layer_results(pool, target) == [11, 42]
