"""A tree over a figure's leaves in which single objects tend to be nodes.

Ward's merging first makes small pieces. They then merge in order of how little their binding differs and how much
border without an edge they share, so that the last merges cross gaps, necks and contours.
"""

from dataclasses import dataclass

import higra
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import expit

from partgraph.data.scene import SAME_OBJECT_ODDS, Array, Leaves, Scene

PIECES = 80  # in a figure; enough for a herd of twenty
PIECE_SCALES = (30, 100)  # CIELAB units and working pixels that count as much as a unit of binding, within pieces
APART = 2  # and the binding that it counts as to lie in another connected piece
EDGE_GRADIENT = 5.0  # CIELAB units a pixel, at which a border is as likely to part two objects as not
ACROSS = 0.15  # of the chance of being one object, across a gap: the probe binds plain things that look alike
GAP = 0.15  # the seam that pieces have even if they do not touch, since a fence or a rider can part an object


@dataclass(frozen=True)
class ObjectTree:
    """Children come before their parents."""

    members: Array  # (nodes, leaves) bool
    parent: Array  # (nodes,) the root is its own parent
    held: Array  # (nodes, pieces) the area that it has of each piece
    together: Array  # (pieces, pieces) the chance, by their binding, that two lie on one object


def seams(leaves: Leaves) -> Array:
    """(edges,) the length of each border between leaves, as far as the photo has no edge along it."""
    return leaves.border / (1 + (leaves.gradient / EDGE_GRADIENT) ** 2)


def object_tree(scene: Scene, connected: Array) -> ObjectTree:
    """`connected` holds the leaves of each connected piece of the figure."""
    leaves, figure = scene.leaves, connected.sum(axis=0) > 0
    # Leaves are neighbours where their Voronoi cells touch, so that they form one graph.
    ends = KDTree(leaves.centre[figure]).query(leaves.centre)[1][leaves.edges]
    colour, centre = leaves.colour / PIECE_SCALES[0], leaves.centre / PIECE_SCALES[1]
    fine = np.column_stack([scene.binding, colour, centre, APART * connected.argmax(axis=0)])[figure]
    piece = _ward(fine, leaves.area[figure], ends)
    count, ends = piece.max() + 1, piece[ends]
    members = np.zeros((count, len(leaves)), bool)
    members[piece, figure] = True
    seam = np.full((count, count), np.nan)
    seam[ends[:, 0], ends[:, 1]] = seam[ends[:, 1], ends[:, 0]] = 0
    np.add.at(seam, tuple(ends.T), seams(leaves) * figure[leaves.edges].all(axis=1))
    weights, area = members * leaves.area, members @ leaves.area
    mean, island = weights @ scene.binding / area[:, None], (weights @ connected.T).argmax(axis=1)
    together = expit(SAME_OBJECT_ODDS - cdist(mean, mean, "sqeuclidean"))
    together[island[:, None] != island] *= ACROSS
    return ObjectTree(*_merge(members, area, mean, seam + seam.T), together)


def _ward(features: Array, area: Array, ends: Array) -> Array:
    if len(area) <= PIECES:
        return np.arange(len(area))
    graph = higra.UndirectedGraph(len(area))
    between = ends[ends[:, 0] != ends[:, 1]]
    codes = np.unique(np.sort(between) @ [len(area), 1])
    graph.add_edges(*np.divmod(codes, len(area)))
    tree, contrast = higra.binary_partition_tree_ward_linkage(graph, features, area, altitude_correction="max")
    return np.unique(higra.labelisation_horizontal_cut_from_num_regions(tree, contrast, PIECES), return_inverse=True)[1]


def _merge(pieces: Array, area: Array, mean: Array, seam: Array) -> tuple[Array, Array, Array]:
    """The members, parents and held areas. `seam` is NaN between pieces that are not neighbours."""
    count = len(pieces)
    node, parent = np.arange(count), np.full(2 * count - 1, 2 * count - 2)
    members, held = list(pieces), list(np.diag(area))
    near, seam = np.isfinite(seam) & ~np.eye(count, dtype=bool), np.nan_to_num(seam)
    distance = cdist(mean, mean, "sqeuclidean")
    for new in range(count, len(parent)):
        left, right = np.nonzero(near)
        weight = area[left] * area[right] / (area[left] + area[right])
        waist = GAP + seam[left, right] / np.sqrt(weight)
        best = np.argmin(weight * distance[left, right] / waist)
        kept, gone = left[best], right[best]
        members.append(members[node[kept]] | members[node[gone]])
        held.append(held[node[kept]] + held[node[gone]])
        parent[node[[kept, gone]]], node[kept] = new, new
        mean[kept] = np.average(mean[[kept, gone]], axis=0, weights=area[[kept, gone]])
        area[kept] += area[gone]
        distance[kept] = distance[:, kept] = ((mean - mean[kept]) ** 2).sum(axis=1)
        seam[kept] = seam[:, kept] = seam[kept] + seam[gone]
        near[kept] = near[:, kept] = near[kept] | near[gone]
        near[gone] = near[:, gone] = near[kept, kept] = False
    return np.array(members), parent, np.array(held)
