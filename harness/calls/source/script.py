"""The reproducer of a reduced function. It needs only NumPy and the framework, and expects the eager result."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.calls.source.candidates import Candidate
from harness.calls.source.inputs import input_lines
from harness.calls.source.text import FUNCTION, import_lines, indented, needs_of
from harness.calls.verdict import Elements, Judged, Wrong
from harness.calls.workers import SETTINGS, mode_environment, settings_of
from harness.script.opening import environment_lines, path_lines
from harness.worker.inside.side import seed_of, trained_paths
from harness.worker.own_code import Imported

_RESULT = re.compile(r"\bresult\b")


def _comparison(elements: Elements, framework: str) -> str:
    """Of all elements, unless the widest bound would excuse the wrong ones."""
    bound, place = elements.expected.bound, elements.worst
    with np.errstate(all="ignore"):
        tolerance = float(f"{2 * bound.max():.1g}")
        apart = np.nan_to_num(np.abs(elements.got - elements.native * 1.0), nan=np.inf)[elements.excess > 1]
    where, atol = (
        ("", f"{tolerance:g}") if apart.max() > 1.2 * tolerance else (list(place) or "", f"{bound[place]:.3g}")
    )
    compared = f"got{where}, expected{where}, rtol=0, atol={atol}"
    if framework != "torch":
        return f"np.testing.assert_allclose({compared})"
    return f"torch.testing.assert_close({compared}{', equal_nan=True' * bool(np.isnan(elements.native).any())})"


@dataclass
class Script:
    small: Candidate
    target: Target
    judged: Judged
    setups: Sequence[Imported]

    def __post_init__(self) -> None:
        self.text, self.program = self.small.text, self.small.text.program
        self.arguments = ", ".join(self.text.arguments)
        self.outputs: list[str] = self.judged.facts.get("outputs") or [p for p in self.text.paths() if "result" in p]
        self.has_device = self.target[:2] == ("torch", "gpu")

    @property
    def wrong(self) -> Wrong:
        assert self.judged.wrong
        return self.judged.wrong

    def _is_compared(self, call: int) -> bool:
        return call == len(self.program.gradients) - 1 and not self.wrong.failure

    def _trained(self, call: int) -> list[str]:
        return trained_paths(self.small.trials.made(self.small.case.function_calls[call]).content)

    def _incoming(self, call: int, output: str, value: str) -> str:
        """The gradient that the worker gave the result `output`, which the script has as `value`."""
        gradient, framework = self.program.gradients[call], self.program.framework
        if gradient == "broadcast":
            return f"{value}.new_ones(()).expand_as({value})" if framework == "torch" else f"jnp.ones_like({value})"
        drawn = f"np.round(np.random.RandomState({seed_of(output)}).standard_normal(tuple({value}.shape)) * 8) / 8"
        if framework != "torch":
            return f"{'jnp.array' if framework == 'jax' else 'tf.constant'}({drawn}, {value}.dtype)"
        made = f"torch.tensor({drawn}).to({value})"
        return f"torch.stack([{made}] * 2, -1)[..., 0]" if gradient == "strided" else made

    def _call_in_torch(self, call: int) -> Iterator[str]:
        gradient, given = self.program.gradients[call], self.text.arguments
        differentiates = gradient not in ("", "none")
        marked = [
            n for n, v in zip(given, self.program.arguments, strict=True) if self.program.values[v].data[call].marked
        ]
        trained = self._trained(call) if differentiates else marked * (gradient != "none")
        yield from (f"{name}.requires_grad_()" for name in trained if name not in marked)
        if self.judged.facts.get("writable") and trained:  # a leaf may not be written
            yield f"leaves = [{', '.join(trained)}]"
            yield f"[{', '.join(trained)}] = [leaf.clone() for leaf in leaves]"
        is_compared = self._is_compared(call) and self.wrong.part in ("result", "results", "shares")
        invocation = f"{'result = ' * (differentiates or is_compared)}function({self.arguments})"
        yield from ("with torch.no_grad():", f"    {invocation}") if gradient == "none" else (invocation,)
        if differentiates and len(self.outputs) == 1 and gradient == "broadcast":
            yield f"{self.outputs[0]}.sum().backward()"
        elif differentiates:
            incoming = ", ".join(self._incoming(call, each, each) for each in self.outputs)
            yield f"torch.autograd.backward([{', '.join(self.outputs)}], [{incoming}])"

    def _step(self) -> list[str]:
        """JAX and TensorFlow compile the derivative with the function."""
        if self.program.framework == "torch" or not self.small.case.last.differentiates:
            return []
        trained, outputs = ", ".join(self._trained(-1)), ", ".join(self.outputs)
        incoming = ", ".join(self._incoming(-1, each, each) for each in self.outputs)
        called = f"result = {FUNCTION}({self.arguments})"
        if self.program.framework == "jax":
            body = [f"def forward({trained}):", *indented([called, f"return [{outputs}], result"])]
            body += [
                f"_, pull, result = jax.vjp(forward, {trained}, has_aux=True)",
                f"return result, pull([{incoming}])",
            ]
        else:
            body = ["with tf.GradientTape() as tape:", *indented([f"tape.watch([{trained}])", called])]
            given = f", [{incoming}]" * (self.program.gradients[-1] != "broadcast")  # by default they are ones
            body.append(f"return result, tape.gradient([{outputs}], [{trained}]{given})")
        return ["\n".join([f"def step({self.arguments}):", *indented(body)])]

    def _call(self, call: int) -> Iterator[str]:
        yield from input_lines(self.text, self.program.arguments, call, ".to(device)" * self.has_device)
        if self.program.framework == "torch":
            yield from self._call_in_torch(call)
        else:
            kept = f"result{', gradients' * bool(self._step())} = " * self._is_compared(call)
            yield f"{kept}function({self.arguments})"

    def _value(self) -> str:
        wrong = self.wrong
        if owner := wrong.path.partition("the memory around ")[2]:
            return f"{owner}.new_empty(0).set_({owner}.untyped_storage())"
        if wrong.part not in ("gradient", "lost"):
            return wrong.path
        place = self._trained(-1).index(wrong.path)
        if self.program.framework != "torch":
            return f"gradients[{place}]"
        return f"leaves[{place}].grad" if self.judged.facts.get("writable") else f"{wrong.path}.grad"

    def _returned(self) -> str:
        wrong, framework = self.wrong, self.program.framework
        if wrong.part == "results":
            return "repr(result).count('(')"
        value = self._value()
        if wrong.part == "shares":
            return " == ".join(f"{each}.untyped_storage().data_ptr()" for each in (value, wrong.wanted[0]))
        if not wrong.elements:
            return f"{value} is None" if wrong.part == "lost" else f"{value}.{wrong.kind}"
        if framework == "torch":
            return value + ".cpu()" * self.has_device
        kind = "complex" if wrong.elements.got.dtype.kind == "c" else "float"
        is_sparse = framework == "tf" and wrong.part == "gradient"
        return f"np.array({f'tf.convert_to_tensor({value})' if is_sparse else value}, {kind})"

    def _ending(self) -> list[str]:
        wrong, function = self.wrong, "step" if self._step() else FUNCTION
        wrapped = mode_of(self.target).wrap(function, settings_of(self.target, self.small.case.last.option), ())
        body = [line for call in range(len(self.program.gradients)) for line in self._call(call)]
        returned = "" if wrong.failure else f"return {self._returned()}"
        if body[-1].startswith("result = ") and len(_RESULT.findall(returned)) < 2:
            called = body.pop().removeprefix("result = ")
            body += [_RESULT.sub(called, returned)] if _RESULT.search(returned) else [called, returned]
        else:
            body.append(returned)
        body = list(filter(None, body))
        eager, compiled = (
            f"run({each}{f', {device!r}' * self.has_device})" for each, device in ((function, "cpu"), (wrapped, "cuda"))
        )
        check = (
            _comparison(wrong.elements, self.program.framework)
            if wrong.elements
            else "assert got == expected, (got, expected)"
        )
        last = [eager, compiled] if wrong.failure else [f"expected, got = {eager}, {compiled}", check]
        return ["\n".join([f"def run(function{', device' * self.has_device}):", *indented(body)]), "\n".join(last)]

    def _environment(self, bare: bool) -> tuple[dict[str, str], list[str]]:
        """The variables to set before the import, and statements for those that can be set after it."""
        variables, lines = mode_environment(self.target) | mode_of(self.target).script_environment(), []
        if bare:
            variables.pop("TF_NUM_INTRAOP_THREADS", None)
        if platforms := variables.pop("JAX_PLATFORMS", ""):
            lines.append(f'jax.config.update("jax_platforms", "{platforms}")')
        if self.target.framework == "jax" and (devices := os.environ.get("JAX_NUM_CPU_DEVICES", "")).isdecimal():
            lines.append(f'jax.config.update("jax_num_cpu_devices", {devices})')
        return variables, lines

    def _settings(self, bare: bool) -> list[str]:
        mode, framework = mode_of(self.target), self.program.framework
        # AOTAutograd's graph is the same for any number.
        threads = settings_of(self.target).threads if mode.builds_on != "eager" and not bare else 1
        lines = [f"torch.set_num_threads({threads})"] * (threads > 1)
        has_64_bits = self.small.trials.subject.has_64_bits or self.small.case.last.choices
        lines += ['jax.config.update("jax_enable_x64", True)'] * bool(framework == "jax" and has_64_bits)
        lines += [mode.backend.full_precision.strip()] * (self.target.device == "gpu")
        lines += [mode.prelude(SETTINGS).strip(), mode.helpers(SETTINGS, ()).strip()]
        for place, setup in enumerate(self.setups):
            lines += [f"import {setup.module}", f"kept_{place} = {setup.module}.{setup.name}()"]
        return list(filter(None, lines))

    def written(self, flags: Mapping[str, str], bare: bool = False) -> str:
        """A `bare` one leaves the number of threads to the framework, so it must be tried before it is trusted."""
        needs = needs_of(self.program).values()
        variables, configured = self._environment(bare)
        defined = list(dict.fromkeys(part for each in needs for part in each.get("definition", ())))
        imported = [part for part in defined if part.startswith(("import ", "from "))]
        settings = "\n".join([*self._settings(bare), *configured, *input_lines(self.text, self.program.constants, -1)])
        blocks = [*(part for part in defined if part not in imported), self.text.function(), *self._step()]
        blocks += self._ending()
        before = [*environment_lines(flags, variables), *path_lines(self.setups)]
        imports = import_lines("\n".join([*before, settings, *blocks]))
        standard = [line for line in imports if line.split()[1] in ("base64", "os", "sys", "zlib")]
        imports += [*(line for each in needs for line in each.get("imports", ())), *imported]
        opening = [standard, before, [line for line in dict.fromkeys(imports) if line not in standard], [settings]]
        top = "\n\n".join(filter(None, map("\n".join, opening)))
        return "\n\n\n".join([top, *blocks]) + "\n"
