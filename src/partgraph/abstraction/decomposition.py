"""Algorithm 1: the common decompositions of two corresponding regions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist

from partgraph.abstraction.product_graph import TOLERANCES, Side, candidate_cuts
from partgraph.data.scene import Array
from partgraph.matching.shape import shape_distance

SMALLEST_PART = 0.026  # of the silhouette; a smaller region is unlikely to be common to many exemplars
THINNEST = 4.2  # A cut is at most this many times the root of the smaller piece's area, or that piece is a strip.
SIZE_RATIO = 2.2  # between the shares that corresponding pieces take of their regions
ALIKE = 0.75  # the largest shape distance between corresponding regions, or unions of neighbours
CUT_GAP = 1.1 * TOLERANCES[-1]  # the largest Hausdorff distance between corresponding cuts
NECK_PLAY = 0.1  # what is added to it for each that is at the root of a limb, since limbs move
BENDING = 0.4  # the share of the shape distance that does not count for a limb, which may bend
FIRM_CONTACT = 0.2  # Regions with this much common border are neighbours in the other exemplar too.
SAME_CUT = 0.02  # of the silhouette; a cut that moves less area than this from an earlier one is no alternative
MOST_TURNING = 8.0  # radians; among many regions some path follows any line, but only by zigzagging
TURNING_COST, FAINT_COST, SHAPE_COST = 0.01, 0.05, 0.1  # against the mean gap between two cuts
# A true part differs from the rest in the same way in both exemplars. A cut costs as much as the product of the two
# differences of descriptors falls short of this many times the variance within the objects, and gains beyond that.
PLAIN_CONTRAST = 1.48
NECK_GAIN = 0.06  # for a cut along the root of a limb, in each exemplar: a head looks much like its body
DEAREST = 0.27  # the largest cost of a decomposition
MOST_VERIFIED = 5  # candidates whose shapes are compared, for one pair of regions


@dataclass(frozen=True)
class Pair:
    """Corresponding regions of two exemplars, each a set of the exemplar's own regions."""

    one: Array
    other: Array

    @property
    def key(self) -> bytes:
        """Bytes that identify the two sets of regions."""
        return self.one.tobytes() + self.other.tobytes()

    def __or__(self, pair: Pair) -> Pair:
        return Pair(self.one | pair.one, self.other | pair.other)


@dataclass(frozen=True)
class Decomposition:
    halves: tuple[Pair, Pair]
    cost: float  # from the gap between the cuts, their turning and faintness, and the halves' shapes and looks
    jointed: float  # 1 if both cuts lie along the root of a limb, and 0 if either is nowhere on one


class Comparison:
    """Two region adjacency graphs, each at one node of its lattice. It remembers what it has worked out."""

    def __init__(self, one: Side, other: Side) -> None:
        self.one, self.other = one, other
        self._found: dict[bytes, list[Decomposition]] = {}
        self._distances: dict[bytes, float] = {}

    def decompositions(self, pair: Pair, rest: Sequence[Pair]) -> Iterator[Decomposition]:
        """The ways to split a pair whose halves are alike, and alike in their relations to the `rest`; best first."""
        if pair.key not in self._found:
            self._found[pair.key] = self._with_alike_halves(pair)
        for found in self._found[pair.key]:
            if all(self.related_alike(half, other) for half in found.halves for other in rest):
                yield found

    def distance(self, pair: Pair) -> float:
        """The distance between the shapes of a pair's two sides, computed once."""
        if pair.key not in self._distances:
            self._distances[pair.key] = shape_distance(
                self.one.graph.shape(pair.one), self.other.graph.shape(pair.other)
            )
        return self._distances[pair.key]

    def related_alike(self, pair: Pair, neighbour: Pair) -> bool:
        """Relative size, direction and shared border all show in the shape of two neighbours' union."""
        contacts = (
            self.one.graph.contact(pair.one, neighbour.one),
            self.other.graph.contact(pair.other, neighbour.other),
        )
        return max(contacts) < FIRM_CONTACT or (min(contacts) > 0 and self.distance(pair | neighbour) <= ALIKE)

    def _with_alike_halves(self, pair: Pair) -> list[Decomposition]:
        verified: list[Decomposition] = []
        tried: list[Pair] = []
        affordable = [candidate for candidate in self._candidates(pair) if candidate.cost <= DEAREST]
        for candidate in sorted(affordable, key=lambda candidate: candidate.cost):
            if len(tried) < MOST_VERIFIED and not any(
                self._same(half, old) for half in candidate.halves for old in tried
            ):
                tried.append(candidate.halves[0])
                stiff = 1 - BENDING * candidate.jointed
                if all(stiff * self.distance(half) <= ALIKE for half in candidate.halves):
                    cost = candidate.cost + SHAPE_COST * stiff * sum(map(self.distance, candidate.halves))
                    verified.append(replace(candidate, cost=cost))
        return sorted((found for found in verified if found.cost <= DEAREST), key=lambda found: found.cost)

    def _same(self, pair: Pair, other: Pair) -> bool:
        return (
            self.one.graph.share(pair.one ^ other.one) + self.other.graph.share(pair.other ^ other.other) < 2 * SAME_CUT
        )

    def _candidates(self, pair: Pair) -> Iterator[Decomposition]:
        """The paths of the product graph that cut both regions into pieces of like sizes, at the cost of the cuts."""
        a, b = self.one.graph, self.other.graph
        one, other = replace(self.one, regions=pair.one), replace(self.other, regions=pair.other)
        if any(s.graph.share(s.regions) < 2 * SMALLEST_PART or not s.inner_segments[1].any() for s in (one, other)):
            return
        warp = a.laid_over(pair.one, b, pair.other)
        unit = (b.area @ pair.other * b.area.sum()) ** 0.25  # between the region's size and the silhouette's
        warped = np.zeros_like(a.points)
        inner = one.inner_segments[0]
        warped[inner] = warp(a.points[inner].reshape(-1, 2)).reshape(len(inner), -1, 2)
        cut_one, cut_other = (cache(partial(_cut, side)) for side in (one, other))
        paths = {tuple(map(frozenset, found)): None for found in candidate_cuts(one, other, warped, unit)}
        for path, other_path in paths | dict.fromkeys(product(one.plain_cuts, other.plain_cuts)):
            if not (here := cut_one(path)) or not (there := cut_other(other_path)):
                continue
            gaps = cdist(warped[here.segments].reshape(-1, 2), b.points[there.segments].reshape(-1, 2)) / unit
            nearest = np.concatenate([gaps.min(axis=0), gaps.min(axis=1)])
            if nearest.max() > CUT_GAP + NECK_PLAY * (here.neck + there.neck):
                continue
            centres = warp(np.array([a.centre(piece) for piece in here.pieces]))
            apart = cdist(centres, [b.centre(piece) for piece in there.pieces], "sqeuclidean")
            first, second = there.pieces[:: 1 if 2 * apart.trace() < apart.sum() else -1]
            halves = Pair(here.pieces[0], first), Pair(here.pieces[1], second)
            ratios = [a.share(h.one) / a.share(pair.one) / b.share(h.other) * b.share(pair.other) for h in halves]
            if np.abs(np.log(ratios)).max() <= np.log(SIZE_RATIO):
                contrast = (a.look(halves[0].one) - a.look(halves[1].one)) @ (b.look(first) - b.look(second))
                unlike = PLAIN_CONTRAST * (a.variance * b.variance) ** 0.5 - contrast
                yield Decomposition(
                    halves, float(nearest.mean()) + here.cost + there.cost + unlike, here.neck * there.neck
                )


@dataclass(frozen=True)
class _Cut:
    pieces: tuple[Array, Array]
    segments: Array
    neck: float  # the share of it that lies at the root of a limb
    cost: float


def _cut(side: Side, path: frozenset[int]) -> _Cut | None:
    """The cut that a path makes, if it makes two pieces that could both be parts."""
    graph = side.graph
    if (pieces := graph.cut(side.regions, np.array(sorted(path)))) is None:
        return None
    smaller = min(map(graph.share, pieces))
    if smaller < SMALLEST_PART or not 0 < graph.contact(*pieces) <= THINNEST * smaller**0.5:
        return None
    segments = np.flatnonzero(graph.between(*pieces))
    if (turning := graph.turning(segments)) > MOST_TURNING:
        return None
    faint = graph.faint[segments].sum() / (smaller * graph.area.sum()) ** 0.5
    neck = graph.along_neck(segments)
    return _Cut(pieces, segments, neck, TURNING_COST * turning + FAINT_COST * faint - NECK_GAIN * neck)
