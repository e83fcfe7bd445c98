"""The finest partition of a photo: a watershed of its colour gradient, from one seed in each cell of a grid."""

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.color import rgb2lab
from skimage.segmentation import watershed

from partgraph.ingest.backbone import fitted
from partgraph.scene import Array, Leaves

WORKING_PIXELS = 150_000  # Every photo is resampled to this many, so lengths in pixels mean the same in all.
SEED_STEP = 7  # pixels; about 3,000 leaves, four to a patch
SMOOTHING = 0.7  # pixels; enough to quiet JPEG noise, too little to lose a leg


def working_copy(pixels: Array) -> Array:
    columns, rows = fitted(pixels.shape, WORKING_PIXELS)
    size = [int(np.clip(side, SEED_STEP, WORKING_PIXELS // SEED_STEP)) for side in (columns, rows)]
    return np.asarray(Image.fromarray(pixels).resize((size[0], size[1]), Image.Resampling.BICUBIC))


def find_leaves(pixels: Array, labels: Array | None = None) -> Leaves:
    """Measure the leaves of a working copy; `labels` gives them where they are already known."""
    lab = rgb2lab(pixels.astype(np.float32) / 255)
    smooth = ndimage.gaussian_filter(lab, (SMOOTHING, SMOOTHING, 0))
    gradient = np.sqrt(sum(np.einsum("yxc,yxc->yx", slope, slope) for slope in np.gradient(smooth, axis=(0, 1))))
    if labels is None:
        labels = watershed(gradient, _seeds(gradient)) - 1
    flat = labels.ravel().astype(np.intp)
    y, x = np.indices(labels.shape, dtype=float).reshape(2, -1)
    moments = np.stack([np.bincount(flat, values) for values in (None, y, x, y * y, x * y, x * x)], axis=1)
    colour = np.stack([np.bincount(flat, channel) for channel in lab.reshape(-1, 3).T], axis=1) / moments[:, :1]
    frame = np.bincount(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]), minlength=len(moments))
    here, there = crossings(labels)
    low, high = np.sort([flat[here], flat[there]], axis=0)
    pairs, pair, border = np.unique(low * len(moments) + high, return_inverse=True, return_counts=True)
    strength = np.bincount(pair, np.maximum(gradient.ravel()[here], gradient.ravel()[there])) / border
    edges = np.stack(np.divmod(pairs, len(moments)), axis=1)
    return Leaves(labels.astype(np.uint16), moments, colour.astype(np.float32), frame, edges, border, strength)


def crossings(labels: Array) -> tuple[Array, Array]:
    """The flat indices of both pixels of every 4-adjacent pair whose labels differ."""
    index = np.arange(labels.size).reshape(labels.shape)
    down, right = index[:-1][labels[:-1] != labels[1:]], index[:, :-1][labels[:, :-1] != labels[:, 1:]]
    return np.concatenate([down, right]), np.concatenate([down + labels.shape[1], right + 1])


def _seeds(gradient: Array) -> Array:
    """The flattest pixel in the interior of each cell."""
    rows, columns = (side // SEED_STEP for side in gradient.shape)
    cells = gradient[: rows * SEED_STEP, : columns * SEED_STEP].reshape(rows, SEED_STEP, columns, SEED_STEP)
    flattest = cells[:, 1:-1, :, 1:-1].transpose(0, 2, 1, 3).reshape(rows, columns, -1).argmin(axis=2)
    y, x = np.indices((rows, columns)) * SEED_STEP + 1 + np.divmod(flattest, SEED_STEP - 2)
    seeds = np.zeros(gradient.shape, np.int32)
    seeds[y, x] = np.arange(1, rows * columns + 1).reshape(rows, columns)
    return seeds
