"""Dividing an instance among the parts of one level of its model."""

import numpy as np
from scipy import sparse

from partgraph.data.scene import Array, Leaves
from partgraph.detection.cores import nearness
from partgraph.detection.model import Instance

REGION_VOTE = 0.02  # what lying in a part's matched region adds to a leaf's cosine with that part
DIFFUSION_STEPS = 16  # Votes spread this many leaves through a plain surface, so that parts end at the photo's edges.
FAINT_EDGE = 2.5  # CIELAB units a pixel, at which a border lets a quarter through; panels of one colour have such
OWN_VOTE = 0.15  # what a leaf's own vote weighs at each step, in pixels of open border
TRACE = 0.3  # of its usual size; an unmatched part that wins less of an instance is missing


def tile(instance: Instance, level: str) -> Array:
    """(leaves,) the place in one level of the part that each leaf of an instance belongs to, or -1 outside it.

    Matched regions need not cover the instance, so each leaf weighs the region that it lies in with its own look.
    """
    scene, model, inside, pairs = instance.scene, instance.model, instance.inside, instance.match
    area, centre = scene.leaves.area[inside], scene.leaves.centre[inside]
    level_parts = np.flatnonzero(model.parts.levels[level])
    votes = scene.spread[inside] @ nearness(scene.patches.flat, model.parts.looks[level])
    _, matched, nodes = np.intersect1d(level_parts, pairs.left, return_indices=True)
    for place, members in zip(matched, instance.found.members[pairs.right[nodes]][:, inside], strict=True):
        distance = np.linalg.norm(centre - centre[members].mean(axis=0), axis=1) / np.sqrt(area.sum())
        votes[:, place] += REGION_VOTE * members + 1e-3 / (1 + distance)  # Without descriptors, nearness decides.
    votes = _diffused(scene.leaves, inside, votes)
    won = np.bincount(votes.argmax(axis=1), area, len(level_parts)) / area.sum()
    offered = np.union1d(matched, np.flatnonzero((won >= TRACE * model.parts.shares[level]) | (won == won.max())))
    tiles = np.full(len(inside), -1)
    tiles[inside] = offered[votes[:, offered].argmax(axis=1)]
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
