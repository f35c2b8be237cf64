"""What it takes to judge a user's function in each framework. A back end that is not here gets the defaults."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from harness.backends import backends
from harness.backends.emit import Source
from harness.own import poison
from oracles.case import Case
from oracles.dtypes import WIDEST


class Variation(NamedTuple):
    """One more way to run a program, beside the plain one. The same results are expected."""

    name: str  # of the decorator that `source` defines
    source: str
    words: str  # for a title
    differentiates: bool = False

    def applied_to(self, source: Source) -> Source:
        return replace(source, program=f"{source.program}\n{self.source}\nrun = {self.name}(run)\n")


@dataclass(frozen=True)
class Framework:
    packages: tuple[str, ...] = ()  # whose frames are not the user's
    rule_modules: tuple[str, ...] = ()  # those that call a derivative or a batching rule that the user wrote
    batching_module: str = ""  # the one of those that calls a batching rule
    # How it says that it cannot map, differentiate or trace a function: patterns for the class and the message.
    refusals: tuple[str, ...] = ()
    untraceable: str = "(?!)"  # one more, which counts only where eager mode does not raise
    relayed: str = "(?!)"  # a pattern for an error of the function's that its compiler raises as its own
    # Its plain reverse mode runs the function on real tensors, so an error there is no failure to trace.
    records_eagerly: bool = False
    training: tuple[Variation, ...] = ()  # each is for a function that the one before cannot judge
    # Defines `has_derivative(function, args, named, in_place)`. Empty: it never loses a derivative without an error.
    has_derivative: str = ""
    # Defines the wrapper `dense`, after which a function's result has plain strides; it notes each copy.
    dense: str = ""
    # Every derivative that a user defines passes through this file. Empty: without one, differentiating raises.
    custom_derivative_file: str = ""
    poison: str = ""  # source after which uninitialised tensors hold what no program expects
    is_poisoned: str = ""  # a statement that raises where that has no effect
    visible_poison: Variation | None = None
    has_guards: bool = False
    narrow: str = ""  # restores the default that a worker changes for the sake of 64-bit values

    def settings_for(self, case: Case) -> str:
        """What follows a worker's prelude, or a script's settings."""
        wide = any(type_.dtype in WIDEST for type_ in case.typing.types.values())
        return "" if wide else self.narrow


_TRAINING = "when its inputs need gradients"

_TORCH_BACKWARD = """\
        for each in [results] if torch.is_tensor(results) else results:
            if each.requires_grad:
                each.real.sum().backward(retain_graph=True)
"""
_TORCH_TRAINING = """\
def training(function):
    def tracked(*inputs):
        results = function(*(x.detach().requires_grad_(x.is_floating_point()) for x in inputs))
{backward}\
        return results.detach() if torch.is_tensor(results) else [each.detach() for each in results]

    return tracked
"""

_TORCH_DENSE = """\
def dense(function, in_place):
    def call(*args, **named):
        result = function(*args, **named)
        # A result whose elements share memory cannot be written to, which is the function's fault.
        if in_place or result.is_contiguous() or 0 in result.stride():
            return result
        notes.add("copied")
        return result.contiguous()

    return call
"""
_TORCH_HAS_DERIVATIVE = """\
def has_derivative(function, args, named, in_place):
    def tracked(x):
        return x.detach().requires_grad_().clone() if torch.is_tensor(x) and x.is_floating_point() else x

    args = [list(map(tracked, each)) if isinstance(each, list) else tracked(each) for each in args]
    before = args[0].grad_fn if in_place else None
    result = function(*args, **{name: tracked(each) for name, each in named.items()})
    results = [args[0]] if in_place else result if isinstance(result, (tuple, list)) else [result]
    return any(each.requires_grad and each.grad_fn is not before for each in results)
"""

_JAX_TRAINING = """\
def training(function):
    return lambda *inputs: jax.vjp(function, *inputs)[0]
"""

_TF_HAS_DERIVATIVE = """\
def has_derivative(function, args, named, in_place):
    floats = [x for x in tf.nest.flatten([args, named]) if tf.is_tensor(x) and x.dtype.is_floating]
    with tf.GradientTape() as tape:
        tape.watch(floats)
        result = function(*args, **named)
    return any(each is not None for each in tape.gradient(result, floats))
"""

_FRAMEWORKS = {
    "torch": Framework(
        packages=("torch", "sympy"),
        rule_modules=("torch.autograd.function", "torch._functorch.autograd_function", "torch._library.autograd"),
        batching_module="torch._functorch.autograd_function",
        refusals=(
            r"must override the setup_context|does not have vmap support|You must implement (either )?the \w+",
            r"^RuntimeError: vmap: |Batching rule not implemented|NYI: .*(vmap|functorch)",
            r"Cannot access (data pointer|storage) of|is not supported under vmap",
            r"Can't call numpy\(\) on Tensor that requires grad|Can't export tensors that require gradient",
            r"don't support automatic differentiation|no autograd formula was registered|@once_differentiable",
            r"derivative for \S+ is not implemented|Trying to use forward AD with",
            r"being called inside of a functorch transform|within a functorch transform",
            r"^(Unsupported|UserError|GuardOnDataDependent\w*|Dynamic\w+|DataDependent\w+): (?!Observed)",
            r"no fake impl registered|^UnsupportedOperatorException|not supported for tensor subclasses",
            r"its data is not allocated yet",
        ),
        # The assertions are inductor's, on a result that is not as its fake kernel said.
        relayed=r"^(Unsupported: Observed|Observed|TorchRuntimeError|AssertionError: (expected size|wrong number of))",
        records_eagerly=True,
        training=tuple(
            Variation("training", _TORCH_TRAINING.format(backward=backward), _TRAINING, differentiates=True)
            for backward in (_TORCH_BACKWARD, "")
        ),
        has_derivative=_TORCH_HAS_DERIVATIVE,
        dense=_TORCH_DENSE,
        custom_derivative_file="torch/autograd/function.py",
        poison=poison.POISON,
        is_poisoned=poison.IS_POISONED,
        has_guards=True,
        visible_poison=Variation("filling_empty", poison.FILLING_EMPTY, "when torch.empty is filled"),
    ),
    "jax": Framework(
        packages=("jax", "jaxlib"),
        rule_modules=("jax._src.custom_derivatives", "jax._src.custom_batching"),
        batching_module="jax._src.custom_batching",
        refusals=(
            r"^(Tracer\w+Error|ConcretizationTypeError|NonConcreteBooleanIndexError|InconclusiveDimensionOperation)",
            r"can't apply forward-mode autodiff|Pure callbacks do not support|cannot be differentiated",
            r"[Rr]ule for \S+ not implemented|Reverse-mode differentiation does not work|Linearization failed",
            r"Traced<|Tracer\b|traced array|vmap_method|_DimExpr",
        ),
        training=(Variation("training", _JAX_TRAINING, _TRAINING, differentiates=True),),
        narrow='jax.config.update("jax_enable_x64", False)',
    ),
    "tf": Framework(
        packages=("tensorflow",),
        rule_modules=("tensorflow.python.ops.custom_gradient",),
        refusals=(r"^OperatorNotAllowedInGraphError|[Ss]ymbolic ?(tf\.)?Tensor|No gradient defined|gradient registry",),
        untraceable="'NoneType'|None values not supported",  # a size that is unknown in a graph
        has_derivative=_TF_HAS_DERIVATIVE,
        custom_derivative_file="ops/custom_gradient.py",
    ),
    "mlx": Framework(
        packages=("mlx",),
        refusals=(r"Attempting to eval an array during function transformations|\[Primitive::\w+\] Not implemented",),
    ),
}


def framework_of(name: str) -> Framework:
    return _FRAMEWORKS.get(name) or Framework(packages=(backends()[name].package,))
