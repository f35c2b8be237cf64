"""`torch:cpu:onnx`: `torch.onnx.export` writes the function as an ONNX model, and ONNX Runtime runs that."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from harness.backends.backend import Limit, Switch
from harness.backends.mode import Effort, InputTypes, Mode, Parts
from harness.backends.site import Option, Site, keywords
from harness.backends.torch.modes.aot import Aot
from harness.backends.torch.modes.aoti import Aoti
from oracles.case import Call, Case, Settings
from oracles.dtypes import COMPLEXES
from oracles.ops.base import Op
from oracles.ops.glue import Reduce
from oracles.ops.keys import advanced_parts_adjacent, place_key
from oracles.ops.layout import SpanSum
from oracles.ops.order import Searchsorted, Sorting
from oracles.ops.update import Assign
from oracles.reference.estimate import Estimate
from oracles.reference.interpreter import expectation

# Otherwise the runtime's official builds report to Microsoft, from the import on.
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1"}

# A model has only tensors, and writes none. So what the function writes is returned too, and copied back.
_THROUGH_ONNX = """\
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
"""

# All that a reproducer needs, if its program writes no input and has real numbers and fixed sizes.
_PLAINLY = """
def through_onnx(function):
    model = torch.nn.Module().eval()
    model.forward = function
    return lambda *args: torch.onnx.export(model, args, verbose=False)(*args){only}"""

# A model is at fault, and is left to fail as before, if the checker rejects it, or evaluator and runtime both raise.
# The evaluator alone would run much that the specification forbids.
_IN_EVALUATOR = """\
def in_evaluator(exported):
    import onnx.reference

    try:
        onnx.checker.check_model(exported.model_proto, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return in_runtime(exported)
    evaluator = onnx.reference.ReferenceEvaluator(exported.model_proto)

    def run(*inputs):
        arrays = [(torch.view_as_real(x) if x.is_complex() else x).numpy(force=True) for x in inputs]
        try:
            outputs = evaluator.run(None, dict(zip(evaluator.input_names, arrays)))
        except Exception:
            in_runtime(exported)(*inputs)
            raise
        return [torch.from_numpy(np.array(x)) for x in outputs]

    return run
"""

# The runtime says only in its log, and so on the standard error, which of its optimizers have changed the graph.
_WITHOUT_OPTIMIZERS = """\
def without_optimizers(exported):
    import os, re, tempfile

    with tempfile.TemporaryFile() as log, open(os.dup(2), "wb") as usual:
        os.dup2(log.fileno(), 2)
        try:
            return in_runtime(exported, log_level=1, disabled_optimizers={names})
        finally:
            os.dup2(usual.fileno(), 2)
            log.seek(0)
            changed = re.findall(r"GraphTransformer (\\w+) modified: 1", log.read().decode(errors="replace"))
            notes.update(["session", *(f"the optimizer {{name}}" for name in changed)])


run = run.but(start=without_optimizers)
"""

# Half of an export goes on listing the same translations. A release without these private names is only slower.
_KEEP_TRANSLATIONS = """\
import contextlib, functools

with contextlib.suppress(AttributeError):
    registry = torch.onnx._internal.exporter._registration.ONNXRegistry
    if not hasattr(registry.from_torchlib, "cache_info"):
        registry.from_torchlib = staticmethod(functools.cache(registry.from_torchlib))
"""

_RUNTIME, _OPTIMIZATIONS = "onnxruntime", "graph_optimizations"
# These have other spellings, which the exporter does translate.
_UNTRANSLATED = re.compile(r"_foreach_|index_reduce|masked_select|\.put_?\(")
_LEFT_OUT = (*Aoti.effort.leaves_out, "layouts", "reinterpret", "long_sum", *COMPLEXES, "bfloat16", "int8", "int16")
_SUMMED_EXACTLY = {"int32": 2**31 - 1, "int64": 2**53}
_ERRORS = "onnxruntime.capi.onnxruntime_pybind11_state"


def _has_dtype(site: Site, *dtypes: str) -> bool:
    return not {site.result.dtype, *(x.dtype for x in site.args)}.isdisjoint(dtypes)


_NAN_ORDER = Limit(
    "onnx-nan-order",
    "a call brings NaN to a minimum, a maximum, a sort or a search, where ONNX does not say what it gives",
    "ONNX's operators: Max, Min, Clip, ReduceMax, ArgMax, TopK and the scatters give NaN no place",
)
_LARGE_SUM = Limit(
    "onnx-large-sum",
    "a call may sum integers past the range of int32, or past 2^53, where the runtime saturates or rounds",
    "ONNX's ReduceSum leaves overflow open; onnxruntime's reduction_ops.h sums integers as doubles; onnxruntime#28743",
)
_LIMITS = (
    _NAN_ORDER,
    _LARGE_SUM,
    Limit(
        "onnx-translation",
        "the exporter has no translation for an operator, or for this use of it",
        "its errors say so; torch/onnx/_internal/exporter/_dispatching.py, and onnxscript's torch_lib",
        lambda site: True,
        raised_as=("torch.onnx._internal.exporter._errors.ConversionError",),
        saying=r"^DispatchError: No ONNX function found|^(NotImplemented|Assertion)Error: .*(support|expects a)",
        evident=True,
    ),
    Limit(
        "onnx-dtype",
        "many of ONNX's operators are not defined for booleans, bfloat16 or integers below 32 bits",
        "ONNX's operators: the type constraints of MatMul, ReduceSum, ArgMax and others",
        lambda site: _has_dtype(site, "bool", "bfloat16", "int8", "int16", "uint8"),
        raised_as=(f"{_ERRORS}.InvalidGraph", f"{_ERRORS}.Fail"),
        saying=r"Type 'tensor\((bool|bfloat16|u?int8|int16)\)' of input parameter .* is invalid",
        evident=True,
    ),
    Limit(
        "onnxruntime-kernel",
        "the runtime has no CPU kernel for an operator at a dtype other than float32",
        "onnxruntime's docs/OperatorKernels.md lists the types of each; its errors say so",
        lambda site: {site.result.dtype, *(x.dtype for x in site.args[:1])} != {"float32"},
        raised_as=(f"{_ERRORS}.NotImplemented", f"{_ERRORS}.RuntimeException", f"{_ERRORS}.Fail"),
        saying=r"Could not find an implementation for|data type is not supported with",
        evident=True,
    ),
    Limit(
        "export-mapped-size",
        "under a vmap, export cannot ask for a size or an offset that a mask or an index of rank 0 decides",
        "its error says that the batching rule for aten::sym_size or its like is not implemented; measured in 2.13.0",
        lambda site: site.batching,
        raised_as=("builtins.RuntimeError",),
        saying=r"Batching rule not implemented for aten::sym_",
        evident=True,
    ),
    *Aoti.limits,  # the exporter starts with `torch.export`
)


def _left_open(op: Op, args: Sequence[Estimate], result: Estimate) -> Limit | None:
    function = vars(op).get("fn") or vars(op).get("combine")
    if function in ("min", "max") or isinstance(op, Sorting | Searchsorted):
        return _NAN_ORDER if any(np.isnan(x.value).any() for x in args) else None
    if result.dtype in _SUMMED_EXACTLY and (op.family == "matmul" or isinstance(op, Reduce | SpanSum)):
        factors = args if op.family == "matmul" else args[:1]
        largest_term = math.prod(np.abs(x.value.astype(np.float64)).max(initial=0) for x in factors)
        if largest_term * max(x.value.size for x in factors) > _SUMMED_EXACTLY[result.dtype]:
            return _LARGE_SUM
    return None


def _has_a_refused_mask(site: Site) -> bool:
    """The exporter writes through one mask of the first axes, or through a mask of rank 1 for each of them.

    A mask beside an index array is left to be refused: the other spelling reads with that key, which goes wrong.
    """
    if not isinstance(site.op, Assign):
        return False
    x, *indices, _ = site.args
    parts = place_key(site.op.key, x.rank, [index.type for index in indices])
    if not advanced_parts_adjacent(parts) or any(part.kind in ("array", "flag") for part in parts):
        return False
    parts = [part for part in parts if part.kind != "int" and (part.width or part.kind != "ellipsis")]
    while parts and parts[-1].kind != "mask":
        parts.pop()
    return len(parts) > 1 and not all(part.kind == "mask" and part.width == 1 for part in parts)


def _suspects(notes: Collection[str], cures: Collection[str]) -> list[list[str]]:
    return [sorted(note for note in notes if note != "session")] if _OPTIMIZATIONS in cures else []


def _without(parts: Sequence[str]) -> Switch:
    names = [part.removeprefix("the optimizer ") for part in parts]
    workaround = f"onnxruntime.InferenceSession(model, disabled_optimizers={names})"
    return Switch(workaround, _WITHOUT_OPTIMIZERS.format(names=names))


def _at_level(level: str) -> Switch:
    workaround = f"options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.{level}"
    return Switch(workaround, f"run = run.but(start=lambda exported: in_runtime(exported, {level!r}))")


class Onnx(Mode):
    builds_on = "aot"  # AOTAutograd makes the exported graph functional
    compiled = sizes_from_data = True
    keeps_aliases = False
    options = ("dynamic",)
    devices = ("cpu",)
    default = False  # its packages are often there for other reasons, and must not change what a run does
    optional = True
    releases = ">=2.9"
    needs = dict.fromkeys(("onnxscript", "onnxruntime"), "ONNX is not installed; pip install 'tensorparity[onnx]'")
    # So many programs raise that a pack would mostly have to be run again.
    effort = Effort(share=3.0, keep=0.3, reduce_seconds=90.0, operations=7, leaves_out=_LEFT_OUT)
    limits = _LIMITS
    parts = Parts("session", _suspects, _without)
    reserved = frozenset(("onnxruntime", "pytree", "through_onnx", "in_runtime"))
    proof = Aoti.proof  # `is_in_onnx_export` is false in the exporter's second try, with Dynamo
    cleanup = _KEEP_TRANSLATIONS + Aot.cleanup

    def prelude(self, settings: Settings) -> str:
        return _THROUGH_ONNX

    def wrap(self, function: str, settings: Settings, inputs: InputTypes) -> str:
        return f"through_onnx({function}{keywords(dynamic=settings.dynamic or None)})"

    def script_opening(self, case: Case, bare: bool) -> tuple[list[str], list[str]]:
        program, typing = case.program, case.typing
        writes = any(typing.memory.roots[name] & typing.memory.written for name in program.inputs)
        if not bare or writes or case.settings.dynamic or any(x.dtype in COMPLEXES for x in typing.types.values()):
            return super().script_opening(case, bare)
        return [], [_PLAINLY.format(only="[0]" * (len(program.outputs) == 1))]

    def script_environment(self) -> dict[str, str]:
        return NO_TELEMETRY

    def switches(self, settings: Settings) -> Mapping[str, Switch]:
        return {
            "exporter_optimizer": Switch("torch.onnx.export(..., optimize=False)", "run = run.but(optimize=False)"),
            _OPTIMIZATIONS: _at_level("ORT_DISABLE_ALL"),
            "extended_optimizations": _at_level("ORT_ENABLE_BASIC"),
            _RUNTIME: Switch(
                "onnx.reference.ReferenceEvaluator(model)", f"{_IN_EVALUATOR}\n\nrun = run.but(start=in_evaluator)"
            ),
        }

    def blame(self, cures: Collection[str], not_cures: Collection[str]) -> str:
        if _RUNTIME in cures:
            return "ONNX Runtime is to blame: the same model is right in ONNX's reference evaluator."
        if _RUNTIME in not_cures:
            return "The exporter is to blame: it gives no valid model, or one that is wrong in ONNX's evaluator too."
        return "ONNX's reference evaluator could not say which side is to blame." if cures or not_cures else ""

    def limit_met_by(self, case: Case, call: Call) -> Limit | None:
        met: list[Limit | None] = []
        expectation(case, call, lambda op, args, result: met.append(_left_open(op, args, result)))
        return next(filter(None, met), None)

    def lacks(self, site: Site, option: Option) -> bool:
        name, code = option[0], str(option[1])
        if name in ("setitem", "augmented", "index_put") and _has_a_refused_mask(site):
            return True
        return bool(_UNTRANSLATED.search(code)) or ("scaled_dot_product_attention" in code and site.result.rank != 4)
