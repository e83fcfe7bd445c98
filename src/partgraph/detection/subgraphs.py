"""The subgraph of a photo's hierarchy that lies within an outline."""

from dataclasses import dataclass

import numpy as np

from partgraph.data.scene import Array, Scene, Tree
from partgraph.ingest.hierarchy import describe
from partgraph.ingest.segmentation_tree import keeping
from partgraph.matching.regions import RegionGraph, region_graph

LEVEL_SIZES = (4, 10)  # regions in an object's coarse and fine level
SMALLEST_SHARE = 0.01  # of an object; a smaller region is noise along its outline


@dataclass(frozen=True)
class Subgraph:
    graph: RegionGraph
    root: int
    members: Array  # (nodes, leaves) bool
    regions: Array  # (nodes, 2) as in `Occurrence`
    levels: Array  # (nodes, 2) whether each is in the coarse level, and in the fine one
    close_up: tuple[Scene, Array] | None = None  # the closer view that the graph is from, and its leaves there

    @property
    def inside(self) -> Array:
        return self.members[self.root]


def subgraph(scene: Scene, inside: Array) -> Subgraph:
    """The photo's regions, cut to the leaves `inside`, at two levels under one root.

    Properties and neighbours are measured anew, so that they are relative to the object and not to its ground.
    """
    members, area = scene.tree.members, scene.leaves.area
    held = members @ (area * inside)
    levels = _levels(scene.tree, held, scene.pool(members & inside))
    keep = levels.sum(axis=1) > 0
    keep[-1] = True
    kept = keeping(scene.tree.parent, scene.tree.leaf_region, keep)
    tree = Tree(kept.parent, np.where(inside, kept.leaf_region, -1))
    graph, pieces = region_graph(describe(scene, tree))

    sources = np.flatnonzero(keep)
    sources[-1] = np.argmax(held / (members @ area + held[-1] - held))  # the region most like the whole object
    ends = np.stack([pieces.argmax(axis=1), len(tree) - 1 - pieces[:, ::-1].argmax(axis=1)], axis=1)
    node_levels = np.pad(levels[keep], ((0, len(graph) - len(tree)), (0, 0)))
    return Subgraph(graph, len(tree) - 1, tree.members[ends].any(axis=1), sources[ends], node_levels)


def _levels(tree: Tree, held: Array, descriptors: Array) -> Array:
    """(regions, 2): two cuts through the tree, made by splitting first where the pieces differ most."""
    children: list[list[int]] = [[] for _ in range(len(tree))]
    for region in np.flatnonzero(held[:-1] >= SMALLEST_SHARE * held[-1]).tolist():
        children[tree.parent[region]].append(region)
    # A region with one child that counts is that child and some ground: the child stands for it.
    heir = np.arange(len(tree))
    for region, below in enumerate(children):
        below[:] = heir[below].tolist()
        if len(below) == 1:
            heir[region] = below[0]
    gain = [
        held[below] @ (((descriptors[below] - descriptors[region]) ** 2).sum(axis=1) + 1e-6)
        for region, below in enumerate(children)
    ]
    levels, cut = np.zeros((len(tree), len(LEVEL_SIZES)), bool), [int(heir[-1])]
    for level, size in enumerate(LEVEL_SIZES):
        while len(cut) < size and children[widest := max(cut, key=gain.__getitem__)]:
            cut.remove(widest)
            cut += children[widest]
        levels[cut, level] = len(cut) > 1
    return levels
