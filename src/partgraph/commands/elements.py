"""A texel's examples. Their evidence is in leaves, which are too coarse for an element, so they are outlined anew."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image
from pycocotools import mask as coco

from partgraph.data.browsing import Example
from partgraph.data.mask import Mask, sampled
from partgraph.data.scene import Array
from partgraph.store.detections import saved_masks
from partgraph.store.engine import Transaction

NEAREST = 8  # saved elements, by their boxes, that are compared with an example pixel by pixel


def as_elements(tx: Transaction, pgid: str, examples: Sequence[Example]) -> list[Example]:
    """The examples with the outlines that were saved when their elements were counted, and parts that fill those."""
    saved = saved_masks(tx, category=[pgid], image=[example.photo.key for example in examples])
    return [_outlined(one, [mask for row, mask in saved if row["image"] == one.photo.key]) for one in examples]


def _outlined(example: Example, saved: list[Mask]) -> Example:
    if not saved:
        return example
    shape = example.labels.shape
    box = np.array([Mask.from_array(example.outline).box]) * np.tile(np.divide(example.photo.size, shape[::-1]), 2)
    overlaps = coco.iou(box, np.array([mask.box for mask in saved], float), [False] * len(saved))[0]
    near = (Image.fromarray(sampled(saved[n], example.labels)) for n in np.argsort(-overlaps)[:NEAREST])
    masks = [np.asarray(mask.resize(shape[::-1])) for mask in near]
    outline = max(masks, key=lambda mask: (mask & example.outline).sum() / (mask | example.outline).sum())
    if not (outline & example.outline).any():
        return example
    return replace(example, outline=outline, parts=_filled(example.parts, example.labels[outline]))


def _filled(parts: dict[str, Array], inside: Array) -> dict[str, Array]:
    """A part cites only the region that holds most of it. What none cites is the element's ground, its largest part."""
    if not (proper := {name: pieces for name, pieces in parts.items() if not pieces.all()}):
        return parts
    ground = max(proper, key=lambda name: proper[name][inside].sum())
    return parts | {ground: proper[ground] | ~np.any(list(proper.values()), axis=0)}
