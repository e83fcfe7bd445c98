"""Textured areas: the stretches of a photo that a texel's elements fill."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

from partgraph.data.scene import Array
from partgraph.texels.component_tree import filled
from partgraph.texels.search import Element

CELLS = 1_000_000  # at most, of the grid on which areas are drawn
NEIGHBOURS = 3  # Gaps are closed by a disc whose radius is the usual distance to this nearest neighbour.
FEWEST = 3  # elements in an area; fewer are strays


def textured_areas(elements: Sequence[Element], shape: tuple[int, ...]) -> Array:
    """The areas, numbered from 1 in reading order, on a grid that is the photo's or a coarser one."""
    step = elements[0].candidate.step
    cell = step * int(np.ceil((shape[0] * shape[1] / CELLS) ** 0.5 / step))
    inside = np.zeros((-(-shape[0] // cell), -(-shape[1] // cell)), bool)
    for one in (element.candidate for element in elements):
        y, x = one.pixels
        inside[y * step // cell, x * step // cell] = True
    centres = np.array([element.candidate.centre for element in elements]) / cell
    reach = np.median(KDTree(centres).query(centres, [min(NEIGHBOURS + 1, len(centres))])[0])
    margin = min(int(reach) + 2, min(inside.shape))  # Without it, an area would cling to the photo's edge.
    near = ndimage.distance_transform_edt(~np.pad(inside, margin)) <= reach
    closed = (ndimage.distance_transform_edt(near) > reach - 2)[margin:-margin, margin:-margin]
    areas, count = ndimage.label(filled(closed & near[margin:-margin, margin:-margin]))
    kept = np.bincount(areas[tuple(centres.astype(int).T)], minlength=count + 1) >= FEWEST
    kept[0] = False
    return (np.cumsum(kept) * kept).astype(np.uint16)[areas]


def resampled(labels: Array, shape: tuple[int, ...]) -> Array:
    """A map of labels at another height and width."""
    return np.asarray(Image.fromarray(labels).resize((shape[1], shape[0]), Image.Resampling.NEAREST))
