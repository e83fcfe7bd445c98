"""Region hierarchies as graphs to match: their candidate nodes, their edges and their node affinities."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from partgraph.data.category import Union
from partgraph.data.scene import Array, Hierarchy, unit
from partgraph.matching.replicator import Edges, Match, match

LEVEL_DECAY = 0.5  # A containment edge that skips a level weighs this much less.
EDGE_WEIGHT = 0.35  # scales all edges, so that a node's matched edges together count about as much as the node
PROPERTY_WEIGHT = 0.5  # the share of two regions' likeness that wholly different properties take away
SIZE_WEIGHT = 0.12  # the same for each factor of e between two regions' shares of their roots
PROPERTY_SCALE = 0.8  # without descriptors, the distance between properties at which likeness falls to 1 / e
CONTENDER = 0.92  # Within objects all is somewhat alike: a pair needs this share of both its nodes' best affinity.
FLOOR = 0.2  # Unrelated regions stay below this affinity.


@dataclass(frozen=True)
class RegionGraph:
    """Nodes that look like something, and edges among them. It stands for a hierarchy or for a category's parts."""

    area: Array  # (nodes,) share of the root
    properties: Array  # (nodes, len(PROPERTIES))
    descriptors: Array  # (nodes, width) unit vectors
    edges: Edges

    def __len__(self) -> int:
        return len(self.area)


def region_graph(hierarchy: Hierarchy) -> tuple[RegionGraph, Array]:
    """A hierarchy's graph, and the (nodes, regions) matrix of the regions that make up each node.

    The first nodes are the regions. Since one photo may split what another merges, the rest are unions of two
    siblings that are each other's strongest neighbour, and containment reaches across levels.
    """
    parent, strength = hierarchy.tree.parent, hierarchy.neighbours
    regions = np.arange(len(parent))
    best = (strength + strength.T).argmax(axis=1)
    crowded = np.bincount(parent[:-1], minlength=len(parent))[parent] > 2
    first = np.flatnonzero(crowded & (best[best] == regions) & (regions < best) & (strength[regions, best] > 0))
    pieces = np.concatenate([regions[:, None] == regions, (first[:, None] == regions) | (best[first, None] == regions)])

    area = pieces @ hierarchy.area
    shares = (pieces * hierarchy.area / area[:, None]).astype(np.float32)
    properties = shares @ hierarchy.properties
    properties[:, 1] = pieces @ hierarchy.properties[:, 1]  # relative areas add up

    covered = (pieces.astype(np.float32) @ hierarchy.tree.within) > 0
    inside = (covered.astype(np.float32) @ pieces.T == pieces.sum(axis=1)) & ~np.eye(len(pieces), dtype=bool)
    depth = shares @ hierarchy.tree.within.sum(axis=0)
    contains = inside * LEVEL_DECAY ** np.maximum(depth - depth[:, None] - 1, 0)
    lateral = (shares @ strength @ pieces.T) * (pieces.astype(np.float32) @ pieces.T == 0)
    descriptors = unit(shares @ hierarchy.descriptors)
    return RegionGraph(area, properties, descriptors, weighted_edges(contains, lateral > 0, lateral)), pieces


def weighted_edges(contains: Array, neighbours: Array, strength: Array) -> Edges:
    """The edges of a graph, with the weight that they have in a match."""
    return Edges(EDGE_WEIGHT * contains, EDGE_WEIGHT * neighbours, strength)


def likeness(left: RegionGraph, right: RegionGraph) -> Array:
    """(left nodes, right nodes) in [0, 1]: by descriptors or, without any, by properties."""
    if left.descriptors.shape[1]:
        return np.maximum(left.descriptors @ right.descriptors.T, 0)
    return np.exp(-cdist(left.properties, right.properties, "sqeuclidean") / PROPERTY_SCALE**2)


def node_affinity(left: RegionGraph, right: RegionGraph, sized: bool) -> Array:
    """(left nodes, right nodes) in [0, 1]. Sizes count if `sized`: if both roots are objects, not whole photos."""
    unlike = cdist(left.properties, right.properties) / left.properties.shape[1] ** 0.5
    affinity = likeness(left, right) * (1 - PROPERTY_WEIGHT * unlike)
    if sized:
        affinity *= (1 - SIZE_WEIGHT) ** np.abs(np.log(left.area[:, None] / right.area))
    return affinity


def match_objects(
    left: RegionGraph, left_root: int, right: RegionGraph, right_root: int, restarts: bool = True
) -> Match:
    """The common subgraph of two objects, whose roots can match only each other."""
    affinity = node_affinity(left, right, sized=True)
    roots = affinity[left_root, right_root]
    affinity[left_root], affinity[:, right_root] = 0, 0
    affinity *= affinity >= CONTENDER * np.maximum(affinity.max(axis=0), affinity.max(axis=1, keepdims=True))
    affinity[left_root, right_root] = max(roots, FLOOR + 1e-3)
    return match(affinity, left.edges, right.edges, FLOOR, restarts=restarts)


def union_graph(union: Union) -> RegionGraph:
    """Mean nodes, and edges weighted by how often they held when both ends were present."""
    together = union.together + 0.5  # An edge seen once is less sure than one seen always.
    edges = weighted_edges(
        union.contains / together, union.adjacent / together, union.strength / np.maximum(union.adjacent, 1)
    )
    descriptors = unit(union.descriptors).astype(np.float32)
    return RegionGraph(union.mean(union.area), union.mean(union.properties), descriptors, edges)
