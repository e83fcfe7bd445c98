"""An exemplar's region adjacency graph, and its dual: the boundary segment graph (section 3.2)."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial.distance import cdist

from partgraph.abstraction.oversegmentation import find_limbs
from partgraph.data.exemplar import Exemplar, Partition
from partgraph.data.scene import Array, unit
from partgraph.matching.shape import Shape, alignment, shape_of

LONGEST_SEGMENT = 20  # pixel sides; longer ones are divided, so that one segment can be compared with one other
CLEAR_EDGE = 30  # the gradient, as stored, at which half of a segment's length is accounted for
STEADY_TURN = 0.7  # the share of turning one way that does not count: a wheel is round, and no zigzag
CLEAR_CHANGE = 0.82  # A gradient counts as far as descriptors change across it, against this many of their deviations.
STRIDE = 12  # pixels between the points at which a cut's turning is measured
LOOK_COST = 1.5  # when outlines are paired, what unrelated descriptors cost against a distance of 1
SAMPLES = 5  # points that stand for a segment


class RegionAdjacency:
    """A set of regions is a boolean array over the labels."""

    def __init__(self, exemplar: Exemplar) -> None:
        self.exemplar = exemplar
        labels = exemplar.labels.astype(int)
        self.area = np.bincount(labels.ravel()) * ~exemplar.void
        self._sums = (
            np.stack([np.bincount(labels.ravel(), axis.ravel()) for axis in np.indices(labels.shape)]) * ~exemplar.void
        )
        self.whole = np.arange(len(self.area)) > 0
        sides, chains = zip(*_segments(np.pad(labels, 1)), strict=True)
        corners = np.array(
            [np.array(chain)[np.linspace(0, len(chain) - 1, SAMPLES).round().astype(int)] for chain in chains]
        )
        self.sides = np.array(sides)  # (segments, 2) the regions on either side
        self.points = np.stack(np.divmod(corners, labels.shape[1] + 2), axis=2) - 1.5  # (segments, SAMPLES, 2)
        self.ends = np.unique(corners[:, [0, -1]], return_inverse=True)[1].reshape(-1, 2)  # (segments, 2) junctions
        self.length = np.linalg.norm(np.diff(self.points, axis=1), axis=2).sum(axis=1)
        gradient = ndimage.map_coordinates(exemplar.gradient, self.points.T, float, order=1, mode="nearest").mean(
            axis=0
        )
        # The length of each segment that no edge in the photo accounts for; a hole's rim is all edge.
        self._descriptors = exemplar.descriptors.astype(np.float32)
        self.variance = float(
            np.average(((self._descriptors - self.look(self.whole)) ** 2).sum(axis=1), weights=self.area)
        )
        change = np.linalg.norm(np.subtract(*self._descriptors[self.sides.T]), axis=1)
        clarity = (gradient / CLEAR_EDGE) ** 2 * ((change / CLEAR_CHANGE) ** 2 / self.variance if self.variance else 1)
        self.faint = self.length / (1 + clarity) * ~exemplar.void[self.sides].any(axis=1)
        self.dual = self._dual()
        self._shapes: dict[bytes, Shape] = {}

    def _dual(self) -> sparse.csr_array:
        """Segments that share an end, and each with itself: 1, plus the angle by which a path turns between them."""
        inward = (self.points[:, [-2, 1]] - self.points[:, [0, -1]]) @ [1, 1j]
        ends = self.ends.ravel()
        one, other = np.nonzero(ends[:, None] == ends)
        turn = np.abs(np.angle(-inward.ravel()[one] * inward.ravel()[other].conj())) * (one // 2 != other // 2)
        pairs, first = np.unique(np.column_stack([one // 2, other // 2]), axis=0, return_index=True)
        return sparse.csr_array((1 + turn[first], tuple(pairs.T)))

    @cached_property
    def limbs(self) -> Array:
        """The piece that each region lies in when the silhouette is cut at its necks; 0 for the ground and holes."""
        found, labels = np.zeros(len(self.area), int), self.exemplar.labels
        found[labels] = find_limbs(~self.exemplar.void[labels])
        return found

    def along_neck(self, segments: Array) -> float:
        """The share of a line's length that lies at the root of a limb."""
        one, other = self.limbs[self.sides[segments].T]
        length = self.length[segments]
        return float(length @ ((one != other) & (one * other > 0)) / length.sum()) if length.size else 0.0

    def turning(self, segments: Array) -> float:
        """The sum of the angles in a line of segments, once wiggles of a few pixels are smoothed away."""
        touching = defaultdict(list)
        for segment, (start, stop) in zip(segments.tolist(), self.ends[segments].tolist(), strict=True):
            touching[start].append((segment, stop, 1))
            touching[stop].append((segment, start, -1))
        junction, line, used = min(touching, key=lambda end: len(touching[end])), [], set()
        while onward := [step for step in touching[junction] if step[0] not in used]:
            segment, junction, direction = onward[0]
            used.add(segment)
            line.append(self.points[segment, ::direction] @ [1, 1j])
        points = np.concatenate(line)
        along = np.abs(np.diff(points, prepend=points[0])).cumsum()
        steps = np.diff(np.interp(np.linspace(0, along[-1], 2 + int(along[-1] / STRIDE)), along, points))
        angles = np.angle(steps[1:] * steps[:-1].conj())
        return float(np.abs(angles).sum() - STEADY_TURN * abs(angles.sum()))

    @property
    def finest(self) -> Partition:
        """The partition in which each region is a meta-region of its own."""
        return tuple(range(-1, len(self.area) - 1))

    def share(self, regions: Array) -> float:
        """The share of the object's area that a set of regions has."""
        return float(self.area @ regions / self.area.sum())

    def centre(self, regions: Array) -> Array:
        """The centre of mass of a set of regions."""
        return self._sums @ regions / (self.area @ regions)

    def look(self, regions: Array) -> Array:
        """The mean descriptor."""
        return (self.area * regions).astype(np.float32) @ self._descriptors / (self.area @ regions)

    def shape(self, regions: Array) -> Shape:
        """The shape of the union of a set of regions, computed once."""
        if (key := regions.tobytes()) not in self._shapes:
            self._shapes[key] = shape_of(regions[self.exemplar.labels])
        return self._shapes[key]

    def laid_over(self, here: Array, other: RegionAdjacency, there: Array) -> Callable[[Array], Array]:
        """A smooth map from the pixels of a set of regions to those of a set in another exemplar.

        Where limbs can move, the outlines are paired by their looks too, so that a raised head falls on a grazing one.
        Elsewhere that freedom would only line up chance markings.
        """
        jointed = self.variance and self._is_jointed(here) and other._is_jointed(there)
        unlike = 1 - self._rim_looks(here) @ other._rim_looks(there).T if jointed else 0
        return alignment(self.shape(here), other.shape(there), LOOK_COST * unlike)

    def _is_jointed(self, regions: Array) -> bool:
        """Whether a set is most of the object, with a limb."""
        return self.share(regions) > 0.5 and len(np.unique(self.limbs[regions & ~self.exemplar.void])) > 1

    def _rim_looks(self, regions: Array) -> Array:
        """How the region at each point of a set's contour differs from the object, as a unit vector."""
        shape, rim = self.shape(regions), self.between(regions, ~regions)
        inner = self.sides[rim][regions[self.sides[rim]]]
        closest = cdist(shape.contour * shape.scale + shape.centre, self.points[rim].reshape(-1, 2)).argmin(axis=1)
        return unit(self._descriptors[inner[closest // SAMPLES]] - self.look(self.whole))

    def between(self, one: Array, other: Array) -> Array:
        """(segments,) those that separate two sets of regions."""
        return (one[self.sides] & other[self.sides[:, ::-1]]).any(axis=1)

    def contacts(self, sets: Array) -> Array:
        """(sets, sets): the length of common borders, holes aside, against the root of the silhouette's area."""
        solid = sets & ~self.exemplar.void
        lengths = (solid[:, self.sides[:, 0]] * self.length) @ solid[:, self.sides[:, 1]].T / self.area.sum() ** 0.5
        return (lengths + lengths.T) * ~np.eye(len(sets), dtype=bool)

    def contact(self, one: Array, other: Array) -> float:
        """The length of the border between two sets of regions."""
        return float(self.contacts(np.array([one, other]))[0, 1])

    def cut(self, regions: Array, segments: Array) -> tuple[Array, Array] | None:
        """The two sets that a set falls into when it is cut along segments, if it falls into two."""
        joining = regions[self.sides].all(axis=1)
        joining[segments] = False
        links = np.eye(len(regions), dtype=bool)
        links[tuple(self.sides[joining].T)] = True
        links |= links.T
        first = _piece(links, regions)
        rest = regions & ~first
        return (first, rest) if rest.any() and (_piece(links, rest) == rest).all() else None


def _piece(links: Array, regions: Array) -> Array:
    """All that is connected with the first of the regions. On so few, this is ten times as fast as SciPy's search."""
    piece = links[regions.argmax()]
    while np.count_nonzero(wider := piece @ links) > np.count_nonzero(piece):
        piece = wider
    return piece


def _segments(labels: Array) -> Iterator[tuple[tuple[int, int], list[int]]]:
    """The two regions of each boundary segment, and its chain of pixel corners, numbered as the pixel below right."""
    width, flat = labels.shape[1], labels.ravel()
    cracks: dict[int, dict[int, tuple[int, int]]] = defaultdict(dict)
    for across, along in ((1, width), (width, 1)):
        for pixel in (np.flatnonzero(flat[across:] != flat[:-across]) + across).tolist():
            cracks[pixel][pixel + along] = cracks[pixel + along][pixel] = flat[pixel - across], flat[pixel]
    junctions = {corner for corner, onward in cracks.items() if len(onward) > 2}
    for start in [*sorted(junctions), *cracks]:  # What the junctions leave are closed loops.
        while cracks[start]:
            chain, sides = [start], next(iter(cracks[start].values()))
            while cracks[chain[-1]] and (len(chain) == 1 or chain[-1] not in junctions):
                step = next(iter(cracks[chain[-1]]))
                del cracks[chain[-1]][step], cracks[step][chain[-1]]
                chain.append(step)
            marks = np.linspace(0, len(chain) - 1, 1 - (1 - len(chain)) // LONGEST_SEGMENT).round().astype(int)
            yield from ((sides, chain[first : last + 1]) for first, last in pairwise(marks))
