"""What is measured of a candidate as a whole: its size, its shape, its outline and its colour."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from partgraph.data.scene import Array
from partgraph.texels.windows import NOISE, Box, Window

MARGIN = 3  # pixels outside an outline at which its ground is judged
WEAK = 0.3  # An outline is open where its slope is under this share of that of its strongest quarter.
DIRECTIONS = np.exp(2j * np.pi * np.arange(32) / 32).view(float).reshape(-1, 2).astype(np.float32)  # of a hull's sides

SIZE, ELONGATION, HOLLOWNESS, DENT, THREEFOLD, FOURFOLD, OPENNESS, EDGE, CLARITY = range(9)
TOWARDS, COLOUR = slice(9, 12), slice(12, 15)
"""The columns of a candidate's traits.

Size, elongation, edge (the slope across the outline) and clarity (that over the gradient around it) are logarithms.
Hollowness is 0 for an ellipse, dent is the depth of the deepest concavity in radii, and the folds are angular moments
that tell a triangle from a square. Towards is the direction in CIELAB from the ground's colour to the element's.
"""


def measure(window: Window, regions: Sequence[tuple[Box, Array]]) -> tuple[Array, Array, Array, Array]:
    """Return each region's traits, its contrast, and whether the photo's edge or only the window's cuts it.

    All regions are measured at once, in time linear in their pixels.
    """
    height, width = window.gradient.shape
    stride = width + 2 * MARGIN
    lab = np.pad(window.lab, ((MARGIN, MARGIN), (MARGIN, MARGIN), (0, 0)), "edge").reshape(-1, 3)
    seen = np.pad(np.ones((height, width), bool), MARGIN).ravel()
    grid = np.arange(len(lab), dtype=np.int32).reshape(-1, stride)[MARGIN:, MARGIN:]
    inside = [grid[box][mask] for box, mask in regions]
    area = np.array([len(own) for own in inside])
    inside, traits = np.concatenate(inside), np.empty((len(regions), COLOUR.stop))
    owner, inner, outer = _cracks(inside, area, stride, len(lab))
    beyond = ~seen[outer]
    y, x = np.divmod(outer[beyond], stride) + np.c_[[window.box[0].start - MARGIN, window.box[1].start - MARGIN]]
    on_seam = (y >= 0) & (y < window.level_shape[0]) & (x >= 0) & (x < window.level_shape[1])
    cropped, cut = (np.isin(np.arange(len(regions)), owner[beyond][which]) for which in (~on_seam, on_seam))

    traits[:, SIZE] = np.log(area * window.step**2)
    traits[:, [ELONGATION, HOLLOWNESS, THREEFOLD, FOURFOLD]] = _moments(inside // stride, inside % stride, area)
    owner, inner, outer = owner[~beyond], inner[~beyond], outer[~beyond]
    length = np.bincount(owner)
    traits[:, DENT] = _deepest(np.divmod(inner, stride), np.divmod(outer, stride), length) / np.sqrt(area / np.pi)
    slope = np.linalg.norm(lab[inner] - lab[outer], axis=1)
    strong = np.sort(slope + 1e3 * owner.astype(float))[np.cumsum(length) - length // 4 - 1] % 1e3
    traits[:, OPENNESS] = _means(slope < WEAK * strong[owner], length)
    edge = _means(slope, length) + 1e-3
    quiet = [np.partition(own := window.gradient[box].ravel(), len(own) // 5)[len(own) // 5] for box, _ in regions]
    traits[:, EDGE], traits[:, CLARITY] = np.log(edge), np.log(edge / np.add(quiet, NOISE))
    traits[:, COLOUR] = _means(lab[inside], area)
    difference = traits[:, COLOUR] - _means(lab[inner + MARGIN * (outer - inner)], length)
    contrast = np.linalg.norm(difference, axis=1)
    traits[:, TOWARDS] = difference / (contrast[:, None] + 1)
    return traits, np.maximum(contrast, 2 * edge), cropped, cut


def _means(values: Array, counts: Array) -> Array:
    """Of each run of rows, given the lengths of the runs."""
    return (np.add.reduceat(values, np.cumsum(counts) - counts).T / counts).T


def _cracks(inside: Array, area: Array, stride: int, pixels: int) -> tuple[Array, Array, Array]:
    """Each side of a pixel that is on an outline: its region, ascending, and the pixels within and without."""
    steps, starts, ones = (-stride, -1, 1, stride), np.r_[0, np.cumsum(area)], np.ones(len(inside), bool)
    members, *moved = (sparse.csr_array((ones, inside + step, starts), (len(area), pixels)) for step in (0, *steps))
    owners, outers = zip(*((one > members).tocoo().coords for one in moved), strict=True)
    order, outer = np.argsort(owner := np.concatenate(owners), kind="stable"), np.concatenate(outers)
    return owner[order], (outer - np.repeat(steps, list(map(len, owners))))[order], outer[order]


def _moments(y: Array, x: Array, area: Array) -> Array:
    """(regions, 4): elongation, hollowness, and the three- and fourfold moments of each region squeezed to a round."""
    z = (x + 1j * y).astype(np.complex64)
    z -= _means(z, area).astype(np.complex64).repeat(area)
    spread, axis = _means((z * z.conj()).real, area) + 1 / 6, _means(z * z, area)
    ellipse = np.sqrt(spread**2 - abs(axis) ** 2)  # twice the root of the covariance's determinant
    z -= (axis / (spread + ellipse)).astype(np.complex64).repeat(area) * z.conj()
    radius = 2 * ellipse / np.sqrt(spread + ellipse)
    cubes = z * z * z
    folds = abs(_means(cubes, area)) / radius**3, abs(_means(cubes * z, area)) / radius**4
    hollowness = np.sqrt(np.maximum(1 - area / (2 * np.pi * ellipse), 0))
    return np.column_stack([np.log((spread + abs(axis)) / ellipse), hollowness, *folds])


def _deepest(inner: tuple[Array, Array], outer: tuple[Array, Array], length: Array) -> Array:
    """How many pixels deep those just outside each region lie within its convex hull."""
    starts = np.cumsum(length) - length
    inner, outer, depth = np.array(inner, np.float32), np.array(outer, np.float32), np.inf
    for direction in DIRECTIONS:
        depth = np.minimum(depth, np.maximum.reduceat(direction @ inner, starts).repeat(length) - direction @ outer)
    return np.maximum.reduceat(depth, starts).clip(0)
