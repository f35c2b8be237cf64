"""A function in JAX, whose import is the quickest, and builds of JAX with a planted fault."""

import contextlib
import io
import sys
from unittest import mock

import pytest

from harness.cli import main
from tests.harness.shorthand import faulty

MODEL = """
import jax.numpy as jnp
import numpy as np

def inputs({size}=range(1, 7)):
    return (np.arange(1, 2 * {size} + 1, dtype="float32").reshape(2, {size}),)

def flipped(x):
    return jnp.negative(x).at[:, {right}:].set(0)

def reference(x):
    return np.negative(x)
"""
NAMED = ("--inputs=model:inputs", "--reference=model:reference")
AGAIN = ("--function=model:flipped", *NAMED)
EAGER = "--target=jax:cpu:eager"


def write_model(folder, wrong, size="width"):
    (folder / "model.py").write_text(MODEL.format(right=3 if wrong else 3000, size=size))


def python_with(folder, patch):
    folder.mkdir()
    path = faulty("jax", folder / "fault", patch)["PYTHONPATH"]
    (folder / "python").write_text(f'#!/bin/sh\nPYTHONPATH="{path}" exec "{sys.executable}" "$@"\n')
    (folder / "python").chmod(0o755)
    return folder / "python"


def command(folder, *arguments):
    """The status, and all that it printed. In this process, which spares an import for each."""
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
        mock.patch.object(sys, "argv", ["tensorparity", *map(str, arguments)]),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return ended.value.code, printed.buffer.getvalue().decode()
