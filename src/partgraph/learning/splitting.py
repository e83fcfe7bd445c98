"""Splitting a figure into objects by matching a graph-union again and again, to the proposals within it.

A proposal that shows each part once, with the neighbours that the model expects, beats both its halves and the pair
that it is in.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import logit

from partgraph.learning.model import AGREEMENT_ODDS, MOST_AGREEMENT, USUAL_AGREEMENT, Instance, Model, verify
from partgraph.learning.outline import pieces
from partgraph.learning.proposals import FRAGMENT_GAP, Proposals, propose
from partgraph.learning.subgraphs import subgraph
from partgraph.scene import Array, Scene, unit

RIVALS = 2  # the categories most like a proposal, which are matched to it
COUNTERS = 3  # those whose parts are counted in it; one category's parts alone give a noisy count
SCRAP = 0.25  # of an object; a larger piece of figure beside it is more likely another, mostly hidden
HIDDEN = 0.6  # against the root of its area, the widest gap that something in front can make in an object
LACKING = 0.02  # the coverage of parts that a scrap has to add, across such a gap
SURELY_WHOLE = 2.5  # log-odds; less may be the head of something whose neck is hidden
HOPELESS = -5.0  # log-odds below which a proposal is not matched; its score would be under 0.01


def split(scene: Scene, models: Sequence[Model], figure: Array, least: float) -> list[Instance]:
    """The objects in a figure, without some that cannot score `least`."""
    proposals = propose(scene, figure)
    found = list(_best_first(scene, models, proposals, float(np.clip(logit(least), HOPELESS, 0))))
    return _with_scraps(scene, proposals.members.sum(axis=0) > 0, _rejoined(scene, found))


def _best_first(scene: Scene, models: Sequence[Model], proposals: Proposals, hopeless: float) -> Iterator[Instance]:
    """The best proposal, then the best of those that it leaves room for. Only one that could be next is matched."""
    cosines = unit(scene.pool(proposals.members)) @ np.array([model.whole for model in models]).T
    ranked, counts = np.argsort(-cosines, axis=1, kind="stable"), np.zeros((2, len(cosines)))
    counting = ranked[:, :COUNTERS]
    for number in np.unique(counting):
        own = (counting == number).any(axis=1)
        counts[:, own] += np.divide(models[number].parts.census(scene, proposals.members[own]), counting.shape[1])
    odds = proposals.odds_given(*counts)
    hopes = (odds + AGREEMENT_ODDS * (MOST_AGREEMENT - USUAL_AGREEMENT)).tolist()
    queue: list[tuple[float, int, Instance | None]] = sorted((-h, n, None) for n, h in enumerate(hopes) if h > hopeless)
    taken = np.zeros(len(scene.leaves), bool)
    while queue:
        _, index, instance = heapq.heappop(queue)
        if (taken & proposals.members[index]).any():
            continue
        if instance is None:
            instance = _named(scene, [models[n] for n in ranked[index, :RIVALS]], proposals.members[index], odds[index])
            heapq.heappush(queue, (-instance.single, index, instance))
        else:
            taken |= instance.inside
            yield instance


def _rejoined(scene: Scene, instances: list[Instance]) -> list[Instance]:
    """What passes for a small object, apart from a sure one that lacks just those parts, is the rest of that one."""
    sure, apart = [one for one in instances if one.single >= SURELY_WHOLE], []
    for piece in (one for one in instances if one.single < SURELY_WHOLE):
        hosts = (n for n, one in enumerate(sure) if piece.single >= 0 and _completes(scene, one, piece.inside))
        if (host := next(hosts, None)) is None:
            apart.append(piece)
        else:
            sure[host] = replace(sure[host], inside=sure[host].inside | piece.inside)
    return sure + apart


def _completes(scene: Scene, instance: Instance, scrap: Array) -> bool:
    leaves, inside = scene.leaves, instance.inside
    area = leaves.area @ inside
    if leaves.area @ scrap > SCRAP * area:
        return False
    if cdist(leaves.centre[scrap], leaves.centre[inside]).min() > HIDDEN * area**0.5:
        return False
    _, coverage = instance.model.parts.census(scene, np.array([inside, inside | scrap]))
    return bool(coverage[1] > coverage[0] + LACKING)


def _with_scraps(scene: Scene, figure: Array, instances: list[Instance]) -> list[Instance]:
    """A leg or a tail that no object claimed goes to the nearest one; a head behind a post too, if that lacks one."""
    leaves = scene.leaves
    if not (whole := [instance for instance in instances if instance.single >= 0]):
        return instances
    owner = np.array([instance.inside for instance in whole]).T @ np.arange(1, len(whole) + 1)
    area, claimed = np.bincount(owner, leaves.area), owner[owner > 0]
    nearest = KDTree(leaves.centre[owner > 0])
    for scrap in pieces(leaves, figure & (owner == 0)):
        gaps, places = nearest.query(leaves.centre[scrap])
        number = np.bincount(claimed[places[gaps <= gaps.min() + FRAGMENT_GAP / 2]]).argmax()
        touches = gaps.min() <= FRAGMENT_GAP and leaves.area @ scrap <= SCRAP * area[number]
        if touches or _completes(scene, replace(whole[number - 1], inside=owner == number), scrap):
            owner[scrap] = number
    doubtful = [instance for instance in instances if instance.single < 0 and not owner[instance.inside].any()]
    return [replace(instance, inside=owner == number) for number, instance in enumerate(whole, 1)] + doubtful


def _named(scene: Scene, models: Sequence[Model], inside: Array, odds: float) -> Instance:
    """Of the models, which come in order of likeness, the first that accepts an outline, or else the nearest to it."""
    found, tried = subgraph(scene, inside), list[Instance]()
    for model in models:
        tried.append(verify(scene, model, found, odds))
        if tried[-1].kind >= 0:
            break
    return max(tried, key=lambda instance: instance.kind)
