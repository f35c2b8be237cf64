"""Data must reveal a misplaced element, and keep the promises of its role."""

import numpy as np
import pytest

from oracles.dtypes import DTYPES, NUMBERS, STORAGE
from strategies.data import VALUES, Indices, Mask, Sampler, Stacked


def sample(role, dtype, shape, style="distinct"):
    return role.sample(Sampler(np.random.default_rng(0), style), dtype, (), shape)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("style", ["distinct", "small", "real", "nan", "infinite"])
def test_values_have_the_asked_type(dtype, style):
    for shape in [(), (0, 3), (2, 1, 400)]:
        array = sample(VALUES, dtype, shape, style)
        assert (array.dtype, array.shape) == (STORAGE[dtype], shape)


@pytest.mark.parametrize("dtype", NUMBERS)
def test_every_element_is_distinguishable_while_the_dtype_has_room(dtype):
    assert np.unique(sample(VALUES, dtype, (4, 8, 8))).size == 256


def test_a_long_axis_does_not_repeat_at_a_block_size():
    values = sample(VALUES, "float32", (5000,))
    assert all((values[block:] != values[:-block]).all() for block in 2 ** np.arange(13))


def test_special_styles_bring_special_values():
    assert np.isnan(sample(VALUES, "float32", (30,), "nan")).any()
    assert np.isinf(sample(VALUES, "float32", (30,), "infinite")).any()
    assert np.abs(sample(VALUES, "int64", (30,), "nan").astype(float)).max() > 2**62


def test_a_small_array_always_gets_a_special_value():
    samplers = [Sampler(np.random.default_rng(seed), "nan") for seed in range(30)]
    assert all(np.isnan(VALUES.sample(sampler, "float32", (), (2,))).any() for sampler in samplers)


@pytest.mark.parametrize(
    ("bounds", "reached"),
    [("inside", range(5)), ("wrap", range(-5, 5)), ("clip", range(-10, 10)), ("drop", range(-10, 10))],
)
def test_indices_reach_what_their_bounds_allow(bounds, reached):
    assert set(sample(Indices((5,), bounds), "int32", (2000,))) == set(reached)


def test_distinct_indices_stay_distinct_in_each_lane():
    lanes = sample(Stacked(Indices((6,), "wrap", distinct_along="all"), axis=1), "int8", (6, 9)) % 6
    assert (np.sort(lanes, axis=0) == np.arange(6)[:, None]).all()
    assert len({tuple(lane) for lane in lanes.T}) > 1


def test_ascending_ids_end_at_the_last_segment():
    ids = sample(Indices((50,), ascending=True, reaches_end=True), "int64", (6,))
    assert ids.tolist() == sorted(ids)
    assert ids[-1] == 49


@pytest.mark.parametrize("trues", [0, 5, 12])
def test_a_mask_has_its_count(trues):
    assert sample(Mask(trues), "bool", (3, 4)).sum() == trues
