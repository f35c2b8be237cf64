"""The switches of torch.compile."""

from harness.backends.backend import Switch
from harness.backends.site import Target, keywords
from oracles.case import Settings


def _setting(config: str, name: str, value: object) -> Switch:
    module = f"torch.{config}.config"
    return Switch(
        f"{module}.{name} = {value!r}", f"import {module}\nrun = {module}.patch({{{name!r}: {value!r}}})(run)"
    )


_TRACING = {
    "view_replay": _setting("_functorch", "view_replay_for_aliased_outputs", False),
    "automatic_dynamic_shapes": _setting("_dynamo", "automatic_dynamic_shapes", False),
    "symbolic_floats": _setting("_dynamo", "specialize_float", True),
}
_INDUCTOR = {
    "remove_noop_ops": _setting("_inductor", "disabled_passes", "remove_noop_ops"),
    "reinplace_inplaceable_ops": _setting("_inductor", "disabled_passes", "reinplace_inplaceable_ops"),
    "constant_folding": _setting("_inductor", "joint_graph_constant_folding", False),
    "pattern_matcher": _setting("_inductor", "pattern_matcher", False),
    "fusion": _setting("_inductor", "max_fusion_size", 1),
    "wide_intermediates": _setting("_inductor", "emulate_precision_casts", True),
}
_INDUCTOR_ON_CPU = {"vectorization": _setting("_inductor", "cpp.simdlen", 1)}

# These names are private. In a release that lacks one, the case raises another error, and the shortcut is not taken.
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


run = torch.compile(program, backend=without_code, fullgraph=True)
"""
WITHOUT_CODE_GENERATION = Switch("run inductor's graph passes, and the graph that they leave", _PASSES_ONLY)


def _without_recomputation(settings: Settings) -> Switch:
    backend = 'backend="aot_eager_default_partitioner"'
    call = f"torch.compile(program, {backend}, fullgraph=True{keywords(dynamic=settings.dynamic or None)})"
    return Switch(f"torch.compile(program, {backend})", f"run = {call}")


def switches_of(target: Target, settings: Settings) -> dict[str, Switch]:
    # A bug of tracing shows in `aot` too, and its cause is sought there.
    if target.mode == "inductor":
        return _INDUCTOR | (_INDUCTOR_ON_CPU if target.device == "cpu" else {})
    if target.mode == "triton":
        return _INDUCTOR
    return _TRACING | {"recomputation": _without_recomputation(settings)} if target.compiled else {}
