"""The subgraph under a candidate: its body, and the spots that stand out from it, as a connected segmentation tree."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from partgraph.data.scene import Array, Hierarchy, Leaves, Tree, unit
from partgraph.detection.subgraphs import Subgraph
from partgraph.ingest.leaves import crossings
from partgraph.ingest.properties import region_properties
from partgraph.ingest.voronoi import neighbour_strengths
from partgraph.matching.regions import region_graph

BLUR = 2  # pixels inside an outline whose colour is partly the ground's
FAINTEST = 0.15, 3.0  # A spot differs from the body by this share of the element's contrast, and these CIELAB units.
SMALLEST_SPOT = 0.012, 4  # share of the element, and pixels
MOST_SPOTS = 6
TONE = slice(1, 4)  # the columns of a look that hold how a region's colour differs from the body's
LOOK_WIDTH = 5


@dataclass(frozen=True)
class Interior:
    labels: Array  # under the candidate's box: 0 for the ground, 1 for the body, and then the spots
    subgraph: Subgraph  # over those labels as leaves; its descriptors are looks, and each node is its own region


def interior(lab: Array, mask: Array, contrast: float) -> Interior:
    """A region's look is its colour against the body's, in units of the element's contrast, and how far out it lies.

    Neither changes with the lighting, the size or the rotation of the element.
    """
    labels = _spots(lab, mask, contrast)
    count = int(labels.max())
    root = count if count > 1 else 0
    tree = Tree(np.full(root + 1, root), np.arange(count + 1) - 1)
    leaves, members = _as_leaves(labels, lab), tree.members
    area = members @ leaves.area
    y, x = np.indices(mask.shape) - np.argwhere(mask).mean(axis=0)[:, None, None]
    out = np.bincount(labels.ravel(), np.hypot(y, x).ravel())
    tone = (leaves.colour - leaves.colour[1]) * leaves.area[:, None]
    means = members @ np.column_stack([tone * 2 / contrast, out]) / area[:, None]
    looks = np.column_stack([np.ones(root + 1), means[:, :3], means[:, 3] / means[-1, 3] - 1]).astype(np.float32)
    properties, neighbours = region_properties(tree, leaves), neighbour_strengths(tree, labels)
    graph, pieces = region_graph(Hierarchy(tree, area / area[-1], properties, unit(looks), neighbours))
    nodes = np.arange(len(graph))
    levels = np.c_[nodes < root, nodes < root]
    return Interior(labels, Subgraph(graph, root, pieces @ members, np.c_[nodes, nodes], levels))


def _as_leaves(labels: Array, lab: Array) -> Leaves:
    """In a third of the time that `find_leaves` takes, as the colours are known and each crossing is its own edge."""
    y, x = np.indices(labels.shape, dtype=float).reshape(2, -1)
    members = labels.ravel() == np.arange(labels.max() + 1)[:, None]
    sums = members @ np.column_stack([np.ones(len(y)), y, x, y * y, x * y, x * x, lab.reshape(-1, 3)])
    edges = labels.ravel()[np.transpose(crossings(labels))]
    ones = np.ones(len(edges))
    return Leaves(labels, sums[:, :6], sums[:, 6:] / sums[:, :1], np.zeros(len(sums)), edges, ones, ones)


def _spots(lab: Array, mask: Array, contrast: float) -> Array:
    """The components of the interior, either side of its median along its main colour axis, at half their height."""
    labels, core = mask.astype(np.uint8), ndimage.binary_erosion(mask, iterations=BLUR)
    if np.count_nonzero(core) < 4 * SMALLEST_SPOT[1]:
        return labels
    apart = lab - np.median(lab[core], axis=0)
    faintest = max(FAINTEST[0] * contrast, FAINTEST[1])
    if np.count_nonzero(np.square(apart[core]).sum(axis=1) > faintest**2) < SMALLEST_SPOT[1]:
        return labels
    tone = apart @ np.linalg.eigh(apart[core].T @ apart[core])[1][:, -1] * core
    bar = max(np.abs(tone).max() / 2, faintest)
    (above, count), below = ndimage.label(tone > bar), ndimage.label(tone < -bar)[0]
    spots = np.where(below, below + count, above)
    sizes = np.bincount(spots.ravel())[1:]
    largest = np.argsort(-sizes, kind="stable")[:MOST_SPOTS]
    for number, spot in enumerate(largest[sizes[largest] >= max(SMALLEST_SPOT[0] * mask.sum(), SMALLEST_SPOT[1])], 2):
        labels[spots == spot + 1] = number
    return labels
