"""`mlx:cpu:compiled`: `mx.compile` merges common work, and builds each run of element-wise primitives as C++."""

from collections.abc import Mapping

from harness.backends.backend import SELF_CHECK, Switch
from harness.backends.mlx.modes.eager import Eager
from harness.backends.mode import InputTypes, Mode
from oracles.case import Settings

KERNEL_FOLDER = "TENSORPARITY_MLX_KERNELS"  # a variable of the workers
# g++ spends three quarters of a kernel's time on MLX's header, unless it finds that precompiled beside the source.
# It ignores one that was made with other options.
_PRECOMPILING = f"""\
import os, subprocess

header = "mlx/backend/cpu/compiled_preamble.h"
include, made = f"{{os.path.dirname(mx.__file__)}}/include", f"{{os.environ['{KERNEL_FOLDER}']}}/{{header}}"
if not os.path.isdir(os.path.dirname(made)) and os.path.exists(f"{{include}}/{{header}}") and compiles():
    os.makedirs(os.path.dirname(made))
    options = ["-std=c++17", "-O3", "-fPIC", "-w", "-I", include, "-x", "c++-header"]
    if not subprocess.call(["g++", *options, f"{{include}}/{{header}}", "-o", f"{{made}}.part"]):
        os.rename(f"{{made}}.part", f"{{made}}.gch")
"""
# `set_compile_mode` of mlx/compile.h, which has no Python binding, and its CompileMode.
_SET_MODE = "ctypes.CDLL(mx.__file__)._ZN3mlx4core16set_compile_modeENS0_11CompileModeE"
_NO_SIMPLIFY, _NO_FUSE, _ENABLED = 1, 2, 3
_IN_MODE = f"""\
import ctypes


def run(*inputs, run=run):
    {_SET_MODE}({{}})
    try:
        return run(*inputs)
    finally:
        {_SET_MODE}({_ENABLED})
"""
_SWITCHES = {
    name: Switch(f"{_SET_MODE}({mode})", _IN_MODE.format(mode))
    for name, mode in (("simplification", _NO_SIMPLIFY), ("fusion", _NO_FUSE))
}


class Compiled(Mode):
    builds_on = "eager"
    compiled = True
    # A loop is unrolled, and its steps are fused into kernels that all differ.
    effort = Eager.effort._replace(head_start=0.0, keep=0.6, spellings=1, slow_code=(" for ",), operations=9)
    proof = f'assert compiles(), "{SELF_CHECK} not compiled"'
    reserved = frozenset(("ctypes",))
    cleanup = _PRECOMPILING
    shortcut = _SWITCHES["fusion"]  # only a fused kernel needs the C++ compiler

    def wrap(self, function: str, settings: Settings, inputs: InputTypes) -> str:
        return f"mx.compile({function})"

    def switches(self, settings: Settings) -> Mapping[str, Switch]:
        return _SWITCHES

    def explored_settings(self, drawn: Settings) -> Settings:
        return Settings()  # with `shapeless`, MLX does not promise right results for other sizes
