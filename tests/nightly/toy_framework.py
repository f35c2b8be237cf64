"""A back end whose builds cost nothing to install: NumPy, with the `flip` of a package that the tests write."""

from plain_numpy_backend import PRELUDE, SPELLINGS, PlainNumpy

from harness.backends.backend import Frame
from oracles.ops.glue import Flip


@SPELLINGS.of(Flip, "flip")
def flip(site, op):
    yield "flip", f"toy.flip({site.args[0]}, {op.axis})"


class Toy(PlainNumpy):
    name = module = extra = title = "toy"

    def frame(self, target, settings, signature):
        return Frame("import toy\n" + PRELUDE, "run = program")
