"""Refining the fine parts on tokens."""

from dataclasses import replace

import numpy as np
import pytest
from support.scenes import scene_of

from partgraph.data.category import Union
from partgraph.detection import cores
from partgraph.detection.part_graph import part_graph

BODY, WHEEL, GRASS = np.eye(3)


@pytest.fixture
def union():
    """A body, a wheel whose region held some body, and a stray, each seen once."""
    blank = Union.blank(np.arange(4), 3)
    descriptors = np.array([BODY + WHEEL, BODY, 0.6 * BODY + 0.8 * WHEEL, GRASS])
    seen = {
        "together": np.ones((4, 4)),
        "levels": np.c_[[0, 1, 1, 1]].repeat(2, 1),
        "area": np.array([1, 0.5, 0.3, 0.3]),
    }
    return replace(blank, established=np.ones(4, bool), descriptors=descriptors, **seen)


def test_cores_move_to_their_tokens_and_add_up_over_photos(union):
    scene, car = scene_of("01234", [BODY, BODY, BODY, WHEEL, GRASS]), np.arange(5) < 4
    first, nothing, second = cores.find_cores(union, [[(scene, car)], [], [(scene, car & (np.arange(5) > 1))]])
    assert nothing is None
    assert first.sums.tolist() == [[0.75, 0, 0, 0.75], [0, 0.25, 0, 0.25], [0, 0, 0, 0]]
    parts = part_graph(cores.with_cores(union, [first, nothing, second]))
    assert parts.levels["fine"].tolist() == [False, True, True, False]
    assert parts.cores.tolist() == [BODY.tolist(), WHEEL.tolist()]
    assert cores.strangeness(scene, parts.cores) == pytest.approx([0, 0, 0, 0, 1])


def test_a_category_that_mostly_lacks_cores_keeps_its_matched_parts(union):
    few = np.array([[0, 0, 0, 0], [0.4, 0, 0, 0.4], [0, 0, 0, 0], [0, 0, 0, 0]])
    assert part_graph(replace(union, cores=few)).levels["fine"].tolist() == [False, True, True, True]


def test_the_nearest_cores_are_scored_as_one(monkeypatch):
    monkeypatch.setattr(cores, "SCORED_CORES", 2)
    sums = np.array([[0, 1, 1], [5, 0, 5], [0.2, 1.8, 2]])
    assert cores.merged(sums) == pytest.approx(np.array([[1, 0], [0.2 / 3, 2.8 / 3]]))


def test_two_wheels_are_one_fine_part_unless_the_second_is_named(union):
    sums = np.array([[0, 0, 0, 0], [0.7, 0, 0, 0.7], [0, 0.2, 0, 0.2], [0, 0.1, 0, 0.1]])
    union = replace(union, cores=sums, levels=union.levels * [0, 1])
    for named, fine in [((), [1, 2]), ([2], [1, 2]), ([3], [1, 2, 3])]:
        assert np.flatnonzero(part_graph(union, named).levels["fine"]).tolist() == fine
    assert part_graph(union).shares == pytest.approx([0, 0.7, 0.3, 0])
