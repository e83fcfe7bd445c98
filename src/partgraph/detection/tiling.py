"""Dividing an instance among the parts of one level of its model."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from partgraph.data.scene import Array, Leaves
from partgraph.detection.cores import nearness
from partgraph.detection.model import Instance

REGION_VOTE = 0.02  # what lying in a part's matched region adds to a leaf's nearness to that part
DIFFUSION_STEPS = 16  # Votes spread this many leaves through a plain surface, so that parts end at the photo's edges.
FAINT_EDGE = 2.5  # CIELAB units a pixel, at which a border lets a quarter through; panels of one colour have such
OWN_VOTE = 0.15  # what a leaf's own vote weighs at each step, in pixels of open border


def tile(instance: Instance, level: str) -> Array:
    """Return (leaves,) the place in one level of the part that each leaf of an instance belongs to, or -1 outside it.

    The parts are those that were matched. Each has its region, give or take the photo's edges, and what no part matched
    goes to the part that it is most like, as a second wheel does.
    """
    scene, inside, found = instance.scene, instance.inside, instance.match
    _, places, pairs = np.intersect1d(
        np.flatnonzero(instance.model.parts.levels[level]), found.parts, return_indices=True
    )
    if not len(places):
        return np.where(inside, 0, -1)
    members, leaves = found.members[pairs], scene.leaves
    centres = members @ leaves.moments[:, 1:3] / (members @ leaves.area)[:, None]
    distance = cdist(leaves.centre[inside], centres) / np.sqrt(leaves.area @ inside)
    prototypes = instance.model.parts.cores[places] if level == "fine" else scene.pool(members)
    votes = scene.spread[inside] @ nearness(scene.patches.flat, prototypes)
    votes += REGION_VOTE * members[:, inside].T + 1e-3 / (1 + distance)  # Without descriptors, distance decides.
    tiles = np.full(len(inside), -1)
    tiles[inside] = places[_diffused(leaves, inside, votes).argmax(axis=1)]
    return tiles


def _diffused(leaves: Leaves, inside: Array, votes: Array) -> Array:
    inner = inside[leaves.edges].all(axis=1)
    openness = leaves.border[inner] / (1 + (leaves.gradient[inner] / FAINT_EDGE) ** 2) ** 2
    links = sparse.coo_array((openness, (np.cumsum(inside) - 1)[leaves.edges[inner]].T), (len(votes),) * 2).tocsr()
    links, spread = links + links.T, votes
    total = links.sum(axis=1)[:, None] + OWN_VOTE
    for _ in range(DIFFUSION_STEPS):
        spread = (links @ spread + OWN_VOTE * votes) / total
    return spread
