"""Inductor's graph passes without its code generation. The graph that they leave is run step by step."""

from harness.backends.backend import Switch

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
WITHOUT_CODE_GENERATION = Switch(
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
SCREEN = Switch("run inductor's graph passes alone", _PASSES_ONLY + _WITHOUT_DYNAMO)
