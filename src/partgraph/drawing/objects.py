"""An overlay from masks alone, as for labels, which no search has drawn."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from partgraph.data.detections import Detection
from partgraph.data.mask import sampled
from partgraph.data.scene import Array
from partgraph.drawing.overlay import overlay


def drawn_on(pixels: Array, objects: Sequence[Detection]) -> Image.Image:
    """The overlay on a photo's pixels, which may be reduced. Where objects overlap, the smaller is in front."""
    owners, parts = np.zeros((2, *pixels.shape[:2]), np.int32)
    for number, found in sorted(enumerate(objects, 1), key=lambda pair: -pair[1].mask.area):
        inside, level = sampled(found.mask, owners), sorted([*found.missing, *(part.name for part in found.parts)])
        owners[inside], parts[inside] = number, len(level)
        for part in found.parts:
            parts[sampled(part.mask, owners)] = level.index(part.name)
    return overlay(pixels, objects, owners, parts)
