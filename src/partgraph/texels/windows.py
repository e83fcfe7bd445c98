"""A photo at halving resolutions, cut into windows of bounded size, and the views in which elements may stand out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.polynomial.legendre import legvander
from PIL import Image
from scipy import ndimage

from partgraph.data.scene import Array, unit
from partgraph.ingest.leaves import SMOOTHING, cielab

SMALLEST_LEVEL = 2500  # pixels; fewer cannot show several elements
SIDE = 1024  # pixels that a window answers for; with its margin it takes about 250 MB
SAMPLE_SIDE = 384  # pixels of the window in which a level is first examined
SAMPLE_CELLS = 8, 16, 24  # cells a side of that window, and of the wider ones that are tried in turn
EVENTFUL, ENOUGH_CELLS = 0.05, 24  # A window needs so many cells with this share of the contrast of the busiest.
COLOURFUL = 2.0, 0.2  # A colour axis gives views if it varies by this many CIELAB units, and this share of lightness.
SAME_VIEW = 0.93  # the correlation from which a view adds nothing to another
NOISE = 0.15  # CIELAB units a pixel; the gradient that rounding to 8 bits leaves in a flat area
LIGHT_DEGREE, LIGHT_SPAN = 8, 24  # of the light across a window, and the pixels that each degree needs
LIGHT_SAMPLES, LIGHT_ROUNDS = 2000, 5  # places at which it is fitted, and reweightings
AXES = {"light": (0, 1), "dark": (0, -1), "red": (1, 1), "green": (1, -1), "yellow": (2, 1), "blue": (2, -1)}
FIGURES = {f"{view} figure": view for view, (axis, _) in AXES.items() if axis}  # Each is its view, cut at one height.
VIEWS = (*AXES, "unlike", "flat")

Box = tuple[slice, slice]


@dataclass(frozen=True)
class Window:
    """Part of one level of a pyramid."""

    step: int  # pixels of the photo to one of the level
    box: Box  # in the level
    level_shape: tuple[int, int]
    lab: Array  # (height, width, 3) smoothed CIELAB
    gradient: Array  # (height, width) CIELAB units a pixel

    @property
    def is_whole(self) -> bool:
        """Whether it is all of its level."""
        return self.gradient.shape == self.level_shape

    def in_level(self, box: Box) -> Box:
        """Where a box of the window lies in the level."""
        return within(self.box, box)

    def views(self) -> list[str]:
        """Those that show something, and not just what an earlier one does."""
        spread = self.lab[::3, ::3].std(axis=(0, 1))
        varied = (spread > COLOURFUL[0]) & (spread > COLOURFUL[1] * spread[0])
        views = [view for view in VIEWS if view not in AXES or not AXES[view][0] or varied[AXES[view][0]]]
        heights = np.array([self.relief(view)[::3, ::3].ravel() for view in views], float)
        heights = unit(heights - heights.mean(axis=1, keepdims=True))
        repeated = np.tril(heights @ heights.T > SAME_VIEW, -1).any(axis=1)
        return [view for view, again in zip(views, repeated, strict=True) if not again]

    def relief(self, view: str) -> Array:
        """(height, width) uint8, high where the view expects an element.

        Elements of mixed colours are still "unlike" the commonest colour, or "flat" between the edges around them.
        """
        if view == "flat":
            height = -np.sqrt(self.gradient)
        elif view == "unlike":
            height = np.linalg.norm(self.lab - np.median(self.lab[::3, ::3], axis=(0, 1)), axis=2)
        else:
            height = self.lab[..., AXES[view][0]] * AXES[view][1]
        return ((height - height.min()) * (255 / max(np.ptp(height), 1))).astype(np.uint8)


def within(outer: Box, inner: Box) -> Box:
    """A box that is given relative to another, in the coordinates of that other."""
    top, left = outer[0].start, outer[1].start
    return slice(top + inner[0].start, top + inner[0].stop), slice(left + inner[1].start, left + inner[1].stop)


def pyramid(pixels: Array) -> dict[int, Array]:
    """The photo's levels, by their step."""
    levels, step = {1: pixels}, 1
    while levels[step].size / 3 >= 4 * SMALLEST_LEVEL and min(levels[step].shape[:2]) >= 32:
        levels[2 * step] = np.asarray(Image.fromarray(levels[step]).reduce(2))
        step *= 2
    return levels


def reduced(pixels: Array, most: int) -> Array:
    """By a whole factor, to no more than about `most` pixels."""
    factor = int(np.ceil((pixels.size / 3 / most) ** 0.5))
    return pixels if factor == 1 else np.asarray(Image.fromarray(pixels).reduce(factor))


def window(level: Array, step: int, box: Box) -> Window:
    """A box of one level of the pyramid, with its CIELAB colours and its gradient."""
    lab = np.dstack(ndimage.gaussian_filter(cielab(level[box]), (0, SMOOTHING, SMOOTHING)))
    lab -= _lighting(lab)
    slopes = (ndimage.correlate1d(lab, [-0.5, 0, 0.5], axis, mode="nearest") for axis in (0, 1))
    gradient = np.sqrt(sum(np.einsum("yxc,yxc->yx", slope, slope) for slope in slopes))
    return Window(step, box, (level.shape[0], level.shape[1]), lab, gradient)


def _lighting(lab: Array) -> Array:
    """How the light departs from its mean: a polynomial whose slopes are those of most of the picture.

    The slopes are fitted with Cauchy weights, so that the steep few at outlines have no say.
    """
    stride = max(1, round((lab.size / 3 / LIGHT_SAMPLES) ** 0.5))
    down, across = (
        legvander(np.linspace(-1, 1, side), min(LIGHT_DEGREE, side // LIGHT_SPAN)) for side in lab.shape[:2]
    )
    terms = np.einsum("yi,xj->yxij", down[::stride], across[::stride]).reshape(*lab[::stride, ::stride].shape[:2], -1)
    terms, slopes = (
        np.vstack([np.diff(grid, axis=axis).reshape(-1, grid.shape[2]) for axis in (0, 1)])
        for grid in (terms, lab[::stride, ::stride])
    )
    fitted = np.zeros((terms.shape[1], 3))
    for _ in range(LIGHT_ROUNDS if len(slopes) else 0):
        misses = np.square(slopes - terms @ fitted).sum(axis=1)
        weighted = terms.T / (misses + np.median(misses) + NOISE**2)
        fitted = np.linalg.solve(weighted @ terms + 1e-6 * np.eye(len(fitted)), weighted @ slopes)
    return (down @ fitted.T.reshape(3, down.shape[1], -1) @ across.T).transpose(1, 2, 0)


def sample(level: Array, step: int) -> Window:
    """The window in which most happens; a wider one where that is little, so that sparse elements repeat in it."""
    cell = SAMPLE_SIDE // SAMPLE_CELLS[0]
    busy = np.zeros([-(-side // cell) for side in level.shape[:2]])
    for row in range(len(busy)):
        strip = level[row * cell : (row + 1) * cell : 2, ::2].astype(np.float32)
        change = np.square(np.diff(strip, axis=1, append=strip[:, -1:])).sum(axis=(0, 2))
        busy[row] = np.add.reduceat(change, np.arange(0, len(change), cell // 2))
    eventful = busy > busy.min() + EVENTFUL * np.ptp(busy)
    for cells in SAMPLE_CELLS:
        centre = np.unravel_index(ndimage.uniform_filter(busy, cells, mode="constant").argmax(), busy.shape)
        if ndimage.uniform_filter(eventful * 1.0, cells, mode="constant")[centre] * cells**2 >= ENOUGH_CELLS:
            break
    size = np.minimum(level.shape[:2], (cells * cell) ** 2 // np.minimum(level.shape[1::-1], cells * cell))
    top, left = np.clip(np.multiply(centre, cell) - size // 2, 0, level.shape[:2] - size).tolist()
    return window(level, step, np.s_[top : top + size[0], left : left + size[1]])


def cover(level: Array, step: int, margin: int) -> Iterator[Window]:
    """Windows that overlap by twice `margin`, so that anything no larger lies whole in one of them."""
    spans = []
    for side in level.shape[:2]:
        cuts = np.linspace(0, side, -(-side // (SIDE + margin)) + 1).astype(int).tolist()
        spans.append([slice(max(cuts[n] - margin, 0), min(cuts[n + 1] + margin, side)) for n in range(len(cuts) - 1)])
    for rows, columns in product(*spans):
        yield window(level, step, (rows, columns))
