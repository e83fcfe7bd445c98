"""Labels of any degree, as bounds on a photo's figure. An unlabelled photo is the case with no bounds."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from partgraph.data.annotations import Annotation
from partgraph.data.mask import Mask
from partgraph.data.scene import Array, Leaves, Scene
from partgraph.detection.detection import candidates
from partgraph.detection.model import Model

SURE = 3.0  # the belief, above 1 or below 0, in what a label says
NEARLY = 0.1  # the score from which something in an empty photo is remembered as a lookalike


@dataclass(frozen=True)
class Marks:
    """What is known of one category in one photo. Each array has a last axis of leaves."""

    digest: bytes  # Equal labels have equal digests, so that giving them again changes nothing.
    objects: Array  # (objects, leaves) bool: those that have masks
    boxes: Array  # (objects, leaves) bool: the boxes of those that have none
    wrong: Array  # (things, leaves) bool: what was taken for the category, and is not
    figure: Array  # the share of each leaf that is under a mask
    possible: Array  # bool: where there may be figure
    others: Array  # bool: objects of other categories, which count as neither figure nor ground
    complete: bool  # whether every object of the category is marked

    def bound(self, belief: Array) -> Array:
        return np.where(self.figure > 0.5, 1 + SURE, np.where(self.possible, belief, -SURE))


def mark(
    leaves: Leaves,
    size: tuple[int, int],
    own: Sequence[Annotation],
    others: Sequence[Annotation] = (),
    wrong: Sequence[Mask] = (),
    complete: bool = True,
) -> Marks:
    """`size` is the photo's full size, in which the annotations are."""
    shares = np.array([_cover(leaves, size, item.mask or item.box) for item in own]).reshape(-1, len(leaves))
    masked, single = (
        np.array(flags, bool) for flags in ([a.mask is not None for a in own], [not a.crowd for a in own])
    )
    inside = shares >= np.minimum(shares.max(axis=1, keepdims=True), 0.5).clip(1e-6)  # A tiny object keeps one leaf.
    not_it, foreign = (
        np.array([_cover(leaves, size, shape) > 0.5 for shape in shapes], bool).reshape(-1, len(leaves))
        for shapes in (wrong, [item.mask or item.box for item in others])
    )
    marked, present = inside.any(axis=0), inside.any(axis=1)
    said = [(a.box, a.mask and a.mask.counts, a.crowd) for a in own], len(others), [m.counts for m in wrong], complete
    return Marks(
        hashlib.sha256(repr(said).encode()).digest()[:16],
        inside[masked & single & present],
        inside[~masked & single & present],
        not_it[not_it.any(axis=1)],
        np.minimum(shares[masked].sum(axis=0), 1),
        inside[~masked].any(axis=0) if complete else marked | ~not_it.any(axis=0),
        foreign.any(axis=0) & ~marked,
        complete,
    )


def _cover(leaves: Leaves, size: tuple[int, int], shape: Mask | tuple[float, float, float, float]) -> Array:
    """(leaves,) the share of each that a mask or a box covers."""
    height, width = leaves.labels.shape
    if isinstance(shape, Mask):
        pixels = np.asarray(
            Image.fromarray(shape.to_array()).convert("L").resize((width, height), Image.Resampling.BOX)
        )
        pixels = pixels / 255
    else:
        across, down = (
            np.diff(np.clip(np.linspace(0, full, count + 1), start, start + length)) * count / full
            for full, count, start, length in zip(size, (width, height), shape[:2], shape[2:], strict=True)
        )
        pixels = np.outer(down, across)
    return np.bincount(leaves.labels.ravel(), pixels.ravel(), len(leaves)) / leaves.area


def with_lookalikes(model: Model, scene: Scene, marks: Marks) -> Marks:
    """Add what the model would report in a photo that is known to show none of the category."""
    if marks.figure.any() or marks.possible.any():
        return marks
    misleading = [found.inside for found in candidates(scene, [model], NEARLY) if found.score >= NEARLY]
    return replace(marks, wrong=np.array(misleading, bool).reshape(-1, len(scene.leaves)))
