"""Turn a case into Python source for one target. The worker runs this text, and the reproducer is made from it."""

import builtins
import itertools
import keyword
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from harness.backends.backend import NO_EFFECT, SELF_CHECK, Backend, Limit, Switch, UnsupportedError
from harness.backends.idioms import written_back
from harness.backends.mode import Mode
from harness.backends.site import Code, DataFacts, NoSpellingError, Operand, Option, Options, Site, Target, listed
from oracles.case import Call, Case, Settings, View
from oracles.errors import InputError
from oracles.ops.base import Op
from oracles.ops.gather import Index
from oracles.ops.glue import Constant, Detach, Reinterpret, Reshape, Shard, Transpose
from oracles.ops.layout import SpanSum
from oracles.ops.loops import Carrying, Loop
from oracles.ops.order import Arange
from oracles.ops.transform import Backward, Derivative, Transform, Vmap
from oracles.ops.update import Assign
from oracles.program import walk
from oracles.tensor_type import TensorType
from oracles.validate import Typing
from oracles.verdict import Failure

# Picks a step's spelling, given its default and the others that apply, which are only written out on demand.
Chooser = Callable[[Site, Option, Options], Option]

SHARED_WRITES = Limit(
    "shared-writes",
    "tensors are immutable, distributed or exported, so a write to one input cannot show through another",
    "TensorFlow guide, Introduction to Tensors; JAX, The Sharp Bits: in-place updates; "
    "torch/_functorch/_aot_autograd/runtime_wrappers.py: export refuses aliased inputs that are mutated",
)
FIXED_SIZES = Limit("fixed-sizes", "this spelling writes a size into the source, and a later call changes it", "")
NO_SPELLING = Limit("no-spelling", "the back end has no spelling for this operation", "")
NO_DTYPE = Limit("no-dtype", "the framework lacks one of the program's dtypes", "")
NOT_SHARDED = Limit("not-sharded", "a stored case has no `shard` step, so a sharded target would add nothing", "")
IGNORED_SWITCH = Limit(
    "ignored-switch",
    "a case is run with a switch that the framework does not take up, so it says nothing about a cure",
    "",
    raised_as=("builtins.AssertionError",),
    saying=f"^AssertionError: {NO_EFFECT}",
)
NARROW_SUMS = Limit(
    "narrow-sums",
    "no scattered sum in half precision has a wide accumulator here, so one that stalls is no bug",
    "measured for TensorFlow 2.22.0 and JAX 0.10.2; on a GPU each term is an atomic addition in the tensor's dtype",
    lambda site: vars(site.op).get("wide") and (site.mode.on_gpu or not site.mode.sums_widely),
)
_MAY_FALL_BACK = "tensorparity fallback:"
FELL_BACK = Limit(
    "fell-back",
    "with `any_python`, the compiler has left the whole function to eager mode",
    "torch.compile: without fullgraph=True, a frame that cannot be traced, or is recompiled too often, is skipped",
    raised_as=("builtins.AssertionError",),
    saying=f"^AssertionError: {_MAY_FALL_BACK}",
)
COMMON_LIMITS = (SHARED_WRITES, FIXED_SIZES, NO_SPELLING, NO_DTYPE, NOT_SHARDED, IGNORED_SWITCH, NARROW_SUMS, FELL_BACK)

_RESERVED = frozenset((
    *keyword.kwlist, *dir(builtins), "np", "os", "sys", "base64", "zlib", "program", "run", "check", "results",
    "failures", "to_tensor", "to_numpy", "dtype_of", "address_of", "unpack", "faulthandler", "error",
    "lane", "carry", "position", "tape", "addresses", "with_backward", "forward", "loss", "gradients", "symbolic",
    "notes",
))  # fmt: skip
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Source:
    framework: str
    environment: dict[str, str]
    prelude: str
    program: str  # defines `program` and `run`
    written: tuple[str, ...]  # inputs whose final values `run` returns after the outputs
    case: Case  # with the spellings that were used
    spelling_of: dict[int, str]  # by the id of each step of that case, defaults included
    code_of: dict[int, str | Code]  # likewise, what it is written as
    limits: tuple[Limit, ...] = ()  # those that the framework may yet say that the program meets
    own_process: bool = False

    @property
    def trains(self) -> bool:
        return any(isinstance(step, Backward) for step in self.case.program.steps)

    def limit_stated_by(self, failure: Failure) -> Limit | None:
        return next((limit for limit in self.limits if limit.is_stated_by(failure)), None)


def python_name(name: str, backend: Backend) -> str:
    taken = (_RESERVED, backend.imports, *(mode.reserved for mode in backend.modes.values()))
    return f"{name}_" if any(name in names for names in taken) or name in backend.reserved else name


def _unbracketed(expression: str) -> str:
    """Spellers bracket operators so that they can nest. A whole statement reads better without."""
    if not expression.startswith("("):
        return expression
    depths = itertools.accumulate((character == "(") - (character == ")") for character in expression[:-1])
    return expression[1:-1] if all(depths) else expression


def _undoing(view: Op, name: str, viewed: TensorType) -> Op | None:
    """The step that gives what `view` looks at its new value, from that of the view, if a plain one does."""
    parent = view.args[0]
    match view:
        case Index():
            return Assign(out=parent, args=(parent, name), key=view.key)
        case Transpose():
            return Transpose(out=parent, args=(name,), axes=tuple(np.argsort(view.axes).tolist()))
        case Reshape():
            return Reshape(out=parent, args=(name,), shape=viewed.shape)
        case Reinterpret():
            return Reinterpret(out=parent, args=(name,), dtype=viewed.dtype)
        case Detach():
            return Detach(out=parent, args=(name,))
    return None


class _Emitter:
    def __init__(self, mode: Mode, data: DataFacts, settings: Settings, typing: Typing, choose: Chooser | None) -> None:
        self.mode, self.data, self.settings, self.choose = mode, data, settings, choose
        self.backend = self.mode.backend
        self.types = typing.types
        self.written = typing.memory.written
        self.values: dict[str, Operand] = {}
        self.views: dict[str, Op] = {}  # without native views: the step that made each one
        self.outside: list[str] = []
        self.spelling_of: dict[int, str] = {}
        self.code_of: dict[int, str | Code] = {}
        self.limits: list[Limit] = []
        self.last_option: Option = ("", "")
        self.constant_lines: dict[str, str] = {}

    def define(self, name: str, **facts: Any) -> str:
        self.values[name] = Operand(python_name(name, self.backend), *self.types[name], **facts)
        return self.values[name].text

    def block(
        self, steps: Sequence[Op], around: tuple[Transform, ...], lanes: tuple[int, ...]
    ) -> tuple[list[str], tuple[Op, ...]]:
        lines: list[str] = []
        return lines, tuple(self.step(step, lines, around, lanes) for step in steps)

    def site(self, step: Op, around: tuple[Transform, ...] = (), lanes: tuple[int, ...] = ()) -> Site:
        name = step.out or step.args[0]
        return Site(
            op=step,
            args=[self.values[arg] for arg in step.args],
            result=self.types[name],
            out=python_name(name, self.backend),
            mode=self.mode,
            data=self.data,
            names=self.types,
            settings=self.settings,
            around=around,
            lanes=lanes,
            in_place=step.out is None and self.backend.has_views,
        )

    def step(self, step: Op, lines: list[str], around: tuple[Transform, ...], lanes: tuple[int, ...]) -> Op:
        site = self.site(step, around, lanes)
        for limit in (NARROW_SUMS, *self.backend.limits, *self.mode.limits):
            if site.target.device in limit.devices and limit.applies(site):
                if not limit.raised_as:
                    raise UnsupportedError(limit, step.op)
                self.limits.append(limit)
        if isinstance(step, Transform):
            step = self.function(step, site, lines)
        step = self.write(step, site, lines, self.choose)
        self.spelling_of[id(step)], self.code_of[id(step)] = self.last_option
        if step.out:
            constant = step if isinstance(step, Constant) and step.out not in self.written else None
            selects = isinstance(step, Index) and any(arg.dtype == "bool" for arg in site.args[1:])
            splits = isinstance(step, Shard) and any(axis is not None for axis in step.axes)
            inner = [self.values[step.body.result]] if isinstance(step, Transform) else []
            self.define(
                step.out,
                constant=constant,
                mapped=frozenset().union(*(arg.mapped for arg in site.args if not isinstance(step, Arange))),
                selected=selects or any(arg.selected for arg in (*site.args, *inner)),
                split=splits or any(arg.split for arg in site.args),
                transformed=bool(inner and around) or any(arg.transformed for arg in site.args),
                differentiated=any(arg.differentiated for arg in site.args),
            )
            if constant:
                self.constant_lines[lines[-1]] = site.out
            if not around and step.aliasing([arg.type for arg in site.args]) == "view":
                self.views[step.out] = step
        elif not self.backend.has_views:
            self.write_through(step.args[0], lines)
        return step

    def write(self, step: Op, site: Site, lines: list[str], choose: Chooser | None = None) -> Op:
        speller, framework = self.mode.speller(step.op), self.backend.name
        offered = speller(site, step) if speller else ()
        options = (option for option in offered if not self.mode.lacks(site, option))
        if (default := next(options, None)) is None:
            raise UnsupportedError(NO_SPELLING, step.op)
        if not isinstance(default, tuple) or len(default) != 2 or isinstance(default, Code):
            raise InputError(f"{framework}'s speller of {step.op} must yield (name, code), and yields {default!r}")
        if choose:
            name, code = choose(site, default, options)
        else:
            # A stored spelling that does not apply here, perhaps after a reduction, gives way to the default.
            wanted = step.spelling.get(framework, default[0])
            name, code = default if wanted == default[0] else next((o for o in options if o[0] == wanted), default)
        self.last_option = name, code
        expression, before, outside = Code(code) if isinstance(code, str) else code
        self.outside += [each for each in outside if each not in self.outside]
        lines += before
        if expression is not None:
            lines.append(expression if site.in_place else f"{site.out} = {_unbracketed(expression)}")
        spelling = {key: value for key, value in step.spelling.items() if key != framework}
        if name != default[0]:
            spelling[framework] = name
        return step if spelling == step.spelling else step.replace(spelling=spelling)

    def function(self, step: Transform, site: Site, lines: list[str]) -> Transform:
        lanes, body, params = site.lanes, step.body, []
        if isinstance(step, Vmap):
            lanes = (*lanes, step.lanes([arg.type for arg in site.args]))
        for place, (name, arg) in enumerate(zip(body.params, site.args, strict=False)):
            mapped = isinstance(step, Vmap) and step.in_axes[place] is not None
            depths = arg.mapped | {len(lanes)} if mapped else arg.mapped
            if isinstance(step, Carrying) and not place:  # after the first step, the state varies with everything
                depths, arg = depths.union(*(each.mapped for each in site.args)), replace(arg, transformed=True)
            if isinstance(step, Loop) and place == len(body.params) - 1:  # the counter need not vary as its bound does
                arg = replace(arg, transformed=True)
            sources = site.args if isinstance(step, Carrying) and not place else [arg]
            tracked = (isinstance(step, Derivative) and not place) or any(each.differentiated for each in sources)
            facts = {"selected": arg.selected, "transformed": arg.transformed, "differentiated": tracked}
            params.append(self.define(name, mapped=depths, **facts))
        inner, steps = self.block(body.steps, (*site.around, step), lanes)
        site.body, site.returned = site.temporary("body"), self.types[body.result]
        lines.append(f"def {site.body}({listed(params)}):")
        lines += [f"    {line}" for line in (*inner, f"return {self.values[body.result]}")]
        return step.replace(body=body.replace(steps=steps))

    def write_through(self, name: str, lines: list[str]) -> None:
        """`name` has a new value. Carry it up to the tensor that it views, then derive the other views again."""
        fresh = {name}
        while view := self.views.get(name):
            parent = view.args[0]
            if back := _undoing(view, name, self.types[parent]):
                self.write(back, self.site(back), lines)
            else:
                lines.append(f"{self.values[parent]} = {written_back(self.site(view), self.values[name])}")
            name = parent
            fresh.add(name)
        for other, view in self.views.items():
            if other not in fresh and view.args[0] in fresh:
                self.write(view, self.site(view), lines)
                fresh.add(other)

    def without_unused_constants(self, lines: list[str]) -> list[str]:
        """A constant that every user wrote as a Python number needs no line."""
        if not self.constant_lines:
            return lines
        used = set(_WORD.findall(" ".join(line for line in lines if line.strip() not in self.constant_lines)))
        return [line for line in lines if self.constant_lines.get(line.strip(), "") in used | {""}]


def _has_arithmetic(case: Case) -> bool:
    """Anything that does more than move and compare its data."""
    for step, _ in walk(case.program.steps):
        function = vars(step).get("fn") or vars(step).get("combine")
        if (
            step.family in ("matmul", "attention")
            or isinstance(step, Derivative | SpanSum)
            or function not in (None, "set", "min", "max")
        ):
            return True
    return False


def data_facts(case: Case) -> DataFacts:
    arrays = [
        a for call in case.calls for a in (*call.inputs.values(), *call.buffers.values()) if not isinstance(a, View)
    ]
    resized = any(case.program_for(call) is not case.program for call in case.calls)
    special = [array for array in arrays if array.dtype.kind in "fc" and not np.isfinite(array).all()]
    nan = bool(special) and (any(np.isnan(array).any() for array in special) or _has_arithmetic(case))
    # Any bits may be those of a NaN.
    from_bits = any(isinstance(step, Reinterpret) for step in case.program.steps)
    shapes = ([call.inputs[name].shape for call in case.calls] for name in case.program.inputs if resized)
    from_one = any(1 in sizes and len(set(sizes)) > 1 for each in shapes for sizes in zip(*each, strict=True))
    return DataFacts(bool(special) or from_bits, nan or from_bits, resized, from_one)


def _writes_shared_memory(case: Case, call: Call) -> bool:
    views = call.views()
    buffers = [view.buffer for view in views.values()]
    return any(buffers.count(view.buffer) > 1 for name, view in views.items() if name in case.typing.memory.written)


def _with_backward(backend: Backend, params: str, trained: Mapping[int, str]) -> str:
    """`trained` has, by its place among the results, the parameter of each forward pass."""
    losses = [f"results[{place}]" for place in trained]
    lines = (
        *backend.training_step(f"forward({params})", list(trained.values()), losses),
        f"[{listed(losses)}] = gradients",
        "return results",
    )
    inner = "".join(f"        {line}\n" for line in lines)
    return f"def with_backward(forward):\n    def run({params}):\n{inner}\n    return run"


def _emit_sized(case: Case, call: Call, mode: Mode, data: DataFacts, choose: Chooser | None = None) -> Source:
    program, backend, settings = case.program, mode.backend, case.settings
    typing = case.typing if case.program_for(call) is program else case.typing_for(call.contiguous())
    emitter = _Emitter(mode, data, settings, typing, choose)
    params = [emitter.define(name) for name in program.inputs]
    lines, steps = emitter.block(program.steps, (), ())
    written = () if backend.has_views else tuple(name for name in program.inputs if name in emitter.written)
    returned = [emitter.values[name] for name in (*program.outputs, *written)]
    trained = {
        program.outputs.index(s.out or ""): emitter.values[s.args[0]].text for s in steps if isinstance(s, Backward)
    }
    calls = case.calls if data.resized else (call,)
    inputs = [list(case.program_for(each).inputs.values()) for each in calls]
    launch = mode.wrap("with_backward(program)" if trained and not mode.differentiable else "program", settings, inputs)
    if trained:
        lines += backend.before_training([value for place, value in enumerate(returned) if place not in trained])
        emitter.outside.append(_with_backward(backend, listed(params), trained))
        launch = f"with_backward({launch})" if mode.differentiable else launch
    proof = mode.proof
    if mode.may_break_graphs(settings):
        proof = proof.replace(SELF_CHECK, _MAY_FALL_BACK)
        emitter.limits.append(FELL_BACK)
    body = [proof, *emitter.without_unused_constants([*lines, f"return [{listed(returned)}]"])]
    text = [f"def program({listed(params)}):", *(f"    {line}" for line in body if line), "", ""]
    text += [helpers, "", ""] if (helpers := mode.helpers(settings, inputs).strip()) else []
    text.append(f"run = {launch}")
    return Source(
        backend.name,
        mode.environment(settings),
        backend.prelude(mode.target.device, settings) + mode.prelude(settings),
        "\n".join([*emitter.outside, "", "", *text] if emitter.outside else text) + "\n",
        written,
        case.respelled(steps),
        emitter.spelling_of,
        emitter.code_of,
        tuple(dict.fromkeys(emitter.limits)),
    )


def emit(case: Case, backend: Backend, target: Target, choose: Chooser | None = None) -> Source:
    """The source for `case`, in its stored spellings or those that `choose` picks. Raises UnsupportedError."""
    mode = backend.mode(target)
    if any(type_.dtype not in backend.dtypes for type_ in case.typing.types.values()):
        raise UnsupportedError(NO_DTYPE)
    if not (backend.has_views and mode.keeps_aliases) and any(_writes_shared_memory(case, call) for call in case.calls):
        raise UnsupportedError(SHARED_WRITES)
    data = data_facts(case)
    try:
        source = _emit_sized(case, case.calls[0], mode, data, choose)
    except NoSpellingError:
        raise UnsupportedError(NO_SPELLING) from None
    sized = {tuple(given.shape for given in call.inputs.values()): call for call in case.calls} if data.resized else {}
    for call in sized.values():
        if _emit_sized(source.case, call, mode, data).program != source.program:
            raise UnsupportedError(FIXED_SIZES)
    return source


def switched(source: Source, switch: Switch) -> Source:
    text, training = switch.source, re.sub(r"\bprogram\b", "with_backward(program)", switch.source)
    if source.trains and training != text:  # it compiles the program anew
        text = f"{text}\nrun = with_backward(run)" if "run = with_backward(" in source.program else training
    return replace(
        source,
        environment={**source.environment, **switch.environment},
        program=f"{source.program}{text}\n",
        limits=(*source.limits, IGNORED_SWITCH),
        own_process=switch.own_process,
    )
