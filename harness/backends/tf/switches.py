"""The switches of grappler, and of XLA under TensorFlow."""

from harness.backends import xla
from harness.backends.backend import Switch
from harness.backends.site import Target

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
_JIT = "tf.function({}, autograph=False, jit_compile=True)"
_CONSTANT_MASKS = """\
def run(*inputs):
    masks = {place: x.numpy() for place, x in enumerate(inputs) if x.dtype == tf.bool}

    def with_masks(*given):
        return program(*(tf.constant(masks[place]) if place in masks else x for place, x in enumerate(given)))

    return tf.function(with_masks, autograph=False, jit_compile=True)(*inputs)
"""


def switches_of(target: Target) -> dict[str, Switch]:
    if target.mode == "graph":
        return {
            name: Switch(
                f'tf.config.optimizer.set_experimental_options({{"{name}": False}})',
                _WITHOUT_OPTIMIZER.format(name=name),
            )
            for name in _OPTIMIZERS
        }
    if target.mode == "xla":
        masks = Switch("make each mask a constant, so that no size depends on data", _CONSTANT_MASKS)
        return {"dynamic_sizes": masks} | xla.switches_by_flags(target, _JIT)
    return {}
