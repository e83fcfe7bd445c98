"""A photo with its detections drawn on it."""

from collections.abc import Sequence
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.segmentation import find_boundaries

from partgraph.data.detections import Detection
from partgraph.data.scene import Array
from partgraph.drawing.sheet import COLOURS, font

TINT, TEXTURE_TINT = 0.45, 0.25
MOST_LABELS = 30  # More would bury a crowd.
BRIGHT = 10  # The first so many of the palette's colours show on light and on dark.


def overlay(pixels: Array, detections: Sequence[Detection], owners: Array, parts: Array) -> Image.Image:
    """Tint each part, and outline and label each instance.

    `owners` holds each pixel's detection, from 1, and `parts` the place of its part in the level.
    """
    if not detections:
        return Image.fromarray(pixels)
    picture, inside = pixels.copy(), np.flatnonzero(owners)
    tints = (TINT * COLOURS).take(parts.take(inside), axis=0, mode="wrap")
    picture.reshape(-1, 3)[inside] = (1 - TINT) * pixels.reshape(-1, 3).take(inside, axis=0) + tints
    scale = max(1, round(max(owners.shape) / 600))
    picture[ndimage.maximum_filter(owners, 2 * scale + 1) != owners] = 255
    image = Image.fromarray(picture)
    draw = ImageDraw.Draw(image)
    boxes = ndimage.find_objects(owners, len(detections))  # A texel's elements can cover another detection wholly.
    for detection, box in list(zip(detections, boxes, strict=True))[:MOST_LABELS]:
        if box is None:
            continue
        text, lettering = f"{detection.category} {detection.score:.2f}", font(12 * scale)
        left = max(2, min(box[1].start, image.width - draw.textlength(text, lettering) - 2))
        draw.text(
            (left, max(0, box[0].start - 17 * scale)), text, "white", lettering, stroke_width=2, stroke_fill="black"
        )
    return image


def as_jpeg(picture: Image.Image) -> bytes:
    """The content of a JPEG file of the picture."""
    file = BytesIO()
    picture.save(file, "JPEG", quality=90)
    return file.getvalue()


def texture_picture(pixels: Array, owners: Array, areas: Array) -> Image.Image:
    """Each element in a colour of its own, each textured area outlined, and the count; labels would hide the rest."""
    picture, inside, rim = pixels.copy(), owners > 0, find_boundaries(owners, mode="inner")
    picture[find_boundaries(areas, mode="inner")] = 255
    picture[inside] = (1 - TEXTURE_TINT) * pixels[inside] + TEXTURE_TINT * COLOURS[owners[inside] % BRIGHT]
    picture[rim] = COLOURS[owners[rim] % BRIGHT]
    image, lettering = Image.fromarray(picture), font(max(12, max(owners.shape) // 50))
    ImageDraw.Draw(image).text((3, 1), str(owners.max()), "white", lettering, stroke_width=2, stroke_fill="black")
    return image
