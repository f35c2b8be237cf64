import os

os.environ.update(ORT_DISABLE_TELEMETRY="1")

import numpy as np
import torch

import onnxruntime
from torch.utils import _pytree as pytree


def in_runtime(exported, level="ORT_ENABLE_ALL", log_level=4, **named):
    options, cpu = onnxruntime.SessionOptions(), ["CPUExecutionProvider"]
    options.graph_optimization_level = getattr(onnxruntime.GraphOptimizationLevel, level)
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), log_level
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    exported.initialize_inference_session(lambda model: onnxruntime.InferenceSession(model, options, cpu, **named))
    return exported


def free_sizes(x):
    # An axis of size 1 may be there to broadcast, which the exporter takes a free one not to do.
    return [torch.export.Dim.AUTO if size > 1 else None for size in x.shape] if torch.is_tensor(x) else None


def through_onnx(function, dynamic=False, optimize=True, start=in_runtime):
    model, started = torch.nn.Module().eval(), {}

    def forward(named, args):
        state = [*filter(torch.is_tensor, pytree.tree_leaves((named, args))), *model.buffers()]
        if torch.compiler.is_dynamo_compiling():  # the exporter's second try, which cannot read a version
            return model.function(*args, **named), dict(enumerate(state))
        versions = [x._version for x in state]
        results = model.function(*args, **named)
        return results, {place: x for place, x in enumerate(state) if x._version != versions[place]}

    def restored(node, outputs):
        if not isinstance(node, torch.fx.Node):
            return node
        if not torch.is_tensor(node.meta["val"]):
            return next(outputs).item()
        return torch.view_as_complex(next(outputs)) if node.meta["val"].is_complex() else next(outputs)

    def run(*args, **named):
        leaves, structure = pytree.tree_flatten((named, args))
        inputs = list(filter(torch.is_tensor, leaves))
        owners = [x.untyped_storage().data_ptr() for x in inputs]
        types = [(x.dtype, x.shape) if torch.is_tensor(x) else x for x in leaves]
        key = repr((structure, types, [owners.index(each) for each in owners]))
        if key not in started:
            sizes = pytree.tree_map(free_sizes, (named, args)) if dynamic else None
            exported = torch.onnx.export(model, (named, args), dynamic_shapes=sizes, optimize=optimize, verbose=False)
            started[key] = exported.exported_program, start(exported)
        traced, call = started[key]
        nodes, returned = traced.graph.output_node().args[0], traced.call_spec.out_spec
        outputs = iter(call(*inputs) if returned.num_leaves else ())
        values = [restored(node, outputs) for node in nodes[len(nodes) - returned.num_leaves :]]
        results, written = pytree.tree_unflatten(values, returned)
        for place, value in written.items():
            if not torch.allclose(x := [*inputs, *model.buffers()][place], value, 0, 0, equal_nan=True):
                x.detach().copy_(value)
        return results

    model.function, model.forward = function, forward
    run.but = lambda **changed: through_onnx(function, dynamic, **changed)
    return run

def f(x):
    x.data.view(torch.int32)[...] = 2

x = torch.tensor(1.0)
# raises RuntimeError: Constant lifted_tensor_0 is mutated in the forward method. Pls register it as buffer
through_onnx(f)(x)
np.testing.assert_allclose(x.numpy(), 0.0, rtol=0, atol=1.2e-38)
