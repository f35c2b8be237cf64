"""Back ends: those built in, and the frameworks and modes that other packages add."""

from functools import cache

from harness.backends import spellers  # noqa: F401  (it fills the tables)
from harness.backends.backend import Backend
from harness.backends.jax import Jax
from harness.backends.mlx import Mlx
from harness.backends.plugins import with_plugins
from harness.backends.tf import TensorFlow
from harness.backends.torch import Torch

BUILT_IN: tuple[type[Backend], ...] = (Torch, TensorFlow, Jax, Mlx)


@cache
def backends() -> dict[str, Backend]:
    return with_plugins({kind.name: kind() for kind in BUILT_IN})
