"""One buried bug, in a process that has nothing of tensorparity: `python -m benchmarks.buried.without_check TOOL NAME`.

The tool is a plain `test`, torch's `bisector`, or the first half of its `minifier`. Its last line is the answer.
"""

import importlib
import sys
from typing import Any

import numpy as np

from benchmarks.buried.bugs import BY_NAME, Bug

_SIZES, _OTHER_SIZES, _SEEDS = (3, 5), (2, 4), 4
_TOLERANCE = 1e-3


def _made(bug: Bug, sizes: tuple[int, int], seed: int) -> list[Any]:
    np.random.seed(seed)
    if bug.framework == "torch":
        sys.modules["torch"].manual_seed(seed)
    return list(getattr(sys.modules[bug.module], bug.inputs)(*sizes))


def _seen_in_torch(bug: Bug, function: Any, seed: int) -> list[Any]:
    import torch

    if bug.needs in ("other sizes first", "shared on a second call"):
        function(*_made(bug, _OTHER_SIZES if bug.needs == "other sizes first" else _SIZES, seed))
    given = _made(bug, _SIZES, seed)
    if bug.needs == "shared on a second call":
        given[2] = given[1][:]
    if bug.needs == "backward" and not given[0].requires_grad:
        given = [x.requires_grad_() for x in given]
    results = list(function(*given).values())
    if bug.needs == "backward":
        results += torch.autograd.grad(results[0].square().sum(), [x for x in given if x.requires_grad])
    shared = [x.data_ptr() == y.data_ptr() for x in results for y in given]
    return [*(x.detach().numpy() for x in (*results, *given)), shared]


def _with_gradient_in_tf(model: Any) -> Any:
    import tensorflow as tf

    def both(x: Any, *state: Any) -> dict[str, Any]:
        with tf.GradientTape() as tape:
            tape.watch(x)
            scores = model(x, *state)["scores"]
        return {"gradient": tape.gradient(scores, x)}

    return both


def _compiled(bug: Bug, model: Any) -> Any:
    framework, _, mode = bug.target.split(":")
    if framework == "torch":
        backend = "aot_eager" if mode == "aot" else "inductor"
        return sys.modules["torch"].compile(model, backend=backend, fullgraph=bug.fullgraph)
    if framework == "jax":
        return sys.modules["jax"].jit(model)
    return sys.modules["tensorflow"].function(model, jit_compile=mode == "xla")


def _outcome(bug: Bug, function: Any, seed: int) -> list[Any] | str:
    try:
        if bug.framework == "torch":
            return _seen_in_torch(bug, function, seed)
        return [x for _, x in sorted(function(*_made(bug, _SIZES, seed)).items())]
    except Exception as error:
        return f"raises {type(error).__name__}"


def _difference(expected: list[Any] | str, got: list[Any] | str) -> str:
    if isinstance(expected, str):
        return "" if isinstance(got, str) else f"only eager mode {expected}"
    if isinstance(got, str):
        return got
    is_close = all(np.allclose(x, y, _TOLERANCE, _TOLERANCE, True) for x, y in zip(got, expected, strict=True))
    return "" if is_close else "differs"


def _failure(bug: Bug, model: Any, seeds: int) -> str:
    """How the compiled model differs from the eager one, or nothing."""
    if (bug.framework, bug.needs) == ("tf", "backward"):
        model = _with_gradient_in_tf(model)
    compiled = _compiled(bug, model)
    differences = (_difference(_outcome(bug, model, seed), _outcome(bug, compiled, seed)) for seed in range(seeds))
    return next(filter(None, differences), "")


def _bisected(bug: Bug, model: Any) -> str:
    import torch
    from torch._inductor.compiler_bisector import CompilerBisector

    expected = _outcome(bug, model, 0)  # beforehand, since even an eager loop is compiled by the back end under test

    def passes() -> bool:
        torch.compiler.reset()
        return not _difference(expected, _outcome(bug, torch.compile(model, fullgraph=bug.fullgraph), 0))

    try:
        found = CompilerBisector.do_bisect(passes)
    except Exception as error:
        return f"it raises {type(error).__name__}"
    if not found:
        return "nothing"
    return " ".join(str(part) for part in (found.backend, found.subsystem, found.debug_info) if part)


def main(tool: str, name: str) -> None:
    bug = BY_NAME[name]
    np.random.seed(0)
    if bug.framework == "torch":
        torch = importlib.import_module("torch")
        torch.manual_seed(0)
        torch.set_num_threads(2)
    model = getattr(importlib.import_module(bug.module), name)
    if tool == "bisector":
        print(_bisected(bug, model), flush=True)
        sys.stdout = sys.stderr  # it prints again whenever its state is collected
    else:  # variables of the environment start the minifier
        print(_failure(bug, model, _SEEDS if tool == "test" else 1) or "passes")


if __name__ == "__main__":
    main(*sys.argv[1:])
