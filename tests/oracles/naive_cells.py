"""The naive interpreter's tensors. Each maps a place to a cell, and a view holds its base's cells."""

from dataclasses import dataclass

import numpy as np

from oracles.verdict import Tensor
from tests.oracles.naive_addressing import places, stretched


@dataclass
class Cells:
    dtype: str
    shape: tuple
    cells: dict  # place -> a list of one number

    def __getitem__(self, place):
        return self.cells[place][0]

    def at(self, place):
        return self[stretched(place, self.shape)]

    def flat(self):
        return [self[place] for place in places(self.shape)]

    def view(self, shape, source):
        return Cells(self.dtype, tuple(shape), {place: self.cells[source(place)] for place in places(shape)})

    def tensor(self):
        storage = "float32" if self.dtype == "bfloat16" else self.dtype
        return Tensor(self.dtype, np.array(self.flat(), storage).reshape(self.shape))


@dataclass
class Bits:
    """A cell that shows another's bits as its own dtype."""

    cell: list
    theirs: str
    own: str

    def __getitem__(self, _):
        return np.array(self.cell[0], self.theirs).view(self.own).item()

    def __setitem__(self, _, number):
        self.cell[0] = np.array(number, self.own).view(self.theirs).item()


@dataclass
class Part:
    """A cell that shows the real or the imaginary part of another."""

    cell: list
    imaginary: int

    def __getitem__(self, _):
        return self.cell[0].imag if self.imaginary else self.cell[0].real

    def __setitem__(self, _, number):
        old = self.cell[0]
        self.cell[0] = complex(old.real, number) if self.imaginary else complex(number, old.imag)


def built(dtype, shape, element):
    return Cells(dtype, tuple(shape), {place: [element(place)] for place in places(shape)})


def from_flat(dtype, shape, values):
    return Cells(dtype, tuple(shape), {place: [value] for place, value in zip(places(shape), values, strict=True)})


def inserted(place, axis, at):
    return (*place[:axis], at, *place[axis:])


def removed(place, axis):
    return place[:axis] + place[axis + 1 :]
