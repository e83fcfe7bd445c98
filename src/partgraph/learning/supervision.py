"""The labels of one photo, carried from its pixels to its leaves."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from partgraph.data.annotations import Annotation, Size
from partgraph.data.category import PartLabels
from partgraph.data.mask import Mask
from partgraph.data.scene import WHOLE_PHOTO, Array, Leaves
from partgraph.data.text import valid_name

type Shape = Mask | tuple[float, float, float, float]


@dataclass(frozen=True)
class Marks:
    """What is known of one category in one photo. Each array has a last axis of leaves."""

    digest: bytes  # Equal labels have equal digests, so that giving them again changes nothing.
    objects: Array  # (objects, leaves) bool: those that have masks
    undivided: Array  # (objects,) bool: whether each is a piece of a class's mask, and may be several
    boxes: Array  # (objects, leaves) bool: the boxes of those that have none
    wrong: Array  # (things, leaves) bool: what was taken for the category, and is not
    figure: Array  # the share of each leaf that is under a mask
    others: Array  # bool: the boxes of crowds, which are neither figure nor ground
    empty: bool  # whether the photo has no labelled object at all
    size: Size  # the photo's full size
    masks: tuple[Mask | None, ...]  # of each of the objects, if it is as it was given
    own: Sequence[Annotation]
    foreign: Sequence[Annotation]  # of other categories
    unseen: Sequence[Annotation]  # those of `own` that cover no pixel of the photo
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
    shares = covers(leaves, size, [item.mask or item.box for item in own])
    masked, single = (
        np.array(flags, bool) for flags in ([a.mask is not None for a in own], [not a.crowd for a in own])
    )
    inside, not_it = largely(shares), covers(leaves, size, wrong) > 0.5
    present = inside.any(axis=1)
    said = [(a.box, a.mask and a.mask.counts, a.crowd) for a in own], len(others), [m.counts for m in wrong], complete
    named = [[(name, mask.counts) for name, mask in item.parts] for item in own]
    return Marks(
        hashlib.sha256(repr((*said, named) if any(named) else said).encode()).digest()[:16],
        inside[masked & single & present],
        np.array([item.undivided for item in own], bool)[masked & single & present],
        inside[~masked & single & present],
        not_it[not_it.any(axis=1)],
        np.minimum(shares[masked].sum(axis=0), 1),
        inside[~masked & ~single].any(axis=0),
        not own and not others,
        size,
        tuple(item.mask for item, kept in zip(own, masked & single & present, strict=True) if kept),
        own,
        others,
        list(compress(own, ~present)),
        _parts(leaves, size, own, inside) if any(named) else None,
    )


def _parts(leaves: Leaves, size: tuple[int, int], own: Sequence[Annotation], inside: Array) -> PartLabels:
    """The parts of the objects that have some. A leaf that parts share with no majority goes to the one with most."""
    masks: dict[str, Array] = {}
    for item, outline in zip(own, inside, strict=True):
        if not item.parts:
            continue
        shares = covers(leaves, size, [mask for _, mask in item.parts]) * outline
        divided = (shares.sum(axis=0) > 0.5) & (shares == shares.max(axis=0))
        for (name, _), mask in zip(item.parts, largely(shares) | divided, strict=True):
            masks[name] = masks.get(valid_name(name), False) | mask
    within = inside[[bool(item.parts) for item in own]].any(axis=0)
    return PartLabels(tuple(masks), np.array(list(masks.values())), within)


def largely(shares: Array) -> Array:
    """Return the leaves that each shape covers mostly. A tiny one keeps the leaf that it covers most."""
    return shares >= np.minimum(shares.max(axis=1, keepdims=True), 0.5).clip(1e-9)


def covers(leaves: Leaves, size: Size, shapes: Sequence[Shape], window: Array = WHOLE_PHOTO) -> Array:
    """Return (shapes, leaves): the share of each leaf of a window that a mask or a box covers."""
    planes = (drawn(shape, window[:, ::-1] * size, leaves.labels) for shape in shapes)
    found = [np.bincount(leaves.labels.ravel(), plane.ravel(), len(leaves)) for plane in planes]
    return np.reshape(found, (-1, len(leaves))) / leaves.area


def drawn(shape: Shape, frame: Array, like: Array) -> Array:
    """Return the share that a mask or a box covers of each pixel of an array, which lies between two corners."""
    box, table = (shape.box, shape.crop()) if isinstance(shape, Mask) else (shape, np.ones((1, 1), bool))
    for axis, count in enumerate(like.shape[:2]):  # Running sums, interpolated at the pixels' edges, give each its own.
        start, length, (low, high) = box[1 - axis], max(box[3 - axis], 1e-9), frame[:, 1 - axis]
        cells = table.shape[axis]
        table = np.cumulative_sum(table, axis=axis, dtype=np.float32, include_initial=True)
        at = ((np.linspace(low, high, count + 1) - start) / length).clip(0, 1) * cells
        below, above = table.take(np.floor(at).astype(int), axis), table.take(np.ceil(at).astype(int), axis)
        table = np.diff(below + (above - below) * np.expand_dims(np.float32(at % 1), 1 - axis), axis=axis)
        table *= length / max(cells, 1) * count / (high - low)
    return table.clip(0, 1)
