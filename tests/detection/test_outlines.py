from itertools import product

import numpy as np
import pytest
from pycocotools import mask as coco
from support.scenes import leaves_of

from partgraph.data.mask import encode, runs
from partgraph.detection.outline import Outliner, minimum_cut, pieces


@pytest.mark.parametrize("seed", range(20))
def test_minimum_cut_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    edges = np.argwhere(np.triu(rng.random((8, 8)) < 0.4, 1))
    gain, cost = rng.integers(-9, 10, 8), rng.integers(0, 6, len(edges))

    def value(chosen):
        return gain @ chosen - cost @ (chosen[edges[:, 0]] != chosen[edges[:, 1]])

    assert value(minimum_cut(gain, edges, cost)) == max(value(np.array(c)) for c in product([False, True], repeat=8))


def test_colour_takes_the_halo_off_an_outline():
    leaves = leaves_of("012345", [20, 20, 20, 230, 230, 230])
    assert Outliner(leaves)(np.array([1, 1, 0.8, 0.55, 0.1, 0])).tolist() == [True] * 3 + [False] * 3


def test_pieces_come_largest_first():
    found = pieces(leaves_of("01233"), np.array([True, False, True, True]))
    assert [np.flatnonzero(piece).tolist() for piece in found] == [[2, 3], [0]]


@pytest.mark.parametrize("seed", range(40))
def test_run_lengths_of_a_crop_equal_those_of_the_whole_photo(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 7, 2).tolist()
    top, left = rng.integers(2, size=2) * rng.integers([height, width])
    whole = np.zeros((height, width), np.uint8)
    whole[top:, left:] = crop = rng.integers(seed % 2, 3, (height - top, width - left), np.uint8)
    starts, values = runs(crop, (left, top), height)
    for chosen, expected in ((values > 0, whole > 0), (values == 2, whole == 2)):
        mask = encode(starts, chosen, (width, height))
        assert mask.counts == coco.encode(np.asfortranarray(expected, np.uint8))["counts"].decode()
        assert (mask.to_array() == expected).all() and mask.area == expected.sum()
        x, y, across, down = mask.box
        assert np.array_equal(mask.crop(), expected[y : y + down, x : x + across])
