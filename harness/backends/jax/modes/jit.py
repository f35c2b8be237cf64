"""`jax:*:jit`: XLA compiles the whole function."""

from collections.abc import Hashable, Mapping

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.backends import xla
from harness.backends.backend import SELF_CHECK, Limit, Switch
from harness.backends.mode import Effort, InputTypes, Mode
from harness.backends.site import keywords, listed
from oracles.case import Case, Settings

# Every pass over the graph still runs, and only the machine code is made another way, in a third of the time.
# XLA's options come and go, so these are used only in the releases where they were tried.
_QUICK_CODEGEN: xla.Options = {"xla_cpu_use_fusion_emitters": False, "xla_backend_optimization_level": 0}
_QUICK_RELEASES = "==0.10.*"

# Sums and multiples of one symbol that agree for two of its values agree for all. So sizes that were equal in every
# call can differ only if they round or clamp a symbol, or have two. Any other difference is a shape rule's bug.
_ROUNDED_SYMBOL = r"\b(floordiv|mod|min|max)\([^)]*\bn\d+\b"
_TWO_SYMBOLS = r"\b(?P<first>n\d+)\b.*\b(?!(?P=first)\b)n\d+\b"
_LIMITS = (
    Limit(
        "symbolic-size",
        "a function that is traced for symbolic sizes cannot branch on one, or use one as a Python number",
        "JAX documentation, Shape polymorphism: errors in presence of shape polymorphism",
        lambda site: site.data.resized,
        raised_as=(
            "jax.errors.InconclusiveDimensionOperation",
            "jax._src.core.InconclusiveDimensionOperation",
        ),
    ),
    Limit(
        "symbolic-shape",
        "shapes that agree in every call are refused unless they agree for every value of a symbolic size",
        "JAX documentation, Shape polymorphism: errors in presence of shape polymorphism",
        lambda site: site.data.resized,
        raised_as=("builtins.TypeError", "builtins.ValueError"),
        saying=rf"(?i)^(?=.*(shape|dimension|size)).*({_ROUNDED_SYMBOL}|{_TWO_SYMBOLS})",
    ),
    Limit(
        "symbolic-broadcast",
        "a symbolic size is not broadcast, even in a call where it is 1",
        "JAX documentation, Shape polymorphism: errors in presence of shape polymorphism",
        lambda site: site.data.resized_from_one,
        raised_as=("builtins.TypeError", "builtins.ValueError"),
        saying=r"(?i)incompatible shapes for broadcasting.*\bn\d+\b",
    ),
)


def _symbolic(inputs: InputTypes) -> str:
    """A function that traces a program once for all calls. Axes that change together share a symbol."""
    symbols: dict[tuple[int, ...], str] = {}
    specs = []
    for types in zip(*inputs, strict=True):
        axes = zip(*(type_.shape for type_ in types), strict=True)
        shape = [sizes[0] if len(set(sizes)) == 1 else symbols.setdefault(sizes, f"n{len(symbols)}") for sizes in axes]
        specs.append(f'jax.ShapeDtypeStruct([{listed(shape)}], "{types[0].dtype}")')
    names, least = listed(symbols.values()), [f"{name} >= {min(sizes)}" for sizes, name in symbols.items()]
    made = f'    [{names}] = jax.export.symbolic_shape("{names}", constraints={least})\n' if symbols else ""
    return f"def symbolic(function):\n{made}    return jax.export.export(jax.jit(function))({listed(specs)}).call"


def _jit(function: str, options: xla.Options, dynamic: bool = False) -> str:
    return f"jax.jit({f'symbolic({function})' if dynamic else function}{keywords(compiler_options=options or None)})"


class Jit(Mode):
    builds_on = "eager"
    compiled = True
    compiler = "xla"
    quick_for_kernels = True  # one compilation for a whole kernel is quicker than one for each of its steps
    effort = Effort(share=2.4, head_start=10.0, keep=0.25, pack=10, quick=0.7, reduce_seconds=60.0, operations=9)
    limits = _LIMITS
    settings = {"quick_codegen": "XLA uses its older emitters, and does not optimise the machine code"}
    releases_with = {"xla_cpu_use_fusion_emitters": _QUICK_RELEASES}
    proof = f'assert not jax.config.jax_disable_jit, "{SELF_CHECK} not compiled"'

    def _options(self, settings: Settings) -> xla.Options:
        return _QUICK_CODEGEN if settings.get("quick_codegen") and not self.on_gpu else {}

    def wrap(self, function: str, settings: Settings, inputs: InputTypes) -> str:
        return _jit(function, self._options(settings), settings.dynamic)

    def helpers(self, settings: Settings, inputs: InputTypes) -> str:
        return _symbolic(inputs) if settings.dynamic else ""

    def switches(self, settings: Settings) -> Mapping[str, Switch]:
        usual = self._options(settings)
        return {
            name: Switch(_jit("program", options), f"run = {_jit('program', usual | options, settings.dynamic)}")
            for name, options in xla.options_for(self.target).items()
        }

    def quick_settings(self, case: Case, release: Version) -> Settings:
        return case.settings.replace(quick_codegen=not self.on_gpu and release in SpecifierSet(_QUICK_RELEASES))

    def pack_key(self, case: Case) -> Hashable | None:
        return None if case.settings.dynamic else ()  # a comparison of symbolic sizes is often refused
