"""The switches of XLA, which JAX and TensorFlow share."""

from harness.backends.backend import Switch

# Only passes that are optional. Without one that code generation needs, XLA aborts.
_PASSES = ("algsimp", "fusion", "reshape-mover", "cse", "constant_folding", "transpose-folding")

Options = dict[str, str | bool | int]
OPTIONS: dict[str, Options] = {
    **{name: {"xla_disable_hlo_passes": name} for name in _PASSES},
    "fast_min_max": {"xla_cpu_enable_fast_min_max": False},
    "ynn_fusion": {"xla_cpu_experimental_ynn_fusion_type": ""},
    "llvm_optimization": {"xla_backend_optimization_level": 0},
}


def by_flags(options: Options) -> Switch:
    """For a caller that takes no options for one compilation. XLA reads the variable when it first compiles."""
    flags = " ".join(f"--{name}={str(value).lower()}" for name, value in options.items())
    return Switch(
        f"XLA_FLAGS={flags}",
        f'import os\nos.environ["XLA_FLAGS"] = os.environ.get("XLA_FLAGS", "") + " {flags}"',
        own_process=True,
    )
