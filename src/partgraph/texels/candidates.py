"""Regions that may be elements, and the traits of each as a whole."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from partgraph.data.scene import Array, unit
from partgraph.texels.component_tree import Components, components, filled, pieces
from partgraph.texels.interior import Interior, interior
from partgraph.texels.windows import Box, Window

SMALLEST = 12  # pixels; less has no shape
MARGIN = 3  # pixels around a region from which its ground is judged
SINGLE = 0.99  # A region this full is an ellipse, and no clump.
MOST_SHARES = 6  # typical areas in a clump that is shared out by area; a larger one has necks enough
PAIR = 1.4  # typical areas; a smaller region without a dent is not cut at all
HALO = 0.65  # A clump is not cut if its edge is under this share of that of others that hold half of it.
CLUMP_COST = 18  # single regions that take as long as one clump
DENTED = 0.07  # radii; a shallower dent is the roughness of one outline
LEAST_FULL = 0.45  # A region less full is a tangle, and no element.
SAME_BOX = 0.055  # of twice the root of the area, or a pixel: how far the sides of two versions of one region differ
NOISE = 0.15  # CIELAB units a pixel; the gradient that rounding to 8 bits leaves in a flat area
WEAK = 0.35  # An outline is open where its gradient is under this share of that of its strongest quarter.
AROUND = np.indices((3, 3)).reshape(2, -1) - 1
DIRECTIONS = np.exp(2j * np.pi * np.arange(32) / 32).view(float).reshape(-1, 2).T  # of the sides of a convex hull

SIZE, ELONGATION, HOLLOWNESS, DENT, THREEFOLD, FOURFOLD, OPENNESS, EDGE, CLARITY = range(9)
TOWARDS, COLOUR = slice(9, 12), slice(12, 15)
"""The columns of a candidate's traits.

Size, elongation, edge (the gradient along the outline) and clarity (that over the gradient around it) are logarithms.
Hollowness is 0 for an ellipse, dent is the depth of the deepest concavity in radii, and the folds are angular moments
that tell a triangle from a square. Towards is the direction in CIELAB from the ground's colour to the element's.
"""


@dataclass(frozen=True, eq=False)
class Candidate:
    step: int  # pixels of the photo to one of `mask`
    box: Box  # in its level, with a margin
    mask: Array
    lab: Array  # under the box
    traits: Array
    contrast: float  # CIELAB units between it and its ground
    cropped: bool  # by the photo's edge
    views: frozenset[str]  # in which it is a region

    @property
    def centre(self) -> tuple[float, float]:
        """Of its box, as y and x in the photo's pixels."""
        rows, columns = self.box
        return (rows.start + rows.stop) * self.step / 2, (columns.start + columns.stop) * self.step / 2

    @cached_property
    def interior(self) -> Interior:
        """The subgraph under it, computed on first use."""
        return interior(self.lab, self.mask, self.contrast)

    @cached_property
    def distinctness(self) -> float:
        """In [0, 1]: how far it is a thing, whatever repeats. Things are clear, closed and mostly convex."""
        clarity = 1 / (1 + (3 / np.exp(self.traits[CLARITY])) ** 2)
        return float(clarity * (1 - self.traits[OPENNESS]) / (1 + (self.traits[DENT] / 0.25) ** 2))


def candidates(
    window: Window,
    views: Iterable[str],
    areas: tuple[float, float],
    least_edge: float,
    most: int | None = None,
    typical: float = 0,
) -> list[Candidate]:
    """The regions of some views whose areas lie in a range; of each view, no more than about `most` of the boldest."""
    smallest, found = max(areas[0], SMALLEST), []
    for view in views:
        tree = components(window.relief(view), window.gradient, smallest)
        boldness = tree.edge * tree.fullness**2 * tree.area**0.25 * (tree.edge >= least_edge)
        single = boldness * (tree.area <= areas[1]) * (tree.fullness >= LEAST_FULL)
        clumped = tree.edge**2 * tree.area**0.25 * (tree.edge >= 2 * least_edge) * (tree.fullness < SINGLE)
        clumped *= (tree.area >= max(4 * smallest, 0.8 * typical)) * (view != "flat")
        regions = [tree.region(index) for index in _highest(single, most)]
        for box, mask in _without_halos(tree, _highest(clumped, most and most // CLUMP_COST)):
            cut = [one for one in _cut(box, mask, tree, typical) if smallest <= np.count_nonzero(one[1]) <= areas[1]]
            regions += cut[:: len(cut) // most + 1] if most else cut
        found += [(view, *_with_margin(window, box, filled(mask), view == "flat")) for box, mask in regions]
    measured = (_measure(window, *region) for region in _distinct(found))
    return [candidate for candidate in measured if candidate]


def _without_halos(tree: Components, chosen: Array) -> Iterator[tuple[Box, Array]]:
    """The chosen regions, but for the faint fringes and cores of much sharper ones."""
    sharpest = np.zeros(tree.relief.shape, np.float32)
    for index in chosen[np.argsort(-tree.edge[chosen], kind="stable")]:
        box, mask = tree.region(index)
        if (HALO * sharpest[box][mask] > tree.edge[index]).mean() < 0.5:
            np.maximum(sharpest[box], mask * tree.edge[index], out=sharpest[box])
            yield box, mask


def _cut(box: Box, mask: Array, tree: Components, typical: float) -> Iterator[tuple[Box, Array]]:
    """A small clump without a neck is still shared out, if it has a dent: a long tile or a large cell has none."""
    count = np.count_nonzero(mask) / typical if typical else 0
    if 0 < count < MOST_SHARES:
        solid = np.pad(filled(mask), 1)
        if _dent(solid, _grown(solid), solid & _grown(~solid)) < DENTED:
            return pieces(box, mask, tree.relief, ()) if count > PAIR else iter(())
    return pieces(box, mask, tree.relief, range(max(2, int(count)), int(count + 1.7) * (count < MOST_SHARES)))


def _highest(values: Array, count: int | None) -> Array:
    return np.argsort(-values, kind="stable")[: np.count_nonzero(values)][:count]


def _with_margin(window: Window, box: Box, mask: Array, grow: bool) -> tuple[Box, Array]:
    """A flat region stops short of the edge around it, so it has to `grow`."""
    rows, columns = (
        slice(max(span.start - MARGIN, 0), min(span.stop + MARGIN, side))
        for span, side in zip(box, window.gradient.shape, strict=True)
    )
    wide = np.zeros((rows.stop - rows.start, columns.stop - columns.start), bool)
    wide[box[0].start - rows.start :, box[1].start - columns.start :][: len(mask), : mask.shape[1]] = mask
    return (rows, columns), _grown(wide) if grow else wide


def _grown(mask: Array) -> Array:
    grown = mask.copy()
    grown[1:] |= mask[:-1]
    grown[:-1] |= mask[1:]
    grown[:, 1:] |= mask[:, :-1]
    grown[:, :-1] |= mask[:, 1:]
    return grown


def _distinct(found: Sequence[tuple[str, Box, Array]]) -> list[tuple[Box, Array, frozenset[str]]]:
    """The first of the regions that have nearly one box and one radius, with the views of them all."""
    places = [(y.start, y.stop, x.start, x.stop, 2 * np.count_nonzero(mask) ** 0.5) for _, (y, x), mask in found]
    seen, distinct, near = set[int](), [], [max(1.01, SAME_BOX * place[-1]) for place in places]
    for index, twins in enumerate(KDTree(places).query_ball_point(places, near, p=np.inf) if found else []):
        if index not in seen:
            distinct.append((*found[index][1:], frozenset(found[twin][0] for twin in twins)))
            seen.update(twins)
    return distinct


def _dent(mask: Array, near: Array, rim: Array) -> float:
    """How deep the pixels just outside a region lie within its convex hull, in radii."""
    hull = (np.argwhere(rim) @ DIRECTIONS).max(axis=0)
    depth = (hull - np.argwhere(near & ~mask) @ DIRECTIONS).min(axis=1).max(initial=0)
    return float(depth / np.sqrt(np.count_nonzero(mask) / np.pi))


def _across(lab: Array, mask: Array, outline: Array) -> Array:
    """The colour gradient at each pixel of an outline, in the direction that crosses it."""
    y, x = np.nonzero(outline)
    rows, columns = (
        np.minimum(np.maximum(at[:, None] + steps, 0), side - 1)
        for at, steps, side in zip((y, x), AROUND, mask.shape, strict=True)
    )
    around, steps = rows * mask.shape[1] + columns, AROUND.astype(np.float32)
    normals = unit(mask.take(around) @ steps.T)
    slopes = ((normals @ steps)[:, None] @ lab.reshape(-1, 3).take(around, axis=0))[:, 0] / 6
    return np.sqrt((slopes * slopes).sum(axis=1))


def _measure(window: Window, box: Box, mask: Array, views: frozenset[str]) -> Candidate | None:
    """None if the window cuts the region where the photo does not."""
    rows, columns = (
        slice(span.start + whole.start, span.stop + whole.start) for span, whole in zip(box, window.box, strict=True)
    )
    touches = mask[0].any(), mask[-1].any(), mask[:, 0].any(), mask[:, -1].any()
    frame = (
        rows.start == 0,
        rows.stop == window.level_shape[0],
        columns.start == 0,
        columns.stop == window.level_shape[1],
    )
    near = _grown(mask)
    ground, rim = _grown(_grown(near)) & ~near, mask & _grown(~mask)
    if not ground.any() or any(touch > real for touch, real in zip(touches, frame, strict=True)):
        return None
    lab, gradient, traits = window.lab[box].copy(), window.gradient[box], np.empty(COLOUR.stop)

    points = np.argwhere(mask).astype(float)
    area = len(points)
    points -= points.mean(axis=0)
    variances, axes = np.linalg.eigh(points.T @ points / area + np.eye(2) / 12)
    round_ = np.ascontiguousarray(points @ axes / np.sqrt(4 * variances)).view(complex)
    traits[SIZE], traits[ELONGATION] = np.log(area * window.step**2), np.log(variances[1] / variances[0]) / 2
    traits[HOLLOWNESS] = max(1 - area / (4 * np.pi * np.sqrt(variances.prod())), 0) ** 0.5
    traits[DENT] = _dent(mask, near, rim)
    traits[THREEFOLD], traits[FOURFOLD] = abs((round_**3).mean()), abs((round_**4).mean())

    along = np.sort(_across(lab, mask, rim | (near & ~mask)))
    edge = along.mean() + 1e-3
    traits[OPENNESS] = np.searchsorted(along, WEAK * along[len(along) * 3 // 4]) / len(along)
    traits[EDGE] = np.log(edge)
    traits[CLARITY] = np.log(edge / (np.partition(gradient.ravel(), gradient.size // 5)[gradient.size // 5] + NOISE))
    traits[COLOUR] = lab[mask].mean(axis=0)
    difference = traits[COLOUR] - lab[ground].mean(axis=0)
    contrast = float(np.linalg.norm(difference))
    traits[TOWARDS] = difference / (contrast + 1)
    return Candidate(window.step, (rows, columns), mask, lab, traits, max(contrast, 2 * edge), any(touches), views)
