"""A back end whose builds cost nothing to install: NumPy, with the `flip` of a package that the tests write."""

from plain_numpy_backend import SPELLINGS, PlainNumpy

from oracles.ops.glue import Flip


@SPELLINGS.of(Flip, "flip")
def flip(site, op):
    yield "flip", f"toy.flip({site.args[0]}, {op.axis})"


class Toy(PlainNumpy):
    name = module = extra = title = "toy"
    imports = {"xp": "numpy"}

    def prelude(self, device, settings):
        return "import toy\n" + super().prelude(device, settings)
