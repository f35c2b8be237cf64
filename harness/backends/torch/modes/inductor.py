"""`torch:*:inductor`: `torch.compile` as people use it."""

from collections.abc import Hashable, Mapping

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.backends.backend import Switch
from harness.backends.mode import Effort, InputTypes
from harness.backends.torch.modes.aot import Aot, configured, torch_compile
from harness.backends.torch.modes.inductor_build import JOINED_KERNELS, SHARED_KERNELS, UNBUILT_KERNELS
from harness.backends.torch.modes.inductor_parts import INDUCTOR_PARTS
from oracles.case import Case, Settings
from oracles.dtypes import COMPLEXES
from oracles.ops.transform import Backward

# The wrapper only calls kernels. Built apart from them and unoptimised, it compiles in a little over half the time.
_CPP_WRAPPER = (
    '{"cpp_wrapper": True, "cpp_wrapper_build_separate": True, "aot_inductor.compile_wrapper_opt_level": "O0"}'
)
_WRAPPER_RELEASES = ">=2.8"

# Those of tracing are left out: such a bug shows in `aot` too, and its cause is sought there.
PASSES = {
    "remove_noop_ops": configured("_inductor", "disabled_passes", "remove_noop_ops"),
    "reinplace_inplaceable_ops": configured("_inductor", "disabled_passes", "reinplace_inplaceable_ops"),
    "constant_folding": configured("_inductor", "joint_graph_constant_folding", False),
    "pattern_matcher": configured("_inductor", "pattern_matcher", False),
    "fusion": configured("_inductor", "max_fusion_size", 1),
    "wide_intermediates": configured("_inductor", "emulate_precision_casts", True),
}
PASSES_ON_CPU = PASSES | {"vectorization": configured("_inductor", "cpp.simdlen", 1)}

# The graph passes without code generation: the graph that they leave is run step by step.
# These names are private. In a release that lacks one, the case raises another error, which decides nothing.
_PASSES_ONLY = """\
class Passed(torch.fx.Interpreter):
    def call_function(self, target, args, kwargs):
        result = super().call_function(target, args, kwargs)
        # Inductor takes a list operation in place to return its list.
        return args[0] if result is None and "_foreach_" in str(target) else result


def passes_only(graph, inputs, is_inference=False, **_):
    from torch._inductor import compile_fx, fx_passes, virtualized

    fx_passes.post_grad.view_to_reshape(graph)
    with torch.no_grad():
        mode = compile_fx.fake_tensor_prop(graph, inputs)
    with virtualized.V.set_fake_mode(mode):
        compile_fx._recursive_post_grad_passes(graph, is_inference=is_inference)
    return torch._functorch.aot_autograd.make_boxed_func(Passed(graph).run)


def without_code(graph, inputs):
    from torch._inductor.compile_fx import compile_fx

    return compile_fx(graph, inputs, inner_compile=passes_only)


"""
_WITHOUT_CODE_GENERATION = Switch(
    "run inductor's graph passes, and the graph that they leave",
    f"{_PASSES_ONLY}run = torch.compile(program, backend=without_code, fullgraph=True)\n",
)

# Dynamo takes over half of the time, and the `aot` mode tests it. AOTAutograd can trace a function by itself.
_WITHOUT_DYNAMO = """\
def without_dynamo(function):
    from unittest import mock

    from torch._guards import TracingContext, tracing
    from torch._subclasses import FakeTensorMode
    from torch.fx.experimental.symbolic_shapes import ShapeEnv

    module, compiled = torch.nn.Module(), {}
    module.forward = function

    def run(*inputs):
        owners = [x.untyped_storage().data_ptr() for x in inputs]
        layouts = tuple((x.shape, x.stride(), x.storage_offset(), owners.index(at)) for x, at in zip(inputs, owners))
        if layouts not in compiled:
            mode = FakeTensorMode(shape_env=ShapeEnv(), allow_non_fake_inputs=True)
            with tracing(TracingContext(mode)), mock.patch.object(torch.compiler, "_is_compiling_flag", True):
                compiled[layouts] = without_code(module, [mode.from_tensor(x, static_shapes=True) for x in inputs])
        return compiled[layouts](*inputs)

    return run


run = without_dynamo(program)
"""
_SCREEN = Switch("run inductor's graph passes alone", _PASSES_ONLY + _WITHOUT_DYNAMO)


class Inductor(Aot):
    builds_on = "aot"
    checks_indices = False
    # Its C++ wrapper has bugs of its own, and two more headers that take 14 seconds to precompile.
    effort = Effort(
        share=6.0,
        keep=0.2,
        pack=14,
        quick=0.25,
        quick_from=200,
        reduce_seconds=240.0,
        operations=8,
        leaves_out=("drop",),
        favours=("attention", "matmul", "addmm"),
    )
    settings = {"cpp_wrapper": "on the CPU, inductor builds one C++ file for the whole graph"}
    releases_with = {"cpp_wrapper_build_separate": _WRAPPER_RELEASES}
    shortcut = _WITHOUT_CODE_GENERATION
    screen = _SCREEN
    unbuilt = UNBUILT_KERNELS
    parts = INDUCTOR_PARTS

    def wrap(self, function: str, settings: Settings, inputs: InputTypes) -> str:
        # On a GPU the wrapper needs a CUDA toolkit, which the wheels do not bring.
        wrapped = settings.get("cpp_wrapper") and not self.on_gpu
        return torch_compile(function, settings, options=_CPP_WRAPPER if wrapped else None)

    def switches(self, settings: Settings) -> Mapping[str, Switch]:
        return PASSES if self.on_gpu else PASSES_ON_CPU

    def quick_build(self) -> Switch | None:
        return None if self.on_gpu else JOINED_KERNELS

    def shared_build(self, settings: Settings) -> Switch | None:
        return None if self.on_gpu or settings.get("cpp_wrapper") else SHARED_KERNELS

    def pack_key(self, case: Case) -> Hashable:
        # One training step takes its whole pack through autograd, and gives it a second graph to build.
        return any(isinstance(step, Backward) for step in case.program.steps)

    def quick_settings(self, case: Case, release: Version) -> Settings:
        # Complex values get no kernels, and calling ATen for them from C++ takes headers that cost five seconds.
        real = not any(type_.dtype in COMPLEXES for type_ in case.typing.types.values())
        wrapped = real and not self.on_gpu and release in SpecifierSet(_WRAPPER_RELEASES)
        return case.settings.replace(cpp_wrapper=wrapped)
