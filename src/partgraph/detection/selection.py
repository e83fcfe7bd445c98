"""Choosing among candidates that overlap, and sharing the figure among those that are chosen."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from partgraph.data.scene import Array, Leaves
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.candidates import shared_area, stacked
from partgraph.detection.model import Instance
from partgraph.detection.rivals import nesting

CLASH = 0.35  # Two candidates cannot both be chosen if they share this much of the smaller.
SAME = 0.8  # One that may lie within the other clashes only if they share this much of the larger.
RIVAL = 0.6  # Two categories claim one object if their instances share this much of the larger.
AREA_POWER = 0.75  # Under 1, so that two objects beat the pair that they form; over 0, so that crumbs do not beat one.
DOUBT = 2.5  # log-odds that are taken off, so that a good candidate is worth more than a fair one
TRIED = 25  # candidates, the worthiest, that are tried in place of what they clash with
REACH = 0.25  # against the root of its area, how far from an object the figure around it is taken to be its own
GAP = 0.5  # in the same unit, how far off a stray piece may lie that is tried as a part of it,
WORSE = 0.1  # and the log-odds that it may cost the match


def select(leaves: Leaves, candidates: Sequence[Instance], figure: Array) -> list[Instance]:
    """Return the compatible candidates that are worth most in all, the best score first. Only figure is of worth."""
    members = stacked(leaves, [one.inside for one in candidates])
    common = shared_area(leaves, members, members)
    return _packed(
        candidates, _worth(candidates, (members & figure) @ leaves.area), common / common.diagonal()[:, None]
    )


def reconciled(instances: Sequence[Instance]) -> list[Instance]:
    """Return the best of what separate searches found, in any views of one photo.

    No near miss displaces an object, and what two categories find goes to the one that it is more like.
    """
    boxes = np.array([one.scene.box(one.inside) for one in instances]).reshape(-1, 2, 2)
    near, shares = (boxes[:, None, 0] < boxes[:, 1]).all(axis=2), np.zeros((len(boxes),) * 2)
    for here, there in np.argwhere(near & near.T):
        shares[here, there] = share_on(instances[here], instances[there])
    area = np.array([one.scene.patches_in(one.inside) / one.scene.density for one in instances])
    passing = np.array([one.score >= THRESHOLD for one in instances], bool)
    likeness, models = np.array([one.likeness for one in instances]), [one.model for one in instances]
    rivals = (
        (np.minimum(shares, shares.T) > RIVAL) & np.not_equal.outer(models, models) & clashes(shares, nesting(models))
    )
    outclaimed = (rivals & passing & (likeness > likeness[:, None])).any(axis=1)
    worth = _worth(instances, area) * np.where(passing, np.where(outclaimed, 1e-4, 1), 1e-9)
    return _packed(instances, worth, shares)


def share_on(one: Instance, other: Instance) -> float:
    """Return the share of one instance that lies on another, which may be from another view."""
    area = one.scene.leaves.area[one.inside]
    if one.scene.leaves is other.scene.leaves:
        return float(area @ other.inside[one.inside] / area.sum())
    leaves = other.scene.leaves_at(one.scene.in_photo(one.scene.leaves.places[one.inside]))
    return float(area @ (other.inside[leaves] & (leaves >= 0)) / area.sum())


def _worth(instances: Sequence[Instance], area: Array) -> Array:
    odds = np.array([(one.whole - DOUBT, one.match.kind) for one in instances]).reshape(-1, 2)
    return area**AREA_POWER * expit(odds).prod(axis=1)


def _packed(instances: Sequence[Instance], worth: Array, shares: Array) -> list[Instance]:
    chosen = packing(worth, clashes(shares, nesting([one.model for one in instances])))
    return sorted((instances[place] for place in chosen), key=lambda one: -one.score)


def clashes(shares: Array, within: Array) -> Array:
    """Return which pairs cannot both be objects, given the share of each row that lies on each column."""
    return np.where(within | within.T, np.minimum(shares, shares.T) > SAME, np.maximum(shares, shares.T) > CLASH)


def packing(worth: Array, clash: Array) -> list[int]:
    """Return a heavy set of nodes of which no two clash: the greedy one, improved by exchanges.

    A node clashes with itself.
    """
    order = np.argsort(-worth, kind="stable").tolist()

    def filled(chosen: list[int]) -> list[int]:
        blocked = clash[chosen].any(axis=0)
        for node in order:
            if not blocked[node]:
                chosen, blocked = [*chosen, node], blocked | clash[node]
        return chosen

    best = filled([])
    for node in order[:TRIED]:
        other = filled([node, *(kept for kept in best if not clash[node, kept])])
        best = other if worth[other].sum() > worth[best].sum() else best
    return best


def covered(leaves: Leaves, instances: Sequence[Instance]) -> Array:
    """Return the leaves that lie in any of the instances."""
    return stacked(leaves, [one.inside for one in instances]).any(axis=0)


def rejoined(leaves: Leaves, instances: Sequence[Instance], pieces: Sequence[Array]) -> list[Instance]:
    """Return the instances, each with the stray pieces that suit its match, as a head beyond a post does."""
    found, taken = list(instances), covered(leaves, instances)
    for piece in pieces:
        if found and not (piece & taken).any():
            nearest = KDTree(leaves.centre[piece]).query(leaves.centre)[0]
            gaps = [nearest[one.inside].min() / np.sqrt(leaves.area @ one.inside) for one in found]
            one = found[place := int(np.argmin(gaps))]
            both = one.inside | piece
            if min(gaps) < GAP and (match := one.model.match(one.scene, both)).fit > one.match.fit - WORSE:
                found[place] = replace(one, inside=both, match=replace(match, kind=one.match.kind), guess=None)
    return found


def shared_out(leaves: Leaves, instances: Sequence[Instance], figure: Array, reach: float = REACH) -> list[Instance]:
    """Return the instances, each with the figure that is nearest to it. Where two overlap, the smaller is in front."""
    if not instances:
        return []
    members = stacked(leaves, [one.inside for one in instances])
    area, any_ = members @ leaves.area, members.any(axis=0)
    distance, nearest = KDTree(leaves.centre[any_]).query(leaves.centre)
    owner = np.where(members, area[:, None], np.inf).argmin(axis=0)[any_][nearest]
    shares = (owner == np.c_[: len(members)]) & figure & (distance < reach * np.sqrt(area[owner]))
    return [replace(one, inside=own) if own.any() else one for one, own in zip(instances, shares, strict=True)]
