"""A category's colours against those of the ground beside it, for things that are thinner than a leaf of the photo.

They are used only where they have earned it. Each labelled photo is first outlined by the colours of those before it.
Those have to do well, and the photo's leaves have to do badly even at their best. That holds for plants
on soil, but not for people, whose colours vary, nor for fruit on a tray, which the leaves follow.
"""

import numpy as np
from PIL import Image
from scipy import ndimage

from partgraph.data.category import Palette
from partgraph.data.scene import Array, Leaves, Scene

BINS = (6, 32, 32)  # of luma, and of each chroma over the middle half of its range
SMOOTHING = (0.7, 0.5, 0.5)  # bins, so that a colour vouches for those beside it
THIN = 0.91  # the IoU that the leaves stay under, even where each is on its right side
GOOD = 0.78  # and the one that colours have to reach
BESIDE = 14  # working pixels, within which the ground is an object's own; about a patch


def palette_of(leaves: Leaves, pixels: Array, figure: Array, unknown: Array) -> Palette:
    """Return the palette of one photo, given two masks on its pixels."""
    labels, bins = leaves.on(pixels), _bins(pixels)
    reach = 2 * round(BESIDE * pixels.shape[1] / leaves.labels.shape[1]) + 1
    ground = ndimage.maximum_filter(figure, reach) & ~figure & ~unknown
    counts = np.array([np.bincount(bins[side], minlength=np.prod(BINS)) for side in (figure, ground)]) / figure.sum()
    on, off = (np.bincount(labels[side], minlength=len(leaves)) for side in (figure, ground))
    return Palette(counts.astype(np.float32), np.array([0, 0, _iou(on, off, on > off)]))


def with_palette(before: Palette | None, photo: Palette | None) -> Palette | None:
    """Return a category's palette with one more photo, on which it is first tried."""
    if before is None or photo is None:
        return before or (photo and Palette(photo.counts, np.zeros(3)))
    tried = np.array([1, _iou(photo.counts[0], photo.counts[1], _chances(before) > 0.5), 0])
    return Palette(before.counts + photo.counts, before.trials + photo.trials + tried)


def trusted(palette: Palette | None) -> Array | None:
    """Return for each colour the chance that it is figure, or None if the colours have not earned that."""
    if palette is None or not palette.trials[0]:
        return None
    colours, leaves = palette.trials[1:] / palette.trials[0]
    return _chances(palette) if leaves < THIN and colours > GOOD else None


def coloured(chances: Array, pixels: Array) -> Array:
    """Return (height, width) bool: the pixels that have the figure's colours, as have most of their neighbours."""
    return ndimage.uniform_filter(chances[_bins(pixels)], 3) > 0.5


def coloured_shares(chances: Array, scene: Scene) -> Array:
    """Return (leaves,) the share of each that has the figure's colours."""
    labels, count = scene.leaves.on(scene.pixels), len(scene.leaves)
    pixels = np.bincount(labels.ravel(), minlength=count)
    return np.bincount(labels[coloured(chances, scene.pixels)], minlength=count) / np.maximum(pixels, 1)


def _bins(pixels: Array) -> Array:
    luma, blue, red = np.moveaxis(np.asarray(Image.fromarray(pixels).convert("YCbCr"), np.int16), 2, 0)
    blue, red = (((chroma - 64) * BINS[1] // 128).clip(0, BINS[1] - 1) for chroma in (blue, red))
    return (luma * BINS[0] // 256 * BINS[1] + blue) * BINS[2] + red


def _chances(palette: Palette) -> Array:
    figure, ground = (ndimage.gaussian_filter(side.reshape(BINS), SMOOTHING).ravel() for side in palette.counts)
    return figure / (figure + ground + np.float32(1e-12))


def _iou(figure: Array, ground: Array, chosen: Array) -> float:
    return float(figure @ chosen / (figure.sum() + ground @ chosen))
