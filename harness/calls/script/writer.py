"""A reproducer's check of the value that is wrong, and the script around it."""

import re

import numpy as np

from harness.backends import backends
from harness.backends.targets import mode_of
from harness.calls.script.calling import Calling, indented, notation_of
from harness.calls.subject import NUMPY, Code
from harness.calls.verdict import Elements
from harness.calls.workers import SETTINGS, environment_of
from harness.own.poison import looks_unwritten
from harness.script.opening import environment_lines, path_lines
from harness.worker.helpers import STANDARD_MODULES, helpers_for

_MODULES = {
    **{
        name: f"import {name}"
        for name in sorted((*STANDARD_MODULES, "faulthandler", "inspect", "os", "random", "re", "sys"))
    },
    "mock": "from unittest import mock",
}
_HELPERS = (
    "new_tensors",
    "stray_writes",
    "poison_new_memory",
    "incoming",
    "strided",
    "to_card",
    "variables_in",
    "holding",
)


def _packages() -> dict[str, str]:
    """The statement that imports each, by the name that it binds."""
    modules = {"ml_dtypes": "ml_dtypes", "np": "numpy"}
    modules |= {name: module for each in backends().values() for name, module in each.imports.items()}
    lines = {name: f"import {module}" + f" as {name}" * (name != module) for name, module in sorted(modules.items())}
    return lines | {"nnx": "from flax import nnx"}


def importable() -> set[str]:
    """A script imports each of these names that it has before a dot."""
    return {*_MODULES, *_packages()}


class Script(Calling):
    def _value(self, code: Code) -> str:
        """The one that is wrong."""
        wrong, tensors, framework = self.wrong, list(self.given["tensors"]), code.framework
        path = re.sub(r"\.(\d+)\b", r"[\1]", wrong.path) if wrong.path not in tensors else wrong.path
        path = re.sub(r"^self\b", code.dotted, path)
        if wrong.part in ("gradient", "lost"):
            written = self.judged.facts.get("writable") and path in tensors
            return (
                "gradient"
                if framework != "torch"
                else f"source_{tensors.index(path)}.grad"
                if written
                else f"{path}.grad"
            )
        if framework == "jax" and self.is_of_a_model:
            return f"nnx_state[{wrong.path!r}]"
        if owner := path.partition("the memory around ")[2]:
            return f"{owner}.new_empty(0).set_({owner}.untyped_storage())"
        if output := wrong.path.partition("the incoming gradient of ")[2]:
            return f"given[{self.judged.facts['outputs'].index(output)}]"
        return path

    def _array(self, code: Code, elements: Elements) -> str:
        value, kind = self._value(code), elements.got.dtype.kind
        if code.framework == "torch" and elements.got.ndim == 0:
            value = f"torch.as_tensor({value})"
        array = notation_of(code.framework).array.format(
            f"tf.convert_to_tensor({value})" if code.framework == "tf" else value
        )
        return array if kind in "fb" else array.replace(".double()", "").replace(", float)", ")")

    def _compared(self, elements: Elements, tested: list[str]) -> list[list[str]]:
        subject, call, bound = self.subject, self.case.last, elements.expected.bound
        got, own = f"got = {self._array(subject.function, elements)}", subject.is_its_own_reference
        with np.errstate(all="ignore"):
            tolerance = float(f"{2 * bound.max():.2g}")
            apart = np.nan_to_num(np.abs(elements.got - elements.native * 1.0), nan=np.inf)[elements.excess > 1]
        is_of_the_reference = not (self.wrong.path.startswith("the incoming") and subject.is_port)
        # The reference's call would leave its own state behind.
        is_of_the_reference &= not (self.wrong.part == "input" and self.is_of_a_model)
        if apart.max() > 1.2 * tolerance and is_of_the_reference and not (self.against_a_value or self.wrong.of_eager):
            expected = list(self.side(subject.reference, None, [call if own else call.but(layouts={})]))
            expected.append(f"expected = {self._array(subject.reference, elements)}.copy()")
            return [expected, [*tested, got], [f"np.testing.assert_allclose(got, expected, rtol=0, atol={tolerance})"]]
        if self.wrong.of_eager:
            tested = list(self.side(subject.reference, None, [call]))
        place, value = elements.worst, elements.expected.value[elements.worst].item()
        literal = repr(value) if np.isfinite(value) else f'float("{value}")'
        element = f"got[{', '.join(map(str, place)) or '()'}]"
        check = f"np.testing.assert_allclose({element}, {literal}, rtol=0, atol={bound[place]:.3g})"
        return [[*tested, got], ["# The reference's value in float64, and how far rounding can move it.", check]]

    def _blocks(self) -> list[list[str]]:
        wrong, framework = self.wrong, self.subject.function.framework
        tested, value = (
            list(self.side(self.subject.function, self.target, self.case.function_calls)),
            self._value(self.subject.function),
        )
        if wrong.elements:
            return self._compared(wrong.elements, tested)
        if wrong.kind == "hang":
            return [[f"faulthandler.dump_traceback_later({self.timeout:g}, exit=True)", *tested]]
        if wrong.failure:
            computing = notation_of(framework).computing.format("result" + ", gradient" * self.case.last.differentiates)
            return [[*tested, *filter(None, [computing])]]
        if wrong.part == "shares":
            partner, shared = wrong.wanted
            addresses = (f"{each}.untyped_storage().data_ptr()" for each in (value, partner))
            check = (" == " if shared else " != ").join(addresses)
        elif wrong.part == "results":
            check = (
                " and ".join(f"np.shape({path}) is not None and {path} is not None" for path in wrong.wanted)
                or "result is None"
            )
            check += "".join(
                f" and len(result) == {len(wrong.wanted)}" for path in wrong.wanted[:1] if path.startswith("result[")
            )
            check += " and not isinstance(result, (tuple, list, dict))" * (wrong.wanted == ["result"])
        else:
            check = {
                "stray": "not list(stray_writes())",
                "hidden": f"{value}._version > version",
                "detached": f"{value}.requires_grad",
                "lost": f"{value} is not None",
            }.get(wrong.part) or (
                f"tuple(getattr({value}, 'shape', ())) == {wrong.wanted}"
                if wrong.kind == "shape"
                else f"{value}.dtype == {notation_of(framework).dtype(wrong.wanted)}"
            )
        return [tested, [f"assert {check}, {wrong.message!r}"]]

    def text(self, flags: dict[str, str]) -> str:
        subject, mode, blocks = self.subject, mode_of(self.target), ["\n".join(lines) for lines in self._blocks()]
        codes = (subject.function, subject.maker, subject.reference)
        packages = {package for code in codes for package in code.packages}
        notations = [each.call_notation for each in backends().values() if each.package in packages]
        seeding = [
            "random.seed(number)",
            "np.random.seed(number)",
            *(each.seeding.format("number") for each in notations if each.seeding),
        ]
        imported = [*self.setups, *(code.imported for code in codes)]
        imports = [
            line
            for module in dict.fromkeys(each.module for each in imported)
            for line in ("seed(0)", f"import {module}")
        ]
        imports += [f"kept_{place} = {each.module}.{each.name}()" for place, each in enumerate(self.setups)]
        settings = ['jax.config.update("jax_enable_x64", True)'] * (
            "jax" in packages and self.case.last.choices.get("dtype") == "float64"
        )
        settings += [line for each in notations for line in each.settings]
        if mode.backend.has_views and self.wrong.elements and "far" not in self.case.last.layouts.values():
            wrong = np.asarray(self.wrong.elements.got)[self.wrong.elements.excess > 1]
            settings += ["poison_new_memory()"] * looks_unwritten(wrong)
        prelude = mode.backend.full_precision * (self.target.device == "gpu") + mode.prelude(SETTINGS)
        code = "\n".join([*settings, *blocks])
        layouts = {layout for call in self.case.function_calls for layout in call.layouts.values()} - {"shared"}
        called = [
            *layouts,
            *(name for name in _HELPERS if f"{name}(" in code),
        ]
        helpers = [prelude.strip(), mode.helpers(SETTINGS, ()).strip(), *helpers_for(code, called, mode.on_gpu)]
        helpers.append("\n".join(["def seed(number):", *indented(seeding)]))
        needs_variables = self.target.framework == "torch" or mode.compiled or mode.on_gpu
        variables = environment_of(self.target) if needs_variables else {}
        before = [*environment_lines(flags, variables | mode.script_environment()), *path_lines(imported)]
        used = set(re.findall(r"(?<![\w.])(\w+)\.", "\n".join([*before, *helpers, code])))
        used |= {next(iter(backends()[each.framework].imports)) for each in codes if each.framework != NUMPY}
        standard, outside = (
            [line for name, line in table.items() if name in used] for table in (_MODULES, _packages())
        )
        top = "\n\n".join("\n".join(lines) for lines in (standard, before, outside) if lines)
        rest = "\n\n".join(filter(None, ["\n".join([*settings, *imports]), *blocks]))
        return "\n\n\n".join([top, *filter(None, helpers), rest]) + "\n"
