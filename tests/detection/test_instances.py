"""Telling objects apart, and kinds of object."""

from dataclasses import replace
from itertools import chain, product
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit
from skimage import data
from support.scenes import iou, scene_of

from partgraph import PartGraph
from partgraph.data.scene import unit
from partgraph.detection.census import census
from partgraph.detection.mending import mended
from partgraph.detection.model import Instance
from partgraph.detection.object_tree import object_tree
from partgraph.detection.odds import WEIGHTS, division
from partgraph.detection.proposals import Proposals, propose
from partgraph.detection.rotations import disjoint, turned
from partgraph.learning.counting import _recount
from partgraph.learning.folding import Finding
from partgraph.learning.kinds import sort_into_kinds
from partgraph.networks.backbone import plain_patches


@pytest.mark.parametrize(
    ("binding", "greys", "figure", "half"),
    [
        ([0, 0.1, 0.2, 1, 1.1, 1.2], None, "111111", "111000"),  # by the binding
        ([0, 0.1, 0.2, 0.3, 0.4, 0.5], [0, 0, 250, 250, 250, 250], "111111", "110000"),  # along a contour
        ([0, 0.1, 0.2, 0.3, 0.4, 0.5], None, "101111", "100000"),  # across a gap
    ],
)
def test_the_last_merge_joins_two_objects(binding, greys, figure, half):
    scene, figure, half = scene_of("012345", binding, greys), *(np.array(list(row)) == "1" for row in (figure, half))
    tree = object_tree(scene, np.array([half, figure & ~half]) if not figure.all() else figure[None])
    halves = tree.members[:-1][tree.parent[:-1] == len(tree.parent) - 1]
    assert sorted(halves.tolist()) == sorted([half.tolist(), (figure & ~half).tolist()])


def test_census_finds_each_part_once_in_one_object_and_twice_in_two():
    parts = np.eye(2)
    scene = scene_of("0123", parts[[0, 1, 0, 1]])
    repetition, coverage = census(scene, parts, np.ones(2), np.array([[1, 1, 0, 0], [1, 1, 1, 1], [1, 0, 0, 0]], bool))
    assert repetition[:2] == pytest.approx([0, 1 / 1.25], abs=1e-6)  # variances of 1 within a part, and 1.25 in all
    assert coverage == pytest.approx([1, 1, 0.5**0.5])


def test_disjoint_takes_the_best_that_still_fits():
    members = np.array([[1, 1, 1], [1, 1, 0], [1, 0, 0], [0, 0, 1]], bool)
    assert disjoint(members, np.array([2, 1, 3, 0])) == [2, 3]


def cuts(parent, node):
    children = np.flatnonzero(parent == node).tolist()
    below = [list(chain(*choice)) for choice in product(*(cuts(parent, child) for child in children))]
    return [[node]] * (node < len(parent)) + below * bool(children)


@pytest.mark.parametrize("seed", range(20))
def test_division_is_the_best_of_all_cuts(seed):
    rng = np.random.default_rng(seed)
    parent, merit = rng.integers(np.arange(1, 13), np.minimum(np.arange(5, 17), 13)), rng.normal(0.3, 1, 12)
    assert division(parent, merit) == sorted(max(cuts(parent, 12), key=lambda cut: merit[cut].sum()))


def test_purity_and_leak_of_two_bound_pairs():
    """Within a pair the log-odds of one object are 4, and between the pairs they are 0."""
    proposals, sure = propose(scene_of("0123", [0, 0, 2, 2]), np.ones(4, bool)), expit(4)
    first, pair, both = (proposals.members.tolist().index([True] * n + [False] * (4 - n)) for n in (1, 2, 4))
    assert proposals.parent[[first, pair, both]].tolist() == [pair, both, 7]
    assert proposals.measures["purity"][[first, pair, both]] == pytest.approx([sure, sure, (sure + 0.5) / 2])
    leaks = [(sure + 1) / (2 * sure + 1), 1 / (2 * sure + 1), 0]
    assert proposals.measures["leak"][[first, pair, both]] == pytest.approx(leaks)


def objects(rng, identity, parts, count):
    """Findings whose parts are a shared identity, a part's own look, and noise."""
    for _ in range(count):
        descriptors = unit(identity + parts + rng.normal(0, 0.02, parts.shape) + rng.normal(0, 0.02, len(identity)))
        graph = SimpleNamespace(descriptors=np.vstack([descriptors, unit(descriptors.sum(axis=0))]))
        levels = np.repeat(np.arange(len(parts) + 1)[:, None] < len(parts), 2, axis=1)
        yield Finding(None, None, [SimpleNamespace(graph=graph, root=len(parts), levels=levels)])


@pytest.mark.parametrize("seed", range(3))
def test_kinds_are_told_apart_and_viewpoints_are_not(seed):
    rng, axes = np.random.default_rng(seed), np.eye(64)
    cow, horse, car, limbs = axes[0] + 0.6 * axes[1], axes[0] + 0.6 * axes[2], 0.6 * axes[3], axes[10:14]
    front, side = axes[[20, 21, 21, 22]], axes[[21, 23, 23, 22]][[1, 2, 3, 0]]
    findings = [*objects(rng, cow, limbs, 9), *objects(rng, horse, limbs, 6)]
    findings += [*objects(rng, car, front, 6), *objects(rng, car, side, 6)]
    groups = [[photo for photo, _ in group.samples] for group in sort_into_kinds(findings)]
    assert groups == [list(range(15, 27)), list(range(9)), list(range(9, 15))]


@pytest.mark.parametrize("angle", [45, 90, 200])
def test_turned_patches_come_back_to_their_place(angle):
    pixels = np.full((200, 300, 3), 200, np.uint8)
    pixels[30:70, 200:260] = 0
    salience = turned(pixels, angle, plain_patches, 600).salience
    spot = np.argwhere(salience > salience.max() / 2).mean(axis=0) + 0.5
    assert spot / salience.shape * (200, 300) == pytest.approx((50, 230), abs=5)


def test_overlapping_coins_come_out_one_by_one(coins):
    picture, truths = data.coins(), []
    photo, (y, x) = np.full((170, 220), 55, np.uint8), np.indices((170, 220))
    for source, place, radius in [((186, 347), (60, 70), 29), ((260, 46), (75, 120), 26), ((258, 172), (110, 88), 26)]:
        disc = np.hypot(y - place[0], x - place[1]) <= radius
        photo[disc] = picture[y[disc] - place[0] + source[0], x[disc] - place[1] + source[1]]
        assert not truths or (truths[-1] & disc).any()
        truths = [truth & ~disc for truth in truths] + [disc]
    found = [item.mask.to_array() for item in PartGraph(coins.store).detect(photo).photos[0].detections]
    assert len(found) == 3
    assert all(max(iou(mask, truth) for mask in found) > 0.75 for truth in truths)


@pytest.mark.parametrize(("halves", "expected"), [([[1, 1, 0, 0], [0, 0, 1, 1]], [0, 1]), ([[1, 1, 0, 0]], [1])])
def test_a_recount_divides_a_pair_but_keeps_what_would_only_crumble(halves, expected):
    looks, members = np.eye(2), np.array([*halves, [1, 1, 1, 1]], bool)
    parts = SimpleNamespace(census=lambda scene, sets: census(scene, looks, np.ones(2), sets))
    parent = np.array([len(halves)] * len(halves) + [len(members)])
    measures = dict.fromkeys(WEIGHTS, np.zeros(len(members))) | {"prior": np.ones(len(members))}
    proposals = Proposals(members, parent, measures)
    assert _recount(parts, scene_of("0123", looks[[0, 1, 0, 1]]), proposals, [len(halves)]) == expected


@pytest.mark.parametrize(
    ("parts", "binding", "count"),
    [
        ([0, 0, 1, 1, 2, 2], [0, 0, 0, 0, 1, 1], 1),  # It has the part that the other lacks, and is bound to it.
        ([0, 0, 1, 1, 2, 2], [0, 0, 0, 0, 3, 3], 2),  # It is not bound.
        ([0, 1, 2, 2, 0, 1], [0, 0, 0, 0, 1, 1], 2),  # It repeats the other's parts.
    ],
)
def test_a_limb_joins_its_object_and_a_neighbour_does_not(parts, binding, count):
    looks, scene = np.eye(3), scene_of("012345", np.eye(3)[parts])
    scene = replace(scene, patches=replace(scene.patches, binding=np.reshape(binding, (1, 6, 1))))
    model = SimpleNamespace(parts=SimpleNamespace(census=lambda scene, sets: census(scene, looks, np.ones(3), sets)))
    body = np.arange(6) < 4
    found = [Instance(scene, model, inside, None, None, None, 1, 9, 9) for inside in (~body, body)]
    objects = mended(scene, np.ones(6, bool), found)
    assert len(objects) == count
    assert np.sum([one.inside for one in objects], axis=0).tolist() == [1] * 6
