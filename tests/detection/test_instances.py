"""Telling objects apart, and kinds of object."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from skimage import data
from support.scenes import iou

from partgraph import PartGraph
from partgraph.data.scene import unit
from partgraph.detection.rotations import disjoint, turned
from partgraph.detection.selection import packing
from partgraph.learning.folding import Finding
from partgraph.learning.kinds import sort_into_kinds
from partgraph.networks.backbone import plain_patches


def test_disjoint_takes_the_best_that_still_fits():
    members = np.array([[1, 1, 1], [1, 1, 0], [1, 0, 0], [0, 0, 1]], bool)
    assert disjoint(members, np.array([2, 1, 3, 0])) == [2, 3]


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
    findings = [*objects(rng, cow, limbs, 9), *objects(rng, horse, unit(limbs + 0.55 * axes[30:34]), 6)]
    findings += [*objects(rng, car, front, 6), *objects(rng, car, side, 6)]
    groups = [[photo for photo, _ in group.samples] for group in sort_into_kinds(findings)]
    assert groups == [list(range(15, 27)), list(range(9)), list(range(9, 15))]
    # With the very same parts, the second differs only as paint does.
    assert len(sort_into_kinds([*objects(rng, cow, limbs, 9), *objects(rng, horse, limbs, 6)])) == 1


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


def test_packing_is_valid_and_near_the_best():
    subsets, shares = np.array(list(product([False, True], repeat=10))), []
    for rng in map(np.random.default_rng, range(50)):
        worth, clash = rng.random(10), np.triu(rng.random((10, 10)) < 0.35, 1)
        best = (subsets @ worth)[~((subsets @ clash) & subsets).any(axis=1)].max()
        chosen = packing(worth, clash | clash.T | np.eye(10, dtype=bool))
        assert len(set(chosen)) == len(chosen) and not clash[np.ix_(chosen, chosen)].any()
        shares.append(worth[chosen].sum() / best)
    assert min(shares) > 0.85 and np.mean(shares) > 0.99


def test_packing_gives_up_a_pair_for_its_two_objects():
    assert sorted(packing(np.array([3, 2, 2]), np.array([[1, 1, 1], [1, 1, 0], [1, 0, 1]], bool))) == [1, 2]


def test_no_part_is_both_matched_and_missing(coins):
    graph, picture = PartGraph(coins.store), data.coins()[153:].copy()
    picture[:, 40::60] = picture[:, 41::60] = picture[20:38] = 60  # Some parts are hidden.
    for level in ("fine", "coarse"):
        found = graph.detect(picture, level=level, threshold=0).photos[0].detections
        assert any(one.missing for one in found) or level == "coarse"
        for one in found:
            matched, drawn = {match.name for match in one.matches}, {part.name for part in one.parts}
            assert not (matched | drawn) & set(one.missing)
            assert drawn <= matched


def test_a_lower_threshold_adds_weak_candidates_and_changes_no_other(coins):
    graph, picture = PartGraph(coins.store), data.coins()[153:].copy()
    picture[:, 310:] = data.camera()[60:210, 200:274]
    usual, every = (graph.detect(picture, **own).photos[0].detections for own in ({}, {"threshold": 0}))
    assert 10 <= len(usual) < len(every)
    assert tuple(one for one in every if one.score >= 0.5) == usual
