"""Corresponding cuts through two regions, as paths in the product of their boundary segment graphs (section 3.2)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra, yen
from scipy.spatial.distance import cdist

from partgraph.abstraction.boundary_graph import SAMPLES, RegionAdjacency
from partgraph.data.scene import Array

TOLERANCES = (0.06, 0.12, 0.2)  # the steps in which the minmax weight is resolved
ACROSS = 0.15  # what is added to the weight of two long segments that cross at a right angle
TURN_LENGTH = 2.0  # A path is this many pixels longer for each radian that it turns, so that it follows through.
FAINT_LENGTH = 1.0  # and this many for each pixel that follows no clear edge.
MOST_ENDS = 40  # pairs of path ends that are tried at each step
SUCCESSIVE_ENDS, SUCCESSIVE_PATHS = 1, 3  # the best of them also get so many next shortest paths
SHORTEST_ARC = 0.3  # along the outline between a cut's ends, against the root of the area


@dataclass(frozen=True)
class Side:
    """A region of one exemplar's abstraction."""

    graph: RegionAdjacency
    groups: Array  # the partition that is being abstracted; only borders between its groups can be cut
    regions: Array

    @cached_property
    def inner_segments(self) -> tuple[Array, Array]:
        """The segments that can be cut, and which of their two ends lie on the region's outline."""
        inside, groups = self.regions[self.graph.sides], self.groups[self.graph.sides]
        segments = np.flatnonzero(inside.all(axis=1) & (groups[:, 0] != groups[:, 1]))
        return segments, np.isin(self.graph.ends[segments], self.graph.ends[inside[:, 0] != inside[:, 1]])

    @cached_property
    def plain_cuts(self) -> list[frozenset[int]]:
        """The borders that need no search: between an exemplar's limbs, or between an abstraction's meta-regions."""
        units = self.graph.limbs if tuple(self.groups) == self.graph.finest else self.groups
        segments = self.inner_segments[0]
        sides = np.sort(units[self.graph.sides[segments]])
        borders = {(one, other) for one, other in sides.tolist() if one != other}
        return [frozenset(segments[(sides == border).all(axis=1)].tolist()) for border in sorted(borders)]


def candidate_cuts(one: Side, other: Side, warped: Array, unit: float) -> Iterator[tuple[Array, Array]]:
    """Pairs of paths from outline to outline, as segments of each side, in order of their largest weight.

    `warped` has the points of the first side's segments, laid over the second side. Weights are in multiples of
    `unit` pixels. The product graph is a sparse matrix over the pairs of segments that are close enough for a path.
    """
    (a, a_ends), (b, b_ends) = one.inner_segments, other.inner_segments
    here, there = warped[a], other.graph.points[b]
    chords = [(points[:, -1] - points[:, 0]) @ [1, 1j] for points in (here, there)]
    crossing = np.sin(np.angle(np.outer(chords[0], chords[1].conj()))) ** 2
    long = np.minimum(np.minimum.outer(np.abs(chords[0]), np.abs(chords[1])) / 8, 1)  # A short one has no direction.
    weights = segment_distances(here, there) / unit + ACROSS * crossing * long
    # A path starts and ends at a pair of segments that reach the outlines at about the same place.
    gaps = cdist(here[:, [0, -1]].reshape(-1, 2), there[:, [0, -1]].reshape(-1, 2)) / unit
    gaps[~np.outer(a_ends, b_ends)] = np.inf
    gaps = gaps.reshape(len(a), 2, len(b), 2).min(axis=(1, 3))
    contour = other.graph.shape(other.regions)
    outline = contour.contour * contour.scale + contour.centre
    place = cdist(there[np.arange(len(b)), np.where(b_ends[:, 0], 0, -1)], outline).argmin(axis=1) // 2 * 2
    spacing = np.linalg.norm(np.diff(outline, axis=0), axis=1).mean() / unit

    i, j = np.nonzero(weights <= TOLERANCES[-1])
    product = _product(one.graph.dual[a][:, a], other.graph.dual[b][:, b], i * len(b) + j)
    weight, gap = weights[i, j], gaps[i, j]
    # A step costs its weight and a little more, so that of two equally close paths the shorter wins.
    length = (weight + 0.1) * (one.graph.length[a[i]] + other.graph.length[b[j]])
    length += FAINT_LENGTH * (one.graph.faint[a[i]] + other.graph.faint[b[j]])
    joined = np.zeros((len(outline),) * 2, bool)
    for tolerance in TOLERANCES:
        # All paths within the tolerance are minmax paths at its resolution: take the shortest of them.
        open_ = (weight[product.row] <= tolerance) & (weight[product.col] <= tolerance) & (product.row != product.col)
        rows, columns = product.row[open_].astype(np.int32), product.col[open_].astype(np.int32)
        graph = sparse.csr_array(
            (length[rows] + length[columns] + TURN_LENGTH * product.data[open_], (rows, columns)), product.shape
        )
        ends = np.flatnonzero((weight <= tolerance) & (gap <= tolerance))
        ends = ends[np.argsort(gap[ends], kind="stable")]
        component = connected_components(graph, directed=False)[1] if len(ends) else ends
        ends = ends[np.unique(component[ends] * len(outline) + place[j[ends]], return_index=True)[1]]
        at = place[j[ends]]
        apart = np.abs(at[:, None] - at)
        arc = np.minimum(apart, len(outline) - apart) * spacing
        wanted = np.triu(component[ends, None] == component[ends]) & (arc >= SHORTEST_ARC) & ~joined[np.ix_(at, at)]
        if not wanted.any():
            continue
        distance, before = dijkstra(graph, indices=ends, return_predecessors=True)
        # A short path that cuts off much is the likeliest part boundary.
        pairs = np.argwhere(wanted)[np.argsort((distance[:, ends] / np.maximum(arc, 1e-9))[wanted], kind="stable")]
        for rank, (start, stop) in enumerate(pairs[:MOST_ENDS]):
            joined[at[start], at[stop]] = joined[at[stop], at[start]] = True
            trees = [before[start]]
            if rank < SUCCESSIVE_ENDS:
                trees += list(yen(graph, ends[start], ends[stop], SUCCESSIVE_PATHS, return_predecessors=True)[1][1:])
            for tree in trees:
                path = [ends[stop]]
                while tree[path[-1]] >= 0:
                    path.append(tree[path[-1]])
                yield a[i[path]], b[j[path]]


def _product(one: sparse.csr_array, other: sparse.csr_array, nodes: Array) -> sparse.coo_array:
    """The product of two dual graphs on some of its nodes. An edge holds the sum of the two turns that it makes."""
    i, j = np.divmod(nodes, other.shape[0])
    left, right = one[i][:, i], other[j][:, j]
    both = left.astype(bool).multiply(right.astype(bool))
    product = (left.multiply(both) + right.multiply(both)).tocoo()
    product.data -= 2
    return product


def segment_distances(one: Array, other: Array) -> Array:
    """Hausdorff-like: how far the one of two segments that lies along the other gets from it."""
    gaps = cdist(one.swapaxes(0, 1).reshape(-1, 2), other.swapaxes(0, 1).reshape(-1, 2))
    gaps = gaps.reshape(SAMPLES, len(one), SAMPLES, len(other))
    return np.minimum(gaps.min(axis=2).max(axis=0), gaps.min(axis=0).max(axis=1))
