"""A contact sheet: an example, and the regions that are most like it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from partgraph.data.scene import Array
from partgraph.drawing.sheet import ACCENT, FAINT, HEADING, MARGIN, PALE, Sheet

COLUMNS, TILE, GAP, CAPTION = 5, 160, 12, 38  # pixels, but for the first
SURROUNDINGS = 0.12  # of a region's longer side, shown around it


class Tile(NamedTuple):
    picture: Image.Image
    caption: str
    photo: str


def cut_out(pixels: Array, mask: Array) -> Image.Image:
    """A square around a region, which is outlined, with its surroundings paler."""
    region = Image.fromarray(mask.astype(np.uint8) * 255)
    left, top, right, bottom = region.getbbox() or (0, 0, *region.size)
    pad = round(SURROUNDINGS * max(right - left, bottom - top)) + 1
    box = max(left - pad, 0), max(top - pad, 0), min(right + pad, region.width), min(bottom + pad, region.height)
    photo, region = (ImageOps.contain(image.crop(box), (TILE, TILE)) for image in (Image.fromarray(pixels), region))
    ground = Image.blend(photo, Image.new("RGB", photo.size, "white"), 0.55)
    ground.paste(ACCENT, mask=region.filter(ImageFilter.MaxFilter(3)))
    return ImageOps.pad(Image.composite(photo, ground, region), (TILE, TILE), color=PALE)


def contact_sheet(example: Tile, found: Sequence[Tile]) -> Image.Image:
    """A sheet with the example first, and then the regions that were found."""
    step, lines = TILE + GAP, max(1, -(-len(found) // COLUMNS))
    title, legend = f"Regions like {example.photo}", "The example, and then the best first, with their scores."
    sheet = Sheet((COLUMNS + 1) * step + GAP, lines * (step + CAPTION) - GAP, title, legend)
    places = [(step + 2 * GAP + n % COLUMNS * step, n // COLUMNS * (step + CAPTION)) for n in range(len(found))]
    for (x, y), tile in zip([(0, 0), *places], [example, *found], strict=True):
        sheet.image.paste(tile.picture, (MARGIN + x, HEADING + y))
        sheet.write((MARGIN + x, HEADING + y + TILE + 4), tile.caption, TILE, 13)
        sheet.write((MARGIN + x, HEADING + y + TILE + 21), tile.photo, TILE, 12, FAINT)
    return sheet.image
