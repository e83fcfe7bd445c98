"""Whether two abstractions are the same one, for removing duplicates from the closure."""

from collections.abc import Sequence

import numpy as np

from partgraph.abstraction.boundary_graph import RegionAdjacency
from partgraph.abstraction.decomposition import FIRM_CONTACT
from partgraph.abstraction.oversegmentation import nearest
from partgraph.data.exemplar import Abstraction, Partition
from partgraph.data.scene import Array

SAME_EXEMPLAR, OTHER_EXEMPLAR = 0.6, 0.4  # the least intersection over union of corresponding meta-regions


class Isomorphism:
    def __init__(self, graphs: Sequence[RegionAdjacency]) -> None:
        self.graphs = graphs
        self._overlaps: dict[tuple[int, int], Array] = {}

    def __call__(self, one: Abstraction, other: Abstraction) -> Partition | None:
        """The meta-region of `other` for each of `one`, if they lie alike and have the same neighbours."""
        if one.size != other.size:
            return None
        shared = [number for number in one.partitions if number in other.partitions]
        a, b = (shared[0], shared[0]) if shared else (next(iter(one.partitions)), next(iter(other.partitions)))
        here, there = members(one.partitions[a]), members(other.partitions[b])
        common = here @ self._overlap(a, b) @ there.T
        iou = common / (common.sum(axis=0) + common.sum(axis=1, keepdims=True) - common + 1e-9)
        partner = iou.argmax(axis=1)
        if len(set(partner)) < one.size or iou.max(axis=1).min() < (SAME_EXEMPLAR if shared else OTHER_EXEMPLAR):
            return None
        contacts = np.array([self.graphs[a].contacts(here), self.graphs[b].contacts(there[partner])])
        return (
            None
            if ((contacts.max(axis=0) >= FIRM_CONTACT) & (contacts.min(axis=0) == 0)).any()
            else tuple(partner.tolist())
        )

    def _overlap(self, a: int, b: int) -> Array:
        """How much of each region of one exemplar falls on each of another, once their silhouettes are aligned."""
        if (a, b) not in self._overlaps:
            one, other = self.graphs[a], self.graphs[b]
            pixels = np.argwhere(one.exemplar.labels[::2, ::2]) * 2
            here = one.exemplar.labels[tuple(pixels.T)].astype(int)
            there = here if a == b else labels_under(one, one.whole, pixels, other, other.whole)
            counts = np.bincount(here * len(other.area) + there, minlength=len(one.area) * len(other.area))
            self._overlaps[a, b] = counts.reshape(len(one.area), -1).astype(float)
        return self._overlaps[a, b]


def members(partition: Partition) -> Array:
    """(meta-regions, regions) bool."""
    return np.arange(max(partition) + 1)[:, None] == partition


def labels_under(one: RegionAdjacency, here: Array, pixels: Array, other: RegionAdjacency, there: Array) -> Array:
    """The region of the set `there` under each pixel of the set `here`, once the two sets are aligned."""
    labels = other.exemplar.labels
    at = one.laid_over(here, other, there)(pixels).round().astype(int)
    return labels[nearest(there[labels])][tuple(np.clip(at, 0, np.array(labels.shape) - 1).T)]
