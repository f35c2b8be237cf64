"""Back ends: the three built in, and any that other packages register under the entry point `tensorparity.backends`."""

from functools import cache
from importlib.metadata import entry_points

from harness.backends import spellers  # noqa: F401  (it fills the tables)
from harness.backends.backend import Backend
from harness.backends.jax import Jax
from harness.backends.tf import TensorFlow
from harness.backends.torch import Torch


@cache
def backends() -> dict[str, Backend]:
    kinds = [Torch, TensorFlow, Jax, *(point.load() for point in entry_points(group="tensorparity.backends"))]
    return {kind.name: kind() for kind in kinds}
