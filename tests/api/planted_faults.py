"""Planted faults, so that these tests do not depend on a framework keeping a real one."""

import json

_PLANT = """\
import jax.numpy

jax.numpy.flip = lambda x, axis: x
jax.numpy.abs = lambda x: x + 1
"""


def python_with_broken_flip(folder, python):
    """An interpreter whose `jax.numpy.flip` does nothing, and whose `abs` adds one."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(_PLANT)
    (wrapper := folder / "python").write_text(f'#!/bin/sh\nPYTHONPATH="{folder}" exec "{python}" "$@"\n')
    wrapper.chmod(0o755)
    return wrapper


def python_that_cannot_start(path):
    path.write_text("#!/bin/sh\nhead -c 1 >/dev/null\necho 'no such library' >&2\nexit 1\n")
    path.chmod(0o755)
    return path


def write_case(path, step, values=(1, 2, 3)):
    program = {"inputs": {"x": "int32[3]"}, "steps": [{"out": "y", "args": ["x"], **step}], "outputs": ["y"]}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"format": 1, "program": program, "calls": [{"inputs": {"x": values}}]}))
    return path
