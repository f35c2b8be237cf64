"""A reproducer's statements that make the inputs and call one side."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from harness.backends import backends
from harness.backends.notation import CallNotation
from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.calls.subject import NUMPY, Code, Subject
from harness.calls.trials import Given
from harness.calls.verdict import Judged, Wrong
from harness.calls.workers import SETTINGS, eager_target, settings_of
from harness.worker.inside.side import is_float, seed_of, trained_paths
from harness.worker.own_code import Imported
from oracles.function_case import NEW_TENSORS, FunctionCall, FunctionCase

_TF_WEIGHT = re.compile(r"^weight (\d+) .*")


def notation_of(framework: str) -> CallNotation:
    return CallNotation() if framework == NUMPY else backends()[framework].call_notation


def indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


@dataclass
class Calling:
    subject: Subject
    case: FunctionCase
    given: Given
    target: Target
    judged: Judged
    setups: Sequence[Imported] = ()
    timeout: float = 30.0
    against_a_value: bool = False  # the reference cannot run beside the function, as when it is on another build

    @property
    def wrong(self) -> Wrong:
        assert self.judged.wrong
        return self.judged.wrong

    def _choice(self, name: str, text: str) -> str:
        if name == "dtype" and name in self.given["texts"]:
            return repr(text)
        if name == "dtype":
            return notation_of(self.subject.maker.framework).dtype(text)
        try:
            return repr(ast.literal_eval(text))
        except (ValueError, SyntaxError):
            place = list(self.subject.choices[name]).index(text)
            return f"inspect.signature({self.subject.maker.dotted}).parameters[{name!r}].default[{place}]"

    def _made(self, call: FunctionCall, framework: str) -> Iterator[str]:
        values = {name: str(size) for name, size in call.sizes.items()}
        values |= {name: self._choice(name, text) for name, text in call.choices.items()}
        made = f"{self.subject.maker.dotted}({', '.join(f'{name}={value}' for name, value in values.items())})"
        names, form = ", ".join(self.given["names"]), self.given["form"]
        yield f"seed({call.seed})"
        if form == "dict":
            yield f"[{names}] = {made}.values()"
        else:
            yield f"[{names}] = {made}" if form == "tuple" and len(self.given["names"]) < 2 else f"{names} = {made}"
        is_placed = bool(call.layouts or call.differentiates or self.subject.is_port or self.target.device == "gpu")
        if is_placed or framework != self.subject.maker.framework or mode_of(self.target).compiled:
            yield from (f"{path} = list({path})" for path in self.given["tuples"])
        for path, held in self.given["tensors"].items():
            dtype = "float32" if framework == NUMPY and held["dtype"].endswith("float16") else held["dtype"]
            if held["owner"] != framework or dtype != held["dtype"]:
                array = notation_of(held["owner"]).array.format(path)
                array = array if is_float(dtype) else array.replace(".double()", "").replace(", float)", ")")
                yield f"{path} = {notation_of(framework).tensor.format(array, notation_of(framework).dtype(dtype))}"

    def _placed(self, call: FunctionCall, on_gpu: bool) -> Iterator[str]:
        tensors = self.given["tensors"]
        for path, held in tensors.items():
            layout, moved = call.layouts.get(path), f"{path}.detach()" if held["marked"] else path
            if on_gpu:
                moved = f"to_card({moved})" if "view" in held else f"{moved}.cuda()"
            if layout == "shared":
                alike = (held["values"].shape, held["dtype"])
                moved = next(name for name, each in tensors.items() if (each["values"].shape, each["dtype"]) == alike)
                moved += "[...]"
            elif layout:
                moved = f"{layout}({moved})"
            if (
                call.gradient != "none"
                and path in trained_paths(self.given)
                and (call.differentiates or held["marked"])
            ):
                if self.judged.facts.get("writable"):
                    yield f"source_{list(tensors).index(path)} = {path}.detach().clone().requires_grad_()"
                    moved = f"{moved}.detach().copy_(source_{list(tensors).index(path)})"
                else:
                    moved += ".requires_grad_()"
            if moved not in (path, f"{path}.detach().requires_grad_()"):
                yield f"{path} = {moved}"

    def _invocation(self, function: str) -> str:
        names = self.given["names"]
        if self.given["form"] == "dict":
            names = [
                f"{keyword}={name}" for keyword, name in zip(self.given.get("keywords") or names, names, strict=True)
            ]
        return f"{function}({', '.join(names)})"

    def _incoming(self, call: FunctionCall, output: str, framework: str) -> str:
        if framework == "torch" and call.gradient == "broadcast":
            return f"{output}.new_ones(()).expand_as({output})"
        made = f"incoming({output}.shape, {seed_of(output)}{', True' * (call.gradient == 'broadcast')})"
        made = notation_of(framework).tensor.format(made, output if framework == "torch" else f"{output}.dtype")
        if framework == "torch" and call.gradient == "strided":
            return f"strided({made})"
        return made

    def _in_torch(self, call: FunctionCall, function: str, on_gpu: bool) -> Iterator[str]:
        yield from self._placed(call, on_gpu)
        wrong, lines = self.wrong, [f"result = {self._invocation(function)}"]
        if wrong.part == "hidden":
            yield f"version = {wrong.path}._version"
        if call.differentiates and (outputs := self.judged.facts.get("outputs")):
            lines.append(f"given = [{', '.join(self._incoming(call, each, 'torch') for each in outputs)}]")
            lines.append(f"torch.autograd.backward([{', '.join(outputs)}], given)")
        scopes = ["torch.no_grad()"] * (call.gradient == "none")
        scopes += [f"new_tensors({call.layouts[NEW_TENSORS]})"] if NEW_TENSORS in call.layouts else []
        yield from [f"with {', '.join(scopes)}:", *indented(lines)] if scopes else lines

    @property
    def is_of_a_model(self) -> bool:
        """Whether the value that is wrong is a module's weight or state, or the gradient of one."""
        return self.wrong.path.startswith(tuple(f"{name}." for name in self.judged.facts.get("modules", ())))

    def _modules(self, code: Code) -> list[str]:
        """Those that a script can name."""
        is_known = code.framework == self.subject.function.framework
        return [name for name in self.judged.facts.get("modules", ()) if is_known and "<" not in name]

    def _prepared(self, code: Code, call: FunctionCall, on_gpu: bool) -> Iterator[str]:
        modules, dtype = self._modules(code), call.choices.get("dtype", "float32")
        if code.framework == "jax" and modules:
            yield f"nnx_modules = {{{', '.join(f'{name!r}: {name}' for name in modules)}}}"
            yield f"nnx_variables = variables_in(nnx_modules, {dtype!r})"
        for module in modules:
            if code.framework == "torch":
                yield from [f"{module}.to(torch.{dtype})"] * (dtype != "float32")
                yield from [f"{module}.cuda()"] * on_gpu
                yield from [f"{module}.zero_grad()"] * call.differentiates
            elif code.framework == "tf" and dtype.endswith("float16"):
                yield f"for layer in {module}._flatten_layers():"
                yield '    if layer.dtype_policy.name == "float32":'
                yield f'        layer.dtype_policy = "mixed_{dtype}"'

    def _traced(self, call: FunctionCall, function: str, target: Target, has_variables: bool) -> Iterator[str]:
        """The other arguments are constants of the program, as they were in the worker. NNX's variables are not."""
        framework, wrong = target.framework, self.wrong
        paths, outputs = list(self.given["tensors"]), self.judged.facts.get("outputs") or ["result"]
        sources = [wrong.path] if wrong.part in ("gradient", "lost") else trained_paths(self.given)
        invocation, returned = [f"result = {self._invocation(function)}"], "result"
        if has_variables:
            paths, returned = [*paths, "nnx_variables"], "(result, nnx_state)"
            invocation = [
                "with holding(nnx_modules, nnx_variables):",
                *indented([*invocation, "nnx_state = variables_of(nnx_modules)"]),
            ]
            if not sources or (self.is_of_a_model and wrong.part != "input"):
                trained = repr(wrong.path) if sources else "next(iter(variables_of(nnx_modules, nnx.Param)))"
                sources = [f"nnx_variables[{trained}]"]
        weights = ", ".join(self._incoming(call, each, framework) for each in outputs)
        if not (call.differentiates or mode_of(target).compiled):
            yield from invocation
            return
        body, free = [f"[{', '.join(paths)}] = tensors"], [name for name in self.given["names"] if name in sources]
        inner = [*[f"nonlocal {', '.join(free)}"] * bool(free), f"[{', '.join(sources)}] = sources", *invocation]
        if not call.differentiates:
            body += [*invocation, f"return {returned}"]
        elif pulled := notation_of(framework).pulled_back(
            indented(inner), ", ".join(sources), ", ".join(outputs), weights, returned
        ):
            body += pulled
        else:
            source = _TF_WEIGHT.sub(r"tape.watched_variables()[\1]", sources[0] if sources else "[]")
            watched = [
                f"tape.watch([{', '.join(trained_paths(self.given))}])",
                f"result = {self._invocation(function)}",
            ]
            body += ["with tf.GradientTape() as tape:", *indented(watched)]
            body.append(f"return result, tape.gradient([{', '.join(outputs)}], {source}, [{weights}])")
        yield from ("def program(*tensors):", *indented(body))
        run = mode_of(target).wrap("program", SETTINGS, ())
        yield f"{returned}{', gradient' * call.differentiates} = {run}({', '.join(paths)})"

    def side(self, code: Code, target: Target | None, calls: Sequence[FunctionCall]) -> Iterator[str]:
        function = code.dotted
        if code.framework == "torch" and target and mode_of(target).compiled:
            yield f"compiled = {mode_of(target).wrap(function, settings_of(target, calls[-1].option), ())}"
            function = "compiled"
        for call in calls:
            on_gpu = bool(target and target.device == "gpu")
            yield from self._prepared(code, call, on_gpu)
            yield from self._made(call, code.framework)
            if code.framework == "torch":
                yield from self._in_torch(call, function, on_gpu)
            elif code.framework == NUMPY:
                yield f"result = {self._invocation(function)}"
            else:
                has_variables = code.framework == "jax" and bool(self._modules(code))
                yield from self._traced(call, function, target or eager_target(code.framework), has_variables)
