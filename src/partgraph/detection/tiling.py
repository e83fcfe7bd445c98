"""Dividing an instance among the parts of one level of its model."""

import numpy as np
from scipy.spatial.distance import cdist

from partgraph.data.scene import Array
from partgraph.detection.cores import nearness
from partgraph.detection.model import Instance
from partgraph.detection.part_votes import diffused

REGION_VOTE = 0.02  # what lying in a part's matched region adds to a leaf's nearness to that part


def tile(instance: Instance, level: str) -> Array:
    """Return (leaves,) the place in one level of the part that each leaf of an instance belongs to, or -1 outside it.

    The parts are those that were matched. A leaf that is in none of the taught parts has the place after the last.
    """
    offered = np.flatnonzero(instance.model.parts.levels[level])
    if (tiles := instance.correspondence.tiles) is None:
        return _around_regions(instance, offered)
    places = np.where(tiles[level] < 0, len(offered), np.searchsorted(offered, tiles[level]))
    return np.where(instance.inside, places, -1)


def _around_regions(instance: Instance, offered: Array) -> Array:
    """Where the photo's own regions were matched, each part has its region and what is most like it, or nearest."""
    scene, inside, found = instance.scene, instance.inside, instance.match
    _, places, pairs = np.intersect1d(offered, found.parts, return_indices=True)
    if not len(places):
        return np.where(inside, 0, -1)
    members, leaves = found.members[pairs], scene.leaves
    centres = members @ leaves.moments[:, 1:3] / (members @ leaves.area)[:, None]
    distance = cdist(leaves.centre[inside], centres) / np.sqrt(leaves.area @ inside)
    votes = scene.spread[inside] @ nearness(scene.patches.flat, scene.pool(members))
    votes += REGION_VOTE * members[:, inside].T + 1e-3 / (1 + distance)  # Without descriptors, distance decides.
    tiles = np.full(len(inside), -1)
    tiles[inside] = places[diffused(leaves, inside, votes).argmax(axis=1)]
    return tiles
