"""What XLA did to a program: the fusions and calls that are left once its passes have run."""

# The compiling function is private, so nothing here may fail: a release that lacks it gives no signals.
WATCH = r"""
import contextlib
import re
from unittest import mock

signals, patches = set(), []


def note_fusions(text):
    origins, kinds = {}, {}
    for name, opcode, rest in re.findall(r"(%\S+) = .*? ([a-z-]+)\((.*)", text.partition("\nENTRY")[2]):
        operands = [each for each in re.findall(r"%[\w.-]+", rest) if each in kinds]
        kinds[name] = re.sub(r"%|\.\d+|\.clone", "", name) if opcode == "fusion" else opcode
        origins[name] = name[1:] if opcode == "parameter" else next(filter(None, map(origins.get, operands)), "")
        if opcode not in ("parameter", "constant", "tuple"):
            signals.add((origins[name], kinds[name]))


def watched(compile_module):
    def compiled(*arguments, **options):
        executable = compile_module(*arguments, **options)
        with contextlib.suppress(Exception):
            note_fusions(executable.hlo_modules()[0].to_string())
        return executable

    return compiled


with contextlib.suppress(Exception):
    from jax._src import compiler

    patches.append(mock.patch.object(compiler, "compile_or_get_cached", watched(compiler.compile_or_get_cached)))


def run(*inputs, compiled=run):
    with contextlib.ExitStack() as patched:
        for patch in patches:
            patched.enter_context(patch)
        return compiled(*inputs)
"""
