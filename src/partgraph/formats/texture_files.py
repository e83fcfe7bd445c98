"""What `texels` writes beside the files of `detect`: counts, and the masks and a picture of the textured areas."""

from collections.abc import Iterable, Sequence
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial import KDTree
from skimage.segmentation import find_boundaries

from partgraph.detections import Detection, PhotoDetections
from partgraph.formats.output_folder import OutputFolder
from partgraph.formats.palette import COLOURS, font
from partgraph.formats.tables import write_csv_rows
from partgraph.scene import Array
from partgraph.textures import TexturedArea

SUMMARY = "count", "coverage", "mean_area", "median_area", "area_deviation", "spacing"
TABLES = {
    "counts.csv": ("photo", "width", "height", "textured_areas", *SUMMARY),
    "areas.csv": ("photo", "textured_area", "texel", "pixels", "left", "top", "width", "height", *SUMMARY),
}
MASKS = "areas"  # their folder
TINT = 0.25
BRIGHT = 10  # The first so many of the palette's colours show on light and on dark.


class TextureFiles:
    def __init__(self, out: Path, inputs: Iterable[Path]) -> None:
        self._folder = OutputFolder(out, [*TABLES, MASKS], inputs)
        self._rows: dict[str, list[Sequence[Any]]] = {name: [] for name in TABLES}

    def add(self, photo: PhotoDetections, areas: Sequence[TexturedArea], png: bytes) -> None:
        counts, textured = self._rows.values()
        if not counts:
            self._folder.clear()
        self._folder.write(f"{MASKS}/{photo.name}.png", png)
        counts.append([photo.name, *photo.size, len(areas), *_summary(photo.detections, photo.size[0] * photo.size[1])])
        for area in areas:
            summary = _summary([photo.detections[number - 1] for number in area.instances], area.mask.area)
            textured.append([photo.name, area.number, area.texel, area.mask.area, *area.mask.box, *summary])

    def save(self) -> None:
        for name, rows in self._rows.items() if any(self._rows.values()) else ():
            write_csv_rows(file := StringIO(), rows)
            self._folder.write(name, f"{','.join(TABLES[name])}\n{file.getvalue()}".encode("utf-8-sig"))


def centres(detections: Sequence[Detection]) -> Array:
    """(detections, 2) x and y of the middle of each box."""
    boxes = np.reshape([found.mask.box for found in detections], (-1, 4))
    return boxes[:, :2] + boxes[:, 2:] / 2


def _summary(detections: Sequence[Detection], pixels: int) -> list[float | None]:
    if not detections:
        return [0, 0.0, None, None, None, None]
    areas, places = np.array([found.mask.area for found in detections]), centres(detections)
    sizes = [round(float(value), 1) for value in (areas.mean(), np.median(areas), areas.std())]
    spacing = round(float(np.median(KDTree(places).query(places, [2])[0])), 1) if len(places) > 1 else None
    return [len(areas), round(float(areas.sum() / pixels), 4), *sizes, spacing]


def areas_png(areas: Array) -> bytes:
    """A palette PNG whose indices are the areas' numbers."""
    image, file = Image.fromarray(areas), BytesIO()
    image.putpalette(np.vstack([[0, 0, 0], np.resize(COLOURS, (255, 3))]).astype(np.uint8).tobytes())
    image.save(file, "PNG", compress_level=3)
    return file.getvalue()


def texture_picture(pixels: Array, owners: Array, areas: Array) -> Image.Image:
    """Each element in a colour of its own, each textured area outlined, and the count; labels would hide the rest."""
    picture, inside, rim = pixels.copy(), owners > 0, find_boundaries(owners, mode="inner")
    picture[find_boundaries(areas, mode="inner")] = 255
    picture[inside] = (1 - TINT) * pixels[inside] + TINT * COLOURS[owners[inside] % BRIGHT]
    picture[rim] = COLOURS[owners[rim] % BRIGHT]
    image, lettering = Image.fromarray(picture), font(max(12, max(owners.shape) // 50))
    ImageDraw.Draw(image).text((3, 1), str(owners.max()), "white", lettering, stroke_width=2, stroke_fill="black")
    return image
