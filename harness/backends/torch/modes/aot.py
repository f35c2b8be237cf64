"""`torch:*:aot`: Dynamo and AOTAutograd trace the function, and ATen's kernels run the graph."""

import textwrap
from collections.abc import Mapping, Sequence

from harness.backends.backend import SELF_CHECK, Limit, Switch
from harness.backends.mode import ANY_PYTHON, ANY_PYTHON_SETTING, Effort, InputTypes, Mode
from harness.backends.site import Site, keywords
from harness.backends.torch.custom_operators import CUSTOM_OPERATORS
from oracles.case import Settings
from oracles.dtypes import INTEGERS
from oracles.ops.addressing import Addressed, IndexTuples
from oracles.ops.layout import SpanFill, SpanSum, Strided
from oracles.ops.loops import Carrying
from oracles.ops.misuse import Misuse
from oracles.ops.transform import Transform

_DATA_DEPENDENT = "torch.fx.experimental.symbolic_shapes.GuardOnDataDependentSymNode"

# A failed compilation can leave a forward-mode level or a transform open, which would fail later programs.
_CLEANUP = """\
while globals().get("switched_off"):
    switched_off.pop().close()
if not globals().get("cases_wait"):
    torch.compiler.reset()
with torch.autograd.forward_ad.dual_level():
    assert torch.ones(1).requires_grad_().neg().requires_grad
"""


def until_cleanup(source: str) -> str:
    """For source that registers its changes with the ExitStack `undo`.

    They must outlast `run`, since a backward graph is compiled only when the first gradient is asked for.
    """
    return f"""\
def switch_off():
    import contextlib

    with contextlib.ExitStack() as undo:
{textwrap.indent(source, " " * 8)}
        globals().setdefault("switched_off", []).append(undo.pop_all())


switch_off()"""


def configured(part: str, name: str, value: object) -> Switch:
    module = f"torch.{part}.config"
    patch = f"import {module}\nundo.enter_context({module}.patch({{{name!r}: {value!r}}}))"
    return Switch(f"{module}.{name} = {value!r}", until_cleanup(patch))


def torch_compile(function: str, settings: Settings, backend: str | None = None, options: str | None = None) -> str:
    rest = keywords(
        backend=backend,
        fullgraph=settings.get("fullgraph") or not settings.get(ANY_PYTHON) or None,
        dynamic=settings.dynamic or None,
        options=options,
    )
    return f"torch.compile({function}{rest})"


def _may_break_the_graph(site: Site) -> bool:
    indices = site.args[1:] if isinstance(site.op, Addressed | SpanFill | SpanSum) else []
    scalar_rank = int(isinstance(site.op, IndexTuples))  # one tuple is written as an index of rank 0 for each axis
    reads_data = any(x.dtype == "bool" or (x.dtype in INTEGERS and x.rank <= scalar_rank) for x in indices)
    return reads_data or isinstance(site.op, Transform | Misuse)


class Aot(Mode):
    builds_on = "eager"
    options = ("fullgraph", "dynamic")
    compiled = breaks_graphs = differentiable = checks_indices = sums_widely = True
    effort = Effort(share=2.1, keep=0.2, pack=6, reduce_seconds=90.0, operations=9, leaves_out=("drop",))
    proof = f'assert torch.compiler.is_compiling(), "{SELF_CHECK} not compiled"'
    cleanup = _CLEANUP
    settings = ANY_PYTHON_SETTING
    spellings = CUSTOM_OPERATORS
    limits: Sequence[Limit] = (
        Limit(
            "graph-break",
            "Dynamo cannot capture every transform, mask or index of rank 0, so part of the program would run eagerly",
            "torch.compile: with fullgraph=True, a graph break raises an error",
            _may_break_the_graph,
            raised_as=("torch._dynamo.exc.Unsupported", "torch._dynamo.exc.UserError", _DATA_DEPENDENT),
            # The root cause. Dynamo also wraps an operator's own error in Unsupported, and that is a finding.
            saying=r"^(Unsupported|UserError|GuardOnDataDependentSymNode|Dynamic\w+|DataDependent\w+): (?!Observed)",
            unless=r"likely to be a Dynamo bug|INTERNAL ASSERT FAILED",
            evident=True,
        ),
        Limit(
            "operand-aliasing",
            "torch's loops and branches take no state that shares memory with a tensor that their body also reads",
            "torch/_dynamo/variables/higher_order_ops.py: it says that higher order ops do not support aliasing",
            lambda site: isinstance(site.op, Carrying),
            raised_as=("torch._dynamo.exc.UncapturedHigherOrderOpError",),
            saying=r"Encountered aliasing during higher order op tracing",
            evident=True,
        ),
        Limit(
            "strided-view-write",
            "a write through as_strided is refused unless that is the only view between it and the tensor",
            "aten/src/ATen/FunctionalStorageImpl.cpp: its error says that as_strided() is non-compositional",
            lambda site: isinstance(site.op, Strided) and site.op.view,
            raised_as=("builtins.RuntimeError",),
            saying=r"encountered a mutation on a view chain of length \d+, where view \d+ was an as_strided",
            evident=True,
        ),
    )

    def wrap(self, function: str, settings: Settings, inputs: InputTypes) -> str:
        return torch_compile(function, settings, backend='"aot_eager"')

    def explored_settings(self, drawn: Settings) -> Settings:
        # Graphs break in Dynamo. To a later stage each part is one more program, at the cost of one more compilation.
        flags = drawn.only(ANY_PYTHON).flags if self.target.mode == "aot" else {}
        return super().explored_settings(drawn).replace(**flags)

    def switches(self, settings: Settings) -> Mapping[str, Switch]:
        saves_all = '"aot_eager_default_partitioner"'
        return {
            "view_replay": configured("_functorch", "view_replay_for_aliased_outputs", False),
            "automatic_dynamic_shapes": configured("_dynamo", "automatic_dynamic_shapes", False),
            "symbolic_floats": configured("_dynamo", "specialize_float", True),
            "recomputation": Switch(
                f"torch.compile(program, backend={saves_all})", f"run = {torch_compile('program', settings, saves_all)}"
            ),
        }
