"""Ask the workers to make inputs, to call the function, and to say what the reference expects."""

import os
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from harness.backends import backends
from harness.backends.backend import Switch
from harness.backends.mode import ANY_PYTHON
from harness.backends.site import Target
from harness.backends.targets import mode_of
from harness.calls.subject import NUMPY, Code, Named, Subject
from harness.worker.messages import failure_of
from harness.worker.own_code import Imported
from harness.worker.pool import WorkerPool
from harness.worker.process import Worker, WorkerLostError
from harness.worker.serve import pack, unpack, with_arrays
from oracles.case import Settings
from oracles.errors import InputError
from oracles.function_case import CompilerOption
from oracles.verdict import Failure

SETTINGS = Settings.model_validate({ANY_PYTHON: True})
Renewed = Literal["never", "if grown", "always"]
_IMPORT_SECONDS = 300.0
_ONEDNN = "TF_ENABLE_ONEDNN_OPTS"


class UsersCodeError(InputError):
    """The maker or the reference has failed, or the function cannot be judged. None is the function's bug."""


@dataclass
class Answer:
    content: dict[str, Any] = field(default_factory=dict)
    failure: Failure | None = None
    stage: str = ""  # in which it raised
    seconds: float = 0.0

    @property
    def facts(self) -> dict[str, Any]:
        return dict(self.content.get("facts", {}))

    @property
    def unsupported(self) -> str:
        return str(self.content.get("unsupported") or self.facts.get("unsupported", ""))

    def blamed(self, name: object, circumstances: str = "") -> UsersCodeError:
        assert self.failure
        verb = "raised" if self.failure.kind == "exception" else f"failed ({self.failure.summary})"
        return UsersCodeError(f"{name} {verb}{circumstances}:\n{self.failure.trace}".rstrip(":\n"))


def _answer(reply: Any, seconds: float, framework: str) -> Answer:
    if isinstance(reply, Failure):
        return Answer(failure=reply, seconds=seconds)
    if "internal" in reply:
        raise RuntimeError(f"in a worker: {reply['internal']}")
    failure = failure_of(reply["error"], backends().get(framework)) if "error" in reply else None
    return Answer(with_arrays(reply, unpack), failure, reply.get("stage", ""), seconds)


def _request(name: str, **arguments: Any) -> dict[str, Any]:
    return {"inside": name, "arguments": with_arrays(arguments, pack)}


def place_of(imported: Imported) -> tuple[str, str, str]:
    return imported.module, imported.name, imported.folder


def settings_of(target: Target, option: CompilerOption = "") -> Settings:
    """People have several threads, and PyTorch's compiler writes other code for one."""
    mode = mode_of(target)
    threads = 2 if target[:2] == ("torch", "cpu") and mode.compiled else 1
    return SETTINGS.replace(threads=threads, **{each: True for each in mode.options if each == option})


def mode_environment(target: Target) -> dict[str, str]:
    """Whether TensorFlow uses oneDNN is left to the user, or else to the processor, as it is in their own runs."""
    variables = mode_of(target).environment(SETTINGS)
    if variables.pop(_ONEDNN, None) and _ONEDNN in os.environ:
        variables[_ONEDNN] = os.environ[_ONEDNN]
    return variables


def environment_of(target: Target, switch: Switch | None = None) -> dict[str, str]:
    """Without a card, a Triton kernel can run only in the interpreter."""
    interpreted = {"TRITON_INTERPRET": "1"} if target[:2] == ("torch", "cpu") else {}
    return interpreted | mode_environment(target) | dict(switch.environment if switch else {})


def eager_target(framework: str) -> Target:
    return Target(framework, "cpu", next(iter(backends()[framework].modes)))


class Workers:
    """Those of one build: the pool's, and a plain one for NumPy and for looking at what the user has named."""

    def __init__(self, pool: WorkerPool) -> None:
        self.pool = pool
        self._plain: Worker | None = None

    def close_plain(self) -> None:
        if self._plain:
            self._plain.stop()
        self._plain = None

    def _ask_plain(self, request: Mapping[str, Any], seconds: float, python: str = sys.executable) -> Answer:
        quiet = {
            name: value
            for framework in backends()
            for name, value in self.pool.environment(eager_target(framework)).items()
        }
        variables = quiet | environment_of(eager_target("torch")) | {"JAX_PLATFORMS": "cpu"}
        self._plain, began = self._plain or Worker(python, variables, self.pool.scratch, forks=False), time.monotonic()
        try:
            return _answer(self._plain.ask(request, seconds)[0], time.monotonic() - began, NUMPY)
        except WorkerLostError as lost:
            self._plain = None
            return Answer(failure=lost.failure)

    def look_at(self, named: Named) -> dict[Imported, Any]:
        """Each is imported in the first environment that can."""
        wanted, seen, failed = [each for each in dict.fromkeys(named) if each], {}, dict[Imported, Answer]()
        for python in dict.fromkeys([*self.pool.options.pythons.values(), sys.executable]):
            for each in (each for each in wanted if each not in seen):
                request = _request("look_at", named=place_of(each), is_maker=each == named.inputs)
                if (answer := self._ask_plain(request, _IMPORT_SECONDS, python)).failure:
                    failed.setdefault(each, answer)
                else:
                    seen[each] = answer.content
            if python != sys.executable:
                self.close_plain()
        for each in (each for each in wanted if each not in seen):
            raise failed[each].blamed(f"the import of {each}")
        return seen

    def ask(
        self,
        name: str,
        code: Code,
        arguments: Mapping[str, Any],
        seconds: float,
        target: Target | None = None,
        switch: Switch | None = None,
        renewed: Renewed = "never",
    ) -> Answer:
        """A request of `inside/requests.py`, in a worker that has imported `code`."""
        load = _request("load", named=place_of(code.imported))
        if code.framework == NUMPY and target is None:
            answer = self._ask_plain(load, _IMPORT_SECONDS)
            answer = answer if answer.failure else self._ask_plain(_request(name, **arguments), seconds)
        else:
            target = target or eager_target(code.framework)
            request, environment = _request(name, **arguments), environment_of(target, switch)
            answer = _answer(*self.pool.ask(target, environment, request, seconds, [load], renewed), target.framework)
        if answer.stage == "import" or (answer.failure and not answer.seconds and code.framework != NUMPY):
            python = self.pool.options.python(target) if target else sys.executable
            raise answer.blamed(f"the import of {code.imported}", f" in {python}" * (python != sys.executable))
        return answer

    def make(self, subject: Subject, sizes: Mapping[str, int], choices: Mapping[str, str], seed: int) -> Answer:
        maker = subject.maker
        arguments = {"maker": place_of(maker.imported), "framework": maker.framework, "sizes": dict(sizes)}
        more = {"choices": dict(choices), "seed": seed, "names": list(subject.argument_names)}
        # NumPy is in every worker, and a further one would import the user's frameworks again.
        host = subject.reference.framework if maker.framework == NUMPY else maker.framework
        return self.ask("make", maker._replace(framework=host), arguments | more, self.pool.options.timeouts[1])


def source_for(target: Target, switch: Switch | None, option: CompilerOption) -> dict[str, str]:
    """What makes a worker run a callable in the target's mode."""
    mode = mode_of(target)
    wrapping: Sequence[str] = (
        mode.helpers(SETTINGS, ()),
        f"run = {mode.wrap('program', settings_of(target, option), ())}",
        switch.source if switch else "",
    )
    prelude = mode.backend.prelude(target.device, settings_of(target)) + mode.prelude(SETTINGS)
    return {"prelude": prelude, "wrapping": "\n".join(wrapping), "cleanup": mode.cleanup}
