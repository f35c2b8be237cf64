"""`tf:*:graph`: `tf.function` traces the function, and grappler optimises the graph."""

from collections.abc import Mapping

from harness.backends.backend import SELF_CHECK, Switch
from harness.backends.idioms import lane_call
from harness.backends.mode import ANY_PYTHON, ANY_PYTHON_SETTING, Effort, InputTypes
from harness.backends.site import Options, Site, Spellings, listed
from harness.backends.tf.modes.eager import Eager
from oracles.case import Settings
from oracles.ops.transform import Vmap

_OPTIMIZERS = (
    "constant_folding",
    "arithmetic_optimization",
    "remapping",
    "shape_optimization",
    "dependency_optimization",
    "loop_optimization",
)
_WITHOUT_OPTIMIZER = """\
def run(*inputs, compiled=run):
    tf.config.optimizer.set_experimental_options({{"{name}": False}})
    try:
        return compiled(*inputs)
    finally:
        tf.config.optimizer.set_experimental_options({{"{name}": None}})
"""
_SPELLINGS = Spellings()


@_SPELLINGS.of(Vmap)
def vmap(site: Site, op: Vmap) -> Options:
    """With no lane to run, nothing else could tell a graph a size that depends on data."""
    for name, code in site.usual_options():
        if name == "map_fn" and not site.result.shape[op.out_axis] and site.returned:
            call = lane_call(site, op)[1]
            code = str(code).replace(call, f"tf.ensure_shape({call}, {list(site.returned.shape)})")
        yield name, code


def tf_function(function: str, settings: Settings, inputs: InputTypes, options: str = "") -> str:
    """Sizes that differ between calls are unknown, so that one trace serves them all."""
    specs = []
    for types in zip(*inputs, strict=True):
        sizes = [each[0] if len(set(each)) == 1 else None for each in zip(*(t.shape for t in types), strict=True)]
        specs.append(f"tf.TensorSpec({sizes}, tf.{types[0].dtype})")
    signature = f", input_signature=[{listed(specs)}]" if settings.dynamic else ""
    autograph = "" if settings.get(ANY_PYTHON) else ", autograph=False"
    return f"tf.function({function}{autograph}{options}{signature})"


class Graph(Eager):
    builds_on = "eager"
    compiled = differentiable = True
    effort = Effort(share=1.3, keep=0.35, pack=6, operations=9, favours=("matmul",))
    spellings = _SPELLINGS
    settings = ANY_PYTHON_SETTING
    proof = f'assert not tf.executing_eagerly(), "{SELF_CHECK} not traced"'

    def wrap(self, function: str, settings: Settings, inputs: InputTypes) -> str:
        # A trace ignores the scope around its call, and an unplaced node with no GPU kernel goes to the CPU.
        return self.placed(tf_function(self.placed(function), settings, inputs))

    def explored_settings(self, drawn: Settings) -> Settings:
        return super().explored_settings(drawn).replace(**drawn.only(ANY_PYTHON).flags)

    def switches(self, settings: Settings) -> Mapping[str, Switch]:
        return {
            name: Switch(
                f'tf.config.optimizer.set_experimental_options({{"{name}": False}})',
                _WITHOUT_OPTIMIZER.format(name=name),
            )
            for name in _OPTIMIZERS
        }
