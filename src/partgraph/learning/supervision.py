"""The labels of one photo, carried from its pixels to its leaves."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from partgraph.data.annotations import Annotation
from partgraph.data.category import PartLabels
from partgraph.data.mask import Mask
from partgraph.data.scene import Array, Leaves
from partgraph.data.text import valid_name


@dataclass(frozen=True)
class Marks:
    """What is known of one category in one photo. Each array has a last axis of leaves."""

    digest: bytes  # Equal labels have equal digests, so that giving them again changes nothing.
    objects: Array  # (objects, leaves) bool: those that have masks
    undivided: Array  # (objects,) bool: whether each is a piece of a class's mask, and may be several
    boxes: Array  # (objects, leaves) bool: the boxes of those that have none
    wrong: Array  # (things, leaves) bool: what was taken for the category, and is not
    figure: Array  # the share of each leaf that is under a mask
    others: Array  # bool: objects of other categories and boxes of crowds, which are neither figure nor ground
    empty: bool  # whether the photo has none of the category
    parts: PartLabels | None = None


def mark(
    leaves: Leaves,
    size: tuple[int, int],
    own: Sequence[Annotation],
    others: Sequence[Annotation] = (),
    wrong: Sequence[Mask] = (),
    complete: bool = True,
) -> Marks:
    """Return the marks of a category's `own` labels. `size` is the photo's full size, in which the annotations are."""
    shares = np.array([_cover(leaves, size, item.mask or item.box) for item in own]).reshape(-1, len(leaves))
    masked, single = (
        np.array(flags, bool) for flags in ([a.mask is not None for a in own], [not a.crowd for a in own])
    )
    inside = _mostly(shares)
    not_it, foreign = (
        np.array([_cover(leaves, size, shape) > 0.5 for shape in shapes], bool).reshape(-1, len(leaves))
        for shapes in (wrong, [item.mask or item.box for item in others])
    )
    marked, present = inside.any(axis=0), inside.any(axis=1)
    said = [(a.box, a.mask and a.mask.counts, a.crowd) for a in own], len(others), [m.counts for m in wrong], complete
    named = [[(name, mask.counts) for name, mask in item.parts] for item in own]
    return Marks(
        hashlib.sha256(repr((*said, named) if any(named) else said).encode()).digest()[:16],
        inside[masked & single & present],
        np.array([item.undivided for item in own], bool)[masked & single & present],
        inside[~masked & single & present],
        not_it[not_it.any(axis=1)],
        np.minimum(shares[masked].sum(axis=0), 1),
        (foreign.any(axis=0) & ~marked) | inside[~masked & ~single].any(axis=0),
        not own,
        _parts(leaves, size, own, inside) if any(named) else None,
    )


def _parts(leaves: Leaves, size: tuple[int, int], own: Sequence[Annotation], inside: Array) -> PartLabels:
    """The parts of the objects that have some. A leaf that parts share with no majority goes to the one with most."""
    masks: dict[str, Array] = {}
    for item, outline in zip(own, inside, strict=True):
        if not item.parts:
            continue
        shares = np.array([_cover(leaves, size, mask) for _, mask in item.parts]) * outline
        divided = (shares.sum(axis=0) > 0.5) & (shares == shares.max(axis=0))
        for (name, _), mask in zip(item.parts, _mostly(shares) | divided, strict=True):
            masks[name] = masks.get(valid_name(name), False) | mask
    within = inside[[bool(item.parts) for item in own]].any(axis=0)
    return PartLabels(tuple(masks), np.array(list(masks.values())), within)


def _mostly(shares: Array) -> Array:
    """The leaves that each shape mostly covers. A tiny shape keeps one leaf."""
    return shares >= np.minimum(shares.max(axis=1, keepdims=True), 0.5).clip(1e-6)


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
