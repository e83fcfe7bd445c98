"""An exemplar's regions: Felzenszwalb and Huttenlocher's segmentation, within its silhouette."""

import numpy as np
from PIL import Image
from scipy import ndimage, sparse
from skimage.color import rgb2lab
from skimage.measure import label
from skimage.morphology import convex_hull_image
from skimage.segmentation import felzenszwalb, find_boundaries, watershed

from partgraph.data.exemplar import Exemplar
from partgraph.data.scene import Array, Patches, Tree
from partgraph.ingest.leaves import find_leaves
from partgraph.ingest.properties import region_properties

OBJECT_PIXELS = 22_000  # Every silhouette is resampled to this area, so lengths in pixels mean the same in all.
LONGEST_SIDE = 600  # unless it would then be longer than this
SCALE, SMOOTHING, SMALLEST_REGION = 90, 0.6, 80  # the segmentation's own parameters
GRADIENT_STEPS = 8  # that are stored for each CIELAB unit a pixel
RIM = 2  # pixels; this near the outline, colours are mixed with the ground's
SMALLEST_CORE = 20  # pixels that are left of a region without its own rim; a region with fewer is a blurred edge
LIMB_RADII = (0.45, 0.75)  # of the widest disc in the silhouette; where no such disc fits is a limb
NEW_LIMB = 0.45  # of a limb that the wider disc finds, which the narrower must not have found
NECK_EDGE = 5  # The cut at a limb's root counts as an edge with this gradient.
SMALLEST_LIMB, SMALLEST_HOLE = 0.015, 0.003  # of the silhouette
CONCAVE = 4  # pixels within the convex hull; a limb starts at a concavity, which the tip of a pyramid does not


def oversegment(pixels: Array, silhouette: Array, patches: Patches) -> Exemplar:
    """The exemplar in the largest piece of a silhouette."""
    whole = _largest(silhouette)
    whole |= ndimage.binary_fill_holes(whole) & (_holes(whole) == 0)
    rows, columns = ndimage.find_objects(whole.view(np.uint8))[0]
    box = np.array([columns.start, rows.start, columns.stop, rows.stop])
    zoom = min((OBJECT_PIXELS / whole.sum()) ** 0.5, LONGEST_SIDE / (box[2:] - box[:2]).max())
    size = tuple(np.maximum(np.round((box[2:] - box[:2]) * zoom), 1).astype(int))
    crop = np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC, tuple(box)))
    soft = np.asarray(Image.fromarray(whole * np.uint8(255)).resize(size, Image.Resampling.BILINEAR, tuple(box)))
    solid = _largest(soft > soft.max() // 2)
    holes = _holes(solid)
    solid = ndimage.binary_fill_holes(solid) & (holes == 0)

    depth = _depth(solid)
    crop = crop[nearest(depth > min(RIM, depth.max() / 2))]
    slopes = [ndimage.gaussian_filter(rgb2lab(crop), (1, 1, 0), order) for order in ((1, 0, 0), (0, 1, 0))]
    gradient = np.sqrt(np.square(slopes).sum(axis=(0, 3)))
    segments = felzenszwalb(crop, SCALE, SMOOTHING, SMALLEST_REGION) + 1
    labels = np.zeros(solid.shape, np.int32)
    limbs = find_limbs(solid)
    gradient = np.maximum(gradient, NECK_EDGE * find_boundaries(limbs[nearest(solid)]))
    for limb in np.unique(limbs[solid]):
        labels = np.where(limbs == limb, labels.max() + _without_slivers(segments, limbs == limb, gradient), labels)
    # A hole is a region too, so that a cut can run through a handle's opening; it never counts as area.
    labels = label(np.where(holes, labels.max() + holes, labels * solid), connectivity=1)
    void = np.bincount(labels[solid], minlength=labels.max() + 1) == 0
    descriptors = _pooled(labels, box / np.tile(silhouette.shape[::-1], 2), patches).astype(np.float16)
    steps = np.minimum(GRADIENT_STEPS * gradient, 255).astype(np.uint8)
    leaves = find_leaves(np.pad(crop, ((1, 1), (1, 1), (0, 0))), np.pad(labels, 1))
    count = labels.max()
    properties = region_properties(Tree(np.full(count + 1, count), np.arange(-1, count)), leaves)
    return Exemplar(whole, box, labels.astype(np.uint16), void, steps, descriptors, np.roll(properties, 1, axis=0))


def _pooled(labels: Array, box: Array, patches: Patches) -> Array:
    """Each label's mean token. `box` is in shares of the photo."""
    rows, columns = patches.salience.shape
    y, x = (
        np.linspace(box[at], box[at + 2], size, endpoint=False) for at, size in zip((1, 0), labels.shape, strict=True)
    )
    patch = (y * rows).astype(int)[:, None] * columns + (x * columns).astype(int)
    counts = sparse.csr_array(
        (np.ones(labels.size), (labels.ravel(), patch.ravel())), (labels.max() + 1, rows * columns)
    )
    return counts @ patches.flat / np.maximum(counts.sum(axis=1), 1)[:, None]


def nearest(mask: Array) -> tuple[Array, ...]:
    """An index that takes each pixel to the nearest one of a mask."""
    return tuple(ndimage.distance_transform_edt(~mask, return_distances=False, return_indices=True))


def _largest(mask: Array) -> Array:
    pieces = label(mask, connectivity=1)
    return pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()


def _holes(mask: Array) -> Array:
    """The holes that are more than specks, numbered from 1."""
    holes = label(ndimage.binary_fill_holes(mask) & ~mask, connectivity=1)
    return holes * (np.bincount(holes.ravel())[holes] >= SMALLEST_HOLE * mask.sum())


def _depth(mask: Array) -> Array:
    return ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]


def find_limbs(solid: Array) -> Array:
    """The silhouette cut at its necks, with pieces numbered from 1.

    A white handle meets a white cup with no edge between them, so colour alone would never offer that cut.
    """
    depth = _depth(solid)
    concave = (_depth(convex_hull_image(solid)) > CONCAVE) & (depth < 2)
    found = np.zeros(solid.shape, int)
    for radius in np.multiply(LIMB_RADII, depth.max()):
        trunk = ndimage.distance_transform_edt(depth < radius) <= radius + RIM
        limbs = label(solid & ~trunk, connectivity=1)
        # A wider disc only adds limbs that are mostly new: it would just move the roots of the others.
        area, new = np.bincount(limbs.ravel()), np.bincount(limbs.ravel(), found.ravel() == 0)
        real = (area >= SMALLEST_LIMB * solid.sum()) & (new >= NEW_LIMB * area)
        real &= np.bincount(limbs[concave], minlength=len(real)) > 0
        found = np.where(real[limbs] & (limbs > 0) & (found == 0), found.max() + limbs, found)
    return label((found + 1) * solid, connectivity=1)


def _without_slivers(segments: Array, within: Array, gradient: Array) -> Array:
    """The segmentation makes a thin region of every blurred edge: let its neighbours meet along that edge instead."""
    segments = segments * within
    cores = label(segments * (ndimage.minimum_filter(segments, 4) == ndimage.maximum_filter(segments, 4)))
    cores[np.bincount(cores.ravel())[cores] < SMALLEST_CORE] = 0
    return watershed(gradient, cores, mask=within) + 1
