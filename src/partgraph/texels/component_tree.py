"""The hierarchy of a view: its connected components at every height, and the pieces of those that are clumps."""

from collections.abc import Iterator
from dataclasses import dataclass

import higra
import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from partgraph.data.scene import Array
from partgraph.texels.windows import Box

SAME_REGION = 1.5  # Nested components within this factor in area are one region, outlined where its edge is strongest.
ROUNDS = 3  # in which such regions are picked, each among those that the last left
FRINGE = 0.6  # A region with less than this share of the merit of a near one is its fringe, and is never picked.
NECK = 0.045  # A clump parts where its relief sinks by this share between two summits.
SHARING_ROUNDS = 6  # of k-means, which settles fast on so few centres
MOST_SHARES = 6  # typical areas in a clump that is shared out by area; a larger one has necks enough
SHADING = 2.0  # what the whole range of a clump's heights adds to its relief, against its widest radius

CROSS = ndimage.generate_binary_structure(2, 1)  # SciPy would make it anew for each of many small masks


@dataclass(frozen=True)
class Components:
    """The regions of a max-tree that have a stronger edge than those just within and around them."""

    relief: Array
    height: Array  # (regions,)
    area: Array  # (regions,) pixels
    edge: Array  # (regions,) mean gradient along the outline
    fullness: Array  # (regions,) area over that of the ellipse with the same moments; 1 at most
    corners: Array  # (regions, 5) top, left, bottom and right, and the flat index of one pixel

    def region(self, index: int) -> tuple[Box, Array]:
        """The box of one component, and its mask within that box."""
        top, left, bottom, right, pixel = self.corners[index].tolist()
        box, (y, x) = np.s_[top : bottom + 1, left : right + 1], divmod(pixel, self.relief.shape[1])
        labels = ndimage.label(self.relief[box] >= self.height[index], CROSS)[0]
        return box, labels == labels[y - top, x - left]


def components(relief: Array, gradient: Array, smallest: float) -> Components:
    """Those of at least `smallest` pixels. Takes time about linear in the pixels."""
    tree, heights = _max_tree(relief)
    pixels = tree.num_leaves()
    owner, parent = tree.parents()[:pixels] - pixels, tree.parents()[pixels:] - pixels
    y, x = np.indices(relief.shape, dtype=np.int32).reshape(2, -1)

    def summed(values: Array | None) -> Array:
        own = np.concatenate([np.zeros(pixels), np.bincount(owner, values, len(parent))])
        return higra.accumulate_and_add_sequential(tree, own, own[:pixels], higra.Accumulators.sum)[pixels:]

    area = summed(None)
    large = np.flatnonzero(area[:-1] >= smallest)
    length, strength = (summed(terms.ravel()) for terms in _outline_terms(relief, gradient))
    edge = strength / np.maximum(length, 1)
    my, mx, yy, xy, xx = (summed(values) / area for values in (y, x, y * y.astype(float), x * y, x * x.astype(float)))
    spread = (yy - my * my + 1 / 12) * (xx - mx * mx + 1 / 12) - (xy - mx * my) ** 2
    fullness = np.minimum(area / (4 * np.pi * np.sqrt(spread)), 1)

    best = _sharpest(parent, area, large, edge * np.sqrt(fullness))
    ends = np.stack([y, x, -y, -x, np.arange(pixels, dtype=np.int32)], axis=1)
    corners = np.abs(higra.accumulate_sequential(tree, ends, higra.Accumulators.min)[pixels:][best])
    return Components(relief, heights[pixels:][best], area[best], edge[best], fullness[best], corners)


def _sharpest(parent: Array, area: Array, among: Array, merit: Array) -> Array:
    """(nodes,) bool: those that have more merit than the others of about their area that they hold or lie in.

    A slope that steepens towards a bright core has no such peak at its foot, so what lies well outside the peaks gets
    a further round, unless it is only their fringe.
    """
    pairs, inner, outer = [np.zeros((2, 0), int)], among, parent[among]
    while (near := (area[outer] < SAME_REGION * area[inner]) & (outer < len(area) - 1)).any():
        pairs.append(np.array([inner[near], outer[near]]))
        inner, outer = inner[near], parent[outer[near]]
    inner, outer = np.hstack(pairs)
    winner, loser = np.where(merit[inner] > merit[outer], [inner, outer], [outer, inner])
    left, best = np.isin(np.arange(len(area)), among), np.zeros(len(area), bool)
    for _ in range(ROUNDS):
        peaks = left.copy()
        peaks[loser[left[winner]]] = False
        best |= peaks
        left &= ~peaks
        left[loser[peaks[winner] | (merit[loser] < FRINGE * merit[winner])]] = False
    return best


def _max_tree(relief: Array) -> tuple[higra.Tree, Array]:
    return higra.component_tree_max_tree(higra.get_4_adjacency_implicit_graph(relief.shape), relief)


def _outline_terms(relief: Array, gradient: Array) -> Array:
    """(2, height, width) terms whose sums over a component are its outline's length and its summed gradient.

    Two adjacent pixels lie across the outline of those components that hold the higher and not the lower. So the pair
    counts for the one and against the other.
    """
    terms = np.zeros((2, *relief.shape), np.float32)
    for here, there in (np.s_[:-1, :], np.s_[1:, :]), (np.s_[:, :-1], np.s_[:, 1:]):
        falls = np.sign(relief[here].astype(np.float32) - relief[there])
        for term, weight in zip(terms, (falls, falls * (gradient[here] + gradient[there]) / 2), strict=True):
            term[here] += weight
            term[there] -= weight
    return terms


def filled(mask: Array) -> Array:
    """A mask with its holes filled; one pass, where SciPy's takes as many as the mask is wide."""
    around = np.ones((len(mask) + 2, mask.shape[1] + 2), bool)
    around[1:-1, 1:-1] = ~mask
    return ndimage.label(around, CROSS)[0][1:-1, 1:-1] != 1


def _summits(land: Array) -> Array:
    """The maxima that rise above the pass to a higher one by NECK, numbered from 1."""
    steps = (np.log(np.maximum(land, 1)) * (3 / NECK)).astype(np.int16)
    tree, heights = _max_tree(steps)
    rises = higra.attribute_dynamics(tree, heights, increasing_altitudes=False)
    summits = higra.attribute_extrema(tree, heights) & (rises > 3)
    return (np.cumsum(summits) * summits)[tree.parents()[: land.size]].reshape(land.shape)


def pieces(box: Box, mask: Array, relief: Array, typical: float) -> Iterator[tuple[Box, Array]]:
    """The pieces of a clump: cut at its necks, at its creases, and into shares of about the `typical` area, if known.

    A hole may be a gap among elements or a spot within one, so both readings are offered.
    """
    solid, heights = filled(mask), relief[box].astype(np.float32)
    shading = np.clip((heights - heights[mask].min()) / max(np.ptp(heights[mask]), 1), 0, 1)
    cuts = []
    for shape in [solid, mask] if (solid != mask).any() else [solid]:
        depth = ndimage.distance_transform_edt(np.pad(shape, 1))[1:-1, 1:-1].astype(np.float32)
        necks = ndimage.gaussian_filter(depth, 0.8, mode="constant")
        for land in (necks, necks + SHADING * depth.max() * shading**2)[: 2 if typical else 1]:
            if (summits := _summits(land * shape)).max() > 1:
                cuts.append(watershed(-land, summits, mask=shape))
    count = np.count_nonzero(solid) / typical if typical else 0
    cuts += [_shares(solid, shading, n) for n in range(max(2, int(count)), int(count + 1.7) * (count < MOST_SHARES))]
    for cut in cuts:
        for number, found in enumerate(ndimage.find_objects(cut), 1):
            if found:
                rows, columns = (
                    slice(whole.start + span.start, whole.start + span.stop)
                    for whole, span in zip(box, found, strict=True)
                )
                yield (rows, columns), cut[found] == number


def _shares(mask: Array, shading: Array, count: int) -> Array:
    """A clump as so many compact pieces, by k-means on its pixels' places; the higher ones weigh more."""
    points = np.argwhere(mask) @ [1j, 1]
    weights, centres = shading[mask] + 0.1, [points[np.abs(points - points.mean()).argmax()]]
    while len(centres) < count:
        centres.append(points[np.abs(points[:, None] - centres).min(axis=1).argmax()])
    for _ in range(SHARING_ROUNDS):
        nearest = np.abs(points[:, None] - centres).argmin(axis=1)
        members = (nearest == np.arange(count)[:, None]) * weights
        centres = members @ points / np.maximum(members.sum(axis=1), 1e-9)
    shares = np.zeros(mask.shape, np.int32)
    shares[mask] = nearest + 1
    return shares
