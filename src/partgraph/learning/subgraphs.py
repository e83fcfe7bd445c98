"""The subgraph of a photo's hierarchy that lies within an outline."""

from dataclasses import dataclass

import numpy as np

from partgraph.ingest.hierarchy import describe
from partgraph.ingest.segmentation_tree import subtree
from partgraph.matching.regions import RegionGraph, region_graph
from partgraph.scene import Array, Scene


@dataclass(frozen=True)
class Subgraph:
    graph: RegionGraph
    root: int
    members: Array  # (nodes, leaves) bool
    regions: Array  # (nodes, 2) as in `Occurrence`

    @property
    def inside(self) -> Array:
        return self.members[self.root]


def subgraph(scene: Scene, inside: Array) -> Subgraph:
    """Properties and neighbours are measured anew, so that they are relative to the object and not to its ground."""
    tree, sources = subtree(scene.tree, scene.leaves.area, inside)
    graph, pieces = region_graph(describe(scene, tree))
    ends = np.stack([pieces.argmax(axis=1), len(tree) - 1 - pieces[:, ::-1].argmax(axis=1)], axis=1)
    return Subgraph(graph, len(tree) - 1, tree.members[ends].any(axis=1), sources[ends])
