"""The coarse shape of a region, the distance between two shapes, and the alignment that their match gives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import ndimage
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist
from skimage.measure import find_contours

from partgraph.data.scene import Array
from partgraph.matching.replicator import Edges, Match, match
from partgraph.matching.shock_graph import ShockGraph, shock_graph

POINTS = 72  # on a contour
BLUR = 0.025  # of the root of the area; finer detail is not shape
PLACE_SCALE, RADIUS_SCALE = 0.45, 0.25  # differences between two shock runs at which their affinity falls to 1 / e
OTHER_KIND = 0.85  # the affinity left to runs of different kinds; a slight taper turns a bar into a protrusion
EDGE_WEIGHT = 0.3
STRETCH_COST = 0.25  # distance for each factor of e between two shapes' proportions
TURN_COST = 0.25  # when contours are paired, what opposite directions cost against a distance of 1
WAIT_COST = 0.02  # the same, for pairing a point twice
STIFFNESS = 0.03  # of the spline that carries the contours' pairing inside
REMEMBERED = 4096  # matches of shapes; a closure meets the same two regions many times


@dataclass(frozen=True, eq=False)
class Shape:
    """Each axis is scaled to one spread, so that the skeleton says what parts there are and not their proportions."""

    centre: Array  # (2,) in pixels
    scale: Array  # (2,) pixels for each unit of the contour
    contour: Array  # (POINTS, 2) around an area of 1
    graph: ShockGraph
    edges: Edges


def shape_of(mask: Array) -> Shape:
    """The shape of the largest piece of a mask, without its holes."""
    y, x = np.nonzero(mask)
    step = max(1, round(len(y) ** 0.5 / 60))
    crop = np.pad(mask[y.min() : y.max() + 1 : step, x.min() : x.max() + 1 : step], 4).astype(np.float32)
    soft = ndimage.gaussian_filter(crop, BLUR * len(y) ** 0.5 / step, mode="constant")
    ring = max(find_contours(soft, soft.max() / 2), key=lambda points: abs(_area(points)))
    ring = (ring[:: 1 if _area(ring) > 0 else -1] - 4) * step + [y.min(), x.min()]
    centre, spread = np.array([y.mean(), x.mean()]), np.array([y.std(), x.std()]) + 0.5
    scale = spread * _area(ring / spread) ** 0.5
    ring = (ring - centre) / scale
    along = np.concatenate([[0], np.hypot(*np.diff(ring, axis=0).T).cumsum()])
    even = np.linspace(0, along[-1], POINTS, endpoint=False)
    contour = np.column_stack([np.interp(even, along, column) for column in ring.T])
    graph = shock_graph(contour)
    below = np.eye(len(graph.parent))
    for node, parent in enumerate(graph.parent[1:], 1):
        below[:, node] += below[:, parent] / 2
    np.fill_diagonal(below, 0)
    return Shape(centre, scale, contour, graph, Edges(2 * EDGE_WEIGHT * below, 0 * below, 0 * below))


@lru_cache(REMEMBERED)
def match_shapes(one: Shape, other: Shape) -> Match:
    """The pairs of nodes that correspond in the shock graphs of two shapes."""
    a, b = one.graph, other.graph
    straight, turned = (
        cdist(np.hstack([a.start[:, :2], a.end[:, :2]]), np.hstack([p[:, :2], q[:, :2]]), "sqeuclidean")
        / PLACE_SCALE**2
        + cdist(np.c_[a.start[:, 2], a.end[:, 2]], np.c_[p[:, 2], q[:, 2]], "sqeuclidean") / RADIUS_SCALE**2
        for p, q in ((b.start, b.end), (b.end, b.start))  # Which end is nearer the root is a matter of chance in a bar.
    )
    affinity = np.exp(-np.minimum(straight, turned) / 2) * np.where(a.kind[:, None] == b.kind, 1, OTHER_KIND)
    # Pairs that account for much area are worth more.
    weight = (a.mass[:, None] + b.mass) / (a.mass.max() + b.mass.max())
    pairs = match(affinity * (0.25 + 0.75 * weight), one.edges, other.edges, floor=0.05, restarts=False)
    return Match(pairs.left, pairs.right, affinity[pairs.left, pairs.right], pairs.agreement, pairs.value)


def shape_distance(one: Shape, other: Shape) -> float:
    """0 for equal shapes: the share of their area that the match of their shock graphs does not account for, and
    a cost for different proportions. Size and place do not count, but direction does, as views are alike."""
    pairs = match_shapes(one, other)
    shared = pairs.affinity @ (one.graph.mass[pairs.left] + other.graph.mass[pairs.right]) / 2
    return float(1 - shared + STRETCH_COST * abs(np.diff(np.log(one.scale / other.scale))[0]))


def alignment(one: Shape, other: Shape, unlike: Array | float = 0) -> Callable[[Array], Array]:
    """A smooth map from the pixels (n, 2) of one shape to those of another.

    Matched shocks fix an affine map, under which the contours are paired in order; a thin-plate spline does the rest.
    `unlike` is a further cost of pairing each two points of the contours.
    """
    pairs = match_shapes(one, other)
    a, b = one.graph, other.graph
    here = np.pad((a.start + a.end)[pairs.left, :2] / 2, ((0, 0), (0, 1)), constant_values=1)
    moved = (b.start + b.end)[pairs.right, :2] / 2 - here[:, :2]
    weighted = here.T * pairs.affinity**2 * (a.mass[pairs.left] + b.mass[pairs.right])
    affine = np.linalg.solve(weighted @ here + np.diag([0.3, 0.3, 3]), weighted @ moved)  # drawn towards no change
    partners = _pair_contours(one.contour + one.contour @ affine[:2] + affine[2], other.contour, unlike)
    spline = RBFInterpolator(one.contour, partners, smoothing=STIFFNESS)
    return lambda pixels: spline((pixels - one.centre) / one.scale) * other.scale + other.centre


def _pair_contours(one: Array, other: Array, unlike: Array | float) -> Array:
    """For each point of one closed contour, its place on the other, by dynamic time warping."""
    tangents = [np.roll(ring, -1, axis=0) - np.roll(ring, 1, axis=0) for ring in (one, other)]
    cost = cdist(one, other, "sqeuclidean") + TURN_COST / 2 * np.nan_to_num(cdist(*tangents, "cosine")) + unlike
    # Start where a stretch of the two fits best.
    stretch = sum(np.roll(cost, (shift, shift), axis=(0, 1)) for shift in range(-5, 6))
    first, second = np.unravel_index(np.argmin(stretch), cost.shape)
    cost, other = np.roll(cost, (-first, -second), axis=(0, 1)), np.roll(other, -second, axis=0)
    total = np.full((POINTS + 1, POINTS + 1), np.inf)
    total[0, 0] = 0
    for row, along in enumerate(np.cumsum(cost + WAIT_COST, axis=1)):
        entered = cost[row] + np.minimum(total[row, :-1], total[row, 1:] + WAIT_COST)
        total[row + 1, 1:] = along + np.minimum.accumulate(entered - along)
    table, path = total.tolist(), [(POINTS, POINTS)]
    while path[-1] != (1, 1):
        i, j = path[-1]
        options = (
            (table[i - 1][j - 1], i - 1, j - 1),
            (table[i - 1][j] + WAIT_COST, i - 1, j),
            (table[i][j - 1] + WAIT_COST, i, j - 1),
        )
        path.append(min(options)[1:])
    rows, columns = np.array(path).T - 1
    places = np.column_stack([np.bincount(rows, values) / np.bincount(rows) for values in other[columns].T])
    return np.roll(places, first, axis=0)


def _area(ring: Array) -> float:
    """Signed, of a ring whose last point is its first."""
    return float(ring[:-1, 0] @ ring[1:, 1] - ring[:-1, 1] @ ring[1:, 0]) / 2
