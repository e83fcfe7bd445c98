"""A photo at halving resolutions, cut into windows of bounded size, and the views in which elements may stand out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.color import rgb2lab

from partgraph.data.scene import Array, unit

SMOOTHING = 0.7  # pixels; enough to quiet noise, too little to close the gap between two elements
SMALLEST_LEVEL = 2500  # pixels; fewer cannot show several elements
SIDE = 1024  # pixels that a window answers for; with its margin it takes about 250 MB
SAMPLE_SIDE = 384  # pixels of the window in which a level is first examined
SAMPLE_CELLS = 8, 16, 24  # cells a side of that window, and of the wider ones that are tried in turn
EVENTFUL, ENOUGH_CELLS = 0.05, 24  # A window needs so many cells with this share of the contrast of the busiest.
COLOURFUL = 2.0, 0.2  # A colour axis gives views if it varies by this many CIELAB units, and this share of lightness.
SAME_VIEW = 0.93  # the correlation from which a view adds nothing to another
AXES = {"light": (0, 1), "dark": (0, -1), "red": (1, 1), "green": (1, -1), "yellow": (2, 1), "blue": (2, -1)}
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
    lab = ndimage.gaussian_filter(rgb2lab(level[box].astype(np.float32) / 255), (SMOOTHING, SMOOTHING, 0))
    slopes = (ndimage.correlate1d(lab, [-0.5, 0, 0.5], axis, mode="nearest") for axis in (0, 1))
    gradient = np.sqrt(sum(np.einsum("yxc,yxc->yx", slope, slope) for slope in slopes))
    return Window(step, box, (level.shape[0], level.shape[1]), lab, gradient)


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
