"""Whole-object guesses at a photo's own detail: regions of its component trees, and pieces of those that are clumps."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
from scipy import ndimage, sparse
from skimage.filters import threshold_otsu

from partgraph.data.scene import Array
from partgraph.texels.component_tree import CROSS, Components, components, filled, pieces
from partgraph.texels.interior import Interior, interior
from partgraph.texels.traits import CLARITY, MARGIN, OPENNESS, measure
from partgraph.texels.windows import FIGURES, Box, Window

SMALLEST = 8  # pixels; less has no shape
LEAST_FULL, SINGLE = 0.12, 0.99  # of its ellipse: a region that fills less is a tangle, and more, no clump
HALO = 0.65  # A clump is not cut if its edge is under this share of that of others that hold half of it.
BACKDROP = 0.85  # A region that runs along this share of a window's edge is the ground, and is not cut.
BOLDEST, CLUMPS = 100, 12  # regions of each view, and clumps of them all, that a survey looks at
CLEAR = 3  # An outline that is so many times as steep as the photo around it is half distinct.


@dataclass(frozen=True, eq=False)
class Candidate:
    """A region that may be one whole element."""

    step: int  # pixels of the photo to one of `mask`
    box: Box  # in its level, with a margin
    mask: Array
    lab: Array  # under the box
    traits: Array
    contrast: float  # CIELAB units between it and its ground
    cropped: bool  # by the photo's edge
    view: str  # in which it is a region,
    cut: bool  # or a piece of one

    @property
    def centre(self) -> tuple[float, float]:
        """Of its box, as y and x in the photo's pixels."""
        rows, columns = self.box
        return (rows.start + rows.stop) * self.step / 2, (columns.start + columns.stop) * self.step / 2

    @property
    def pixels(self) -> tuple[Array, Array]:
        """The rows and the columns of its pixels in its level."""
        y, x = np.nonzero(self.mask)
        return y + self.box[0].start, x + self.box[1].start

    @cached_property
    def interior(self) -> Interior:
        """The subgraph under it, computed on first use."""
        return interior(self.lab, self.mask, self.contrast)

    @cached_property
    def distinctness(self) -> float:
        """In [0, 1]: how far it is a thing, whatever repeats. Things have clear, closed outlines."""
        return float((1 - self.traits[OPENNESS]) / (1 + (CLEAR / np.exp(self.traits[CLARITY])) ** 2))


def candidates(
    window: Window, views: Iterable[str], areas: tuple[float, float], least_edge: float, typical: float = 0
) -> list[Candidate]:
    """Return the regions of some views, and the pieces of their clumps, whose areas lie in a range.

    Without the `typical` area of an element this is a survey, of the boldest regions alone.
    """
    smallest, most = max(areas[0], SMALLEST), None if typical else BOLDEST
    trees = {view: components(window.relief(view), window.gradient, smallest) for view in views}
    found = []
    for view, tree in trees.items():
        fair = (tree.edge >= least_edge) & (tree.area <= areas[1]) & (tree.fullness >= LEAST_FULL)
        boldness = fair * tree.edge * tree.fullness * tree.area**0.25
        found += [(view, False, *tree.region(index)) for index in _highest(boldness)[:most]]
    clumps = _clumps(trees, 2 * least_edge, 0.6 * typical or 8 * smallest)
    for view, box, mask in clumps if typical else _within_budget(islice(clumps, CLUMPS), window.gradient.size):
        cuts = pieces(box, mask, trees[view].relief, typical)
        found += [(view, True, *one) for one in cuts if smallest <= np.count_nonzero(one[1]) <= areas[1]][:most]
    return _measured(window, [(view, piece, box, filled(mask)) for view, piece, box, mask in found])


def figure_pieces(window: Window, view: str, smallest: float) -> list[Candidate]:
    """Return the connected pieces of what has one hue, of any size and shape. `view` is one of FIGURES."""
    relief = window.relief(FIGURES[view])
    labels = ndimage.label(relief > threshold_otsu(relief), np.ones((3, 3)))[0]
    large, boxes = (
        np.flatnonzero(np.bincount(labels.ravel())[1:] >= max(smallest, SMALLEST)),
        ndimage.find_objects(labels),
    )
    return _measured(window, [(view, False, boxes[n], labels[boxes[n]] == n + 1) for n in large])


def shared_area(found: Sequence[Candidate]) -> sparse.coo_array:
    """Return (candidates, candidates): the pixels that two of one window have in common."""
    rows, columns = zip(*(one.pixels for one in found), strict=True)
    y, x, starts = np.concatenate(rows), np.concatenate(columns), np.cumsum([0, *map(len, rows)])
    members = sparse.csr_array((np.ones(len(y), np.float32), (y - y.min()) * (np.ptp(x) + 1) + x - x.min(), starts))
    return (members @ members.T).tocoo()


def _highest(values: Array) -> Array:
    return np.argsort(-values, kind="stable")[: np.count_nonzero(values)]


def _clumps(trees: dict[str, Components], least_edge: float, least_area: float) -> Iterator[tuple[str, Box, Array]]:
    """The regions that may hold several elements, sharpest first, but for faint fringes and cores of sharper ones."""
    ranked = [
        (tree.edge[index] ** 2 * tree.area[index] ** 0.25, view, index)
        for view, tree in trees.items()
        if view != "flat"
        for index in np.flatnonzero((tree.edge >= least_edge) & (tree.area >= least_area) & (tree.fullness < SINGLE))
    ]
    sharpest = {view: np.zeros(tree.relief.shape, np.float32) for view, tree in trees.items()}
    for _, view, index in sorted(ranked, reverse=True):
        (box, mask), edge = trees[view].region(index), trees[view].edge[index]
        if mask.shape == sharpest[view].shape and np.r_[mask[0], mask[-1], mask[:, 0], mask[:, -1]].mean() > BACKDROP:
            continue
        if (HALO * sharpest[view][box][mask] > edge).mean() < 0.5:
            np.maximum(sharpest[view][box], mask * edge, out=sharpest[view][box])
            yield view, box, mask


def _within_budget(clumps: Iterable[tuple[str, Box, Array]], pixels: int) -> Iterator[tuple[str, Box, Array]]:
    """The first clumps, until their boxes hold so many pixels."""
    for clump in clumps:
        yield clump
        if (pixels := pixels - clump[2].size) < 0:
            return


def _measured(window: Window, found: Sequence[tuple[str, bool, Box, Array]]) -> list[Candidate]:
    """Without the regions that the window cuts where the photo does not."""
    wide = [(view, cut, *_with_margin(window, box, mask, view == "flat")) for view, cut, box, mask in found]
    wide = [one for one in wide if not one[3].all()]
    if not wide:
        return []
    measures = measure(window, [one[2:] for one in wide])
    return [
        Candidate(window.step, window.in_level(box), mask, window.lab[box].copy(), traits, contrast, cropped, view, cut)
        for (view, cut, box, mask), traits, contrast, cropped, on_seam in zip(wide, *measures, strict=True)
        if not on_seam
    ]


def _with_margin(window: Window, box: Box, mask: Array, grow: bool) -> tuple[Box, Array]:
    """A flat region stops short of the edge around it, so it has to `grow`."""
    rows, columns = (
        slice(max(span.start - MARGIN, 0), min(span.stop + MARGIN, side))
        for span, side in zip(box, window.gradient.shape, strict=True)
    )
    wide = np.zeros((rows.stop - rows.start, columns.stop - columns.start), bool)
    wide[box[0].start - rows.start :, box[1].start - columns.start :][: len(mask), : mask.shape[1]] = mask
    return (rows, columns), ndimage.binary_dilation(wide, CROSS) if grow else wide
