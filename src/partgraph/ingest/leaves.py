"""The finest partition of a photo: a watershed of its colour gradient, from one seed in each cell of a grid."""

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage.segmentation import watershed

from partgraph.data.scene import Array, Leaves
from partgraph.networks.backbone import fitted

WORKING_PIXELS = 150_000  # Every photo is resampled to this many, so lengths in pixels mean the same in all.
SEED_STEP = 7  # pixels; about 3,000 leaves, four to a patch
SMOOTHING = 0.7  # pixels; enough to quiet JPEG noise, too little to lose a leg
LEVELS = np.arange(256) / 255
LINEAR = np.where(LEVELS > 0.04045, ((LEVELS + 0.055) / 1.055) ** 2.4, LEVELS / 12.92).astype(np.float32)  # sRGB
TO_XYZ = np.array([[0.412453, 0.35758, 0.180423], [0.212671, 0.71516, 0.072169], [0.019334, 0.119193, 0.950227]])
WHITE = np.array([[0.95047], [1], [1.08883]])  # D65


def working_copy(pixels: Array, count: int = WORKING_PIXELS) -> Array:
    """The photo at the size at which its leaves are found."""
    columns, rows = fitted(pixels.shape, count)
    size = [int(np.clip(side, SEED_STEP, count // SEED_STEP)) for side in (columns, rows)]
    return np.asarray(Image.fromarray(pixels).resize((size[0], size[1]), Image.Resampling.BICUBIC))


def find_leaves(pixels: Array, labels: Array | None = None) -> Leaves:
    """Measure the leaves of a working copy; `labels` gives them where they are already known."""
    lab = cielab(pixels)
    smooth = ndimage.gaussian_filter(lab, (0, SMOOTHING, SMOOTHING))
    gradient = np.sqrt(sum(np.einsum("cyx,cyx->yx", slope, slope) for slope in np.gradient(smooth, axis=(1, 2))))
    if labels is None:
        labels = watershed(gradient, _seeds(gradient)) - 1
    flat = labels.ravel().astype(np.intp)
    y, x = np.indices(labels.shape, dtype=float).reshape(2, -1)
    moments = np.stack([np.bincount(flat, values) for values in (None, y, x, y * y, x * y, x * x)], axis=1)
    colour = np.stack([np.bincount(flat, channel) for channel in lab.reshape(3, -1)], axis=1) / moments[:, :1]
    frame = np.bincount(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]), minlength=len(moments))
    here, there = crossings(labels)
    low, high = np.minimum(flat[here], flat[there]), np.maximum(flat[here], flat[there])
    pairs, pair, border = np.unique(low * len(moments) + high, return_inverse=True, return_counts=True)
    strength = np.bincount(pair, np.maximum(gradient.ravel()[here], gradient.ravel()[there])) / border
    edges = np.stack(np.divmod(pairs, len(moments)), axis=1)
    return Leaves(labels.astype(np.uint16), moments, colour.astype(np.float32), frame, edges, border, strength)


def cielab(pixels: Array) -> Array:
    """(3, height, width) from 8-bit RGB. A table and whole planes make it several times as fast as `rgb2lab`."""
    xyz = (TO_XYZ / WHITE).astype(np.float32) @ LINEAR.take(pixels.reshape(-1, 3)).T
    x, y, z = np.where(xyz > 0.008856, np.exp(np.log(np.maximum(xyz, 0.008)) / 3), 7.787 * xyz + 16 / 116)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)]).reshape(3, *pixels.shape[:2])


def crossings(labels: Array) -> tuple[Array, Array]:
    """The flat indices of both pixels of every 4-adjacent pair whose labels differ."""
    down, right = np.flatnonzero(labels[:-1] != labels[1:]), np.flatnonzero(labels[:, :-1] != labels[:, 1:])
    right += right // max(1, labels.shape[1] - 1)  # Those rows are one short.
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
