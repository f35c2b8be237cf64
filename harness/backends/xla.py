"""The switches of XLA, which JAX and TensorFlow share."""

import os

from harness.backends.backend import NO_EFFECT, Switch
from harness.backends.site import Target

# Only passes that are optional. Without one that code generation needs, XLA aborts.
_PASSES = ("algsimp", "fusion", "reshape-mover", "cse", "constant_folding", "transpose-folding")

Options = dict[str, str | bool | int]
_OPTIONS: dict[str, Options] = {
    **{name: {"xla_disable_hlo_passes": name} for name in _PASSES},
    "fast_min_max": {"xla_cpu_enable_fast_min_max": False},
    "ynn_fusion": {"xla_cpu_experimental_ynn_fusion_type": ""},
    "llvm_optimization": {"xla_backend_optimization_level": 0},
}

VARIABLE = "XLA_FLAGS"
# XLA reads the variable once, when it starts, and ignores a later change without a word. So the variable also asks for
# a dump of one small function, whose files show that it was read.
_DUMP_FLAGS = "--xla_dump_to=test_undeclared_outputs_dir --xla_dump_hlo_module_re=proof_of_flags"
_PROOF = """\
def prove_flags():
    import os, tempfile

    with tempfile.TemporaryDirectory() as folder:
        os.environ["TEST_UNDECLARED_OUTPUTS_DIR"] = folder

        def proof_of_flags(x):
            return -x

        {jit}(to_tensor(np.ones(1), "float32"))
        assert any("proof_of_flags" in name for name in os.listdir(folder)), "{no_effect} XLA had already started"


prove_flags()"""


def options_for(target: Target) -> dict[str, Options]:
    """By the name of their switch. On a GPU, those of the CPU's code generator would change nothing."""
    return {
        name: options
        for name, options in _OPTIONS.items()
        if target.device == "cpu" or not any(option.startswith("xla_cpu_") for option in options)
    }


def switches_by_flags(target: Target, jit: str) -> dict[str, Switch]:
    """For a caller that takes no options for one compilation. `jit` is source that compiles the function `{}`."""
    proof = _PROOF.format(jit=jit.format("proof_of_flags"), no_effect=NO_EFFECT)
    switches = {}
    for name, options in options_for(target).items():
        flags = " ".join(f"--{option}={str(value).lower()}" for option, value in options.items())
        variable = f"{os.environ.get(VARIABLE, '')} {flags} {_DUMP_FLAGS}".lstrip()
        switches[name] = Switch(f"{VARIABLE}={flags}", proof, own_process=True, environment={VARIABLE: variable})
    return switches
