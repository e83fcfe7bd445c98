"""Neighbour edges among siblings, weighted by their generalised Voronoi diagram."""

import numpy as np
from scipy import ndimage

from partgraph.data.scene import Array, Tree
from partgraph.ingest.leaves import crossings

SAMPLES = 1500  # pixels of a parent's box at which the diagram is drawn; shares come out within a few hundredths
REACH = 0.2  # how far cells extend beyond the siblings, as a share of the square root of their area


def neighbour_strengths(tree: Tree, labels: Array) -> Array:
    """(regions, regions): the share of the border of the row's Voronoi cell that it has with the column's.

    It is not symmetric (a small region may border little but a large one), and it links siblings that face each
    other across a gap.
    """
    regions = tree.leaf_region[labels] + 1
    corners = np.array([_corners(box) for box in ndimage.find_objects(regions, len(tree))])
    strengths = np.zeros((len(tree), len(tree)), np.float32)
    for parent in np.flatnonzero(np.bincount(tree.parent[:-1]) > 1):
        siblings = np.flatnonzero(tree.parent[:-1] == parent)
        sibling_of = np.concatenate([[0], np.arange(1, len(siblings) + 1) @ tree.within[siblings]])
        top, left, bottom, right = np.abs(corners[sibling_of[1:] > 0].min(axis=0))
        step = max(1, round(((bottom - top) * (right - left) / SAMPLES) ** 0.5))
        sites = sibling_of[regions[top:bottom:step, left:right:step]]
        strengths[np.ix_(siblings, siblings)] = _shared_borders(sites, len(siblings))
    return strengths


def _corners(box: tuple[slice, slice] | None) -> tuple[int, int, int, int]:
    """A box in a form whose minimum over several is their joint box."""
    nowhere = np.iinfo(np.int32).max
    return (box[0].start, box[1].start, -box[0].stop, -box[1].stop) if box else (nowhere, nowhere, 0, 0)


def _shared_borders(sites: Array, count: int) -> Array:
    reach = REACH * np.count_nonzero(sites) ** 0.5
    sites = np.pad(sites, int(reach) + 1)
    distance, nearest = ndimage.distance_transform_edt(sites == 0, return_indices=True)
    cells = np.where(distance <= reach, sites[tuple(nearest)], 0)
    here, there = (cells.ravel()[side] for side in crossings(cells))
    shared = np.bincount(here * (count + 1) + there, minlength=(count + 1) ** 2).reshape(count + 1, -1)
    shared = (shared + shared.T)[1:]
    return shared[:, 1:] / np.maximum(shared.sum(axis=1, keepdims=True), 1)
