"""`torch:cpu:aoti`: `torch.export` captures the function, and AOTInductor builds a shared library from the graph."""

from collections.abc import Mapping

from harness.backends.backend import SELF_CHECK, Limit, Switch
from harness.backends.mode import Effort, InputTypes, Mode
from harness.backends.torch.modes.aot import Aot
from harness.backends.torch.modes.inductor import PASSES_ON_CPU
from oracles.case import Settings
from oracles.ops.transform import Derivative

# A package checks nothing about its inputs. It is right only for the sizes, strides and sharing that it was exported
# with, so a call that differs in one gets another. The wrapper only calls kernels, and builds faster unoptimised.
_AHEAD_OF_TIME = """\
def ahead_of_time(function):
    model, packages = torch.nn.Module(), {}
    model.function = function
    model.forward = lambda *args, **named: model.function(*args, **named)

    def run(*args, **named):
        leaves, structure = torch.utils._pytree.tree_flatten((args, named))
        owners = [x.untyped_storage().data_ptr() for x in leaves if torch.is_tensor(x)]
        layouts = [(x.dtype, x.shape, x.stride(), x.storage_offset()) if torch.is_tensor(x) else x for x in leaves]
        key = repr((structure, layouts, [owners.index(each) for each in owners]))
        if key not in packages:
            exported = torch.export.export(model, args, named)
            options = {"aot_inductor.compile_wrapper_opt_level": "O0"}
            path = torch._inductor.aoti_compile_and_package(exported, inductor_configs=options)
            packages[key] = torch._inductor.aoti_load_package(path)
        return packages[key](*args, **named)

    return run
"""

_LEFT_OUT = ("drop", "derivative", "second_derivative", "backward")
_LIMITS = (
    Limit(
        "export-reverse-mode",
        "an exported graph is for inference, and export cannot trace a gradient",
        "torch/_functorch/predispatch.py lets export trace only vmap and jvp; pytorch#125984; measured in 2.13.0",
        lambda site: isinstance(site.op, Derivative) and not site.op.is_forward,
    ),
    *Aot.limits,  # export refuses to branch on data with Dynamo's error, and Dynamo traces its control flow
)


class Aoti(Mode):
    builds_on = "inductor"
    compiled = True
    keeps_aliases = False  # export makes the graph functional, which removes aliasing
    devices = ("cpu",)  # on a GPU it needs a CUDA toolkit, which the wheels do not bring
    default = False  # one package costs several times what `inductor` takes for a program
    optional = True
    releases = ">=2.8"
    effort = Effort(share=6.0, keep=0.2, pack=14, reduce_seconds=400.0, operations=8, leaves_out=_LEFT_OUT)
    limits = _LIMITS
    reserved = frozenset(("ahead_of_time",))
    proof = f'assert torch.compiler.is_exporting(), "{SELF_CHECK} not exported"'
    cleanup = f"del run  # a loaded package keeps a temporary folder\n{Aot.cleanup}"

    def wrap(self, function: str, settings: Settings, inputs: InputTypes) -> str:
        return f"ahead_of_time({function})"

    def helpers(self, settings: Settings, inputs: InputTypes) -> str:
        return _AHEAD_OF_TIME

    def switches(self, settings: Settings) -> Mapping[str, Switch]:
        return PASSES_ON_CPU

    def explored_settings(self, drawn: Settings) -> Settings:
        return super().explored_settings(drawn).replace(dynamic=False)  # every size is exported by itself
