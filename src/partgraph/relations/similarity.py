"""Search by example: a shortlist of regions by their descriptors, and then a graph match with each."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from partgraph.data.scene import Array, Hierarchy, Tree
from partgraph.matching.regions import PROPERTY_SCALE, RegionGraph, match_objects, region_graph

BOX_FIT = 0.6  # IoU from which a region's own box is taken to be what a drawn box means
MOST_REGIONS = 12  # of a subtree, the largest; about as many as an occurrence has
SMALLEST_SHARE = 0.02  # of the subtree's root; a smaller region says little
STRUCTURE = 0.5  # the share of a score that is the graph match's; the rest is the likeness of the two wholes


@dataclass(frozen=True)
class Example:
    """A region and what lies within it, as a graph."""

    graph: RegionGraph
    root: int

    @cached_property
    def _perfect(self) -> float:
        return match_objects(self.graph, self.root, self.graph, self.root).value

    def likeness(self, looks: Array) -> Array:
        """(regions,) in [0, 1], from descriptors of any length or, if the example has none, from properties."""
        if not self.graph.descriptors.shape[1]:
            return np.exp(-((looks - self.graph.properties[self.root]) ** 2).sum(axis=1) / PROPERTY_SCALE**2)
        looks = looks.astype(np.float32)
        lengths = np.sqrt(np.einsum("ij,ij->i", looks, looks))
        return np.clip(looks @ self.graph.descriptors[self.root] / np.maximum(lengths, 1e-9), 0, 1)

    def score(self, other: Example, likeness: float) -> float:
        """In [0, 1]. The value of the match counts against that of the example with itself."""
        value = match_objects(self.graph, self.root, other.graph, other.root).value
        return (1 - STRUCTURE) * likeness + STRUCTURE * min(1, value / self._perfect)


def subtree(hierarchy: Hierarchy, region: int) -> Example:
    """A region and the largest regions within it, as a graph to match."""
    area, tree = hierarchy.area / hierarchy.area[region], hierarchy.tree
    below = np.flatnonzero(tree.within[region] & (area >= SMALLEST_SHARE))
    kept = np.sort(below[np.lexsort((below, area[below]))[-MOST_REGIONS:]])  # A parent is kept before its child.
    parent = np.minimum(np.searchsorted(kept, tree.parent[kept]), len(kept) - 1)
    own = hierarchy.properties[kept], hierarchy.descriptors[kept], hierarchy.neighbours[np.ix_(kept, kept)]
    return Example(region_graph(Hierarchy(replace(tree, parent=parent), area[kept], *own))[0], len(kept) - 1)


def salient_region(area: Array, salience: Array) -> int:
    """The region that has the highest IoU with what stands out."""
    held = area * salience
    return int(np.argmax(held / (area + held[-1] - held)))


def boxed_region(boxes: Array, salience: Array, box: Sequence[int]) -> int | None:
    """The region that fills a box, if any does. An object and its ground can have one box: the object stands out."""
    low, high = np.maximum(boxes[:, :2], box[:2]), np.minimum(boxes[:, :2] + boxes[:, 2:], np.add(box[:2], box[2:]))
    common = np.maximum(high - low, 0).prod(axis=1)
    fit = common / (boxes[:, 2:].prod(axis=1) + box[2] * box[3] - common)
    return int(np.argmax(fit * (1 + salience) * (fit >= BOX_FIT))) if fit.max() >= BOX_FIT else None


def likeliest(example: Example, photos: Iterable[tuple[str, Array]], count: int) -> list[str]:
    """The photos that hold the most alike regions, given the looks of each one's."""
    return [key for _, key in heapq.nlargest(count, ((example.likeness(looks).max(), key) for key, looks in photos))]


def distinct_regions(tree: Tree, likeness: Array, count: int) -> list[int]:
    """The most alike regions, leaving out any that holds a better one or lies within it."""
    free, found = np.ones(len(tree), bool), list[int]()
    while free.any() and len(found) < count:
        found.append(int(np.argmax(np.where(free, likeness, -1))))
        free &= ~(tree.within[found[-1]] | tree.within[:, found[-1]])
    return found
