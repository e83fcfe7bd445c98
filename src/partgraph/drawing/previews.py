"""Pictures of results, for notebooks."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from partgraph.data.detections import Detection, PhotoDetections
from partgraph.data.drawable import Drawable
from partgraph.data.mask import Mask
from partgraph.data.results import Evaluation, WithPhotos
from partgraph.drawing.curve import curve_picture
from partgraph.drawing.objects import drawn_on
from partgraph.drawing.sheet import PALE, font

LONGEST = 800  # pixels of a side
TILE, CAPTION, GAP = (300, 225), 20, 6  # pixels
ACROSS, MOST = 3, 12  # photos on a sheet


def picture_of(value: Drawable) -> Image.Image:
    """What `draw` returns for each kind of result."""
    match value:
        case Mask():
            return Image.fromarray(value.to_array())
        case Detection():
            return preview(PhotoDetections("", "", value.mask.size, (value,)))
        case PhotoDetections():
            return preview(value)
        case WithPhotos():
            return contact_sheet(value.photos)
        case Evaluation():
            return curve_picture(value)
    raise TypeError(f"{type(value).__name__} has no picture")


def preview(photo: PhotoDetections) -> Image.Image:
    """A photo's overlay, reduced for a notebook. Without its file the ground is plain."""
    scale = min(1, LONGEST / max(photo.size))
    size = max(1, round(photo.size[0] * scale)), max(1, round(photo.size[1] * scale))
    picture = Image.fromarray(photo.file.read().pixels).resize(size) if photo.file else Image.new("RGB", size, PALE)
    return drawn_on(np.asarray(picture), photo.detections)


def contact_sheet(photos: Sequence[PhotoDetections]) -> Image.Image:
    """The overlays of the first photos, side by side."""
    shown, width, height = photos[:MOST], TILE[0] + GAP, TILE[1] + CAPTION + GAP
    across, down = min(ACROSS, len(shown)) or 1, -(-len(shown) // ACROSS)
    sheet = Image.new("RGB", (across * width, down * height + CAPTION), "white")
    draw = ImageDraw.Draw(sheet)
    for number, photo in enumerate(shown):
        left, top = number % ACROSS * width, number // ACROSS * height
        sheet.paste(ImageOps.pad(preview(photo), TILE, color=PALE), (left, top))
        draw.text((left, top + TILE[1] + 2), f"{photo.name[-36:]}: {len(photo.detections)} found", "black", font(13))
    draw.text((0, down * height), f"{len(shown)} of {len(photos)} photos", "grey", font(13))
    return sheet
