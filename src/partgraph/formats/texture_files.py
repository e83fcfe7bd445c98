"""What `texels` writes beside the files of `detect`: counts, and the masks of the textured areas."""

from collections.abc import Sequence
from io import BytesIO, StringIO

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from partgraph.data.detections import Detection, PhotoDetections
from partgraph.data.results import TexturedArea
from partgraph.data.scene import Array
from partgraph.drawing.sheet import COLOURS
from partgraph.formats.output_folder import file_name
from partgraph.formats.result_files import Encoded
from partgraph.formats.tables import write_csv_rows

SUMMARY = "count", "coverage", "mean_area", "median_area", "area_deviation", "spacing"
TABLES = {
    "counts.csv": ("photo", "width", "height", "textured_areas", *SUMMARY),
    "areas.csv": ("photo", "textured_area", "texel", "pixels", "left", "top", "width", "height", *SUMMARY),
}
MASKS = "areas"  # their folder


def with_textures(encoded: Encoded, photo: PhotoDetections, areas: Sequence[TexturedArea], png: bytes) -> Encoded:
    """A photo's files, with the mask of its areas and its rows of both tables."""
    counts = [[photo.name, *photo.size, len(areas), *_summary(photo.detections, photo.size[0] * photo.size[1])]]
    textured, tables = [], dict(encoded.tables)
    for area in areas:
        summary = _summary([photo.detections[number - 1] for number in area.instances], area.mask.area)
        textured.append([photo.name, area.number, area.texel, area.mask.area, *area.mask.box, *summary])
    for (name, columns), rows in zip(TABLES.items(), (counts, textured), strict=True):
        write_csv_rows(file := StringIO(), rows)
        tables[name] = f"{','.join(columns)}\n{file.getvalue()}"
    return Encoded(encoded.files | {file_name(MASKS, photo.name, ".png"): png}, tables)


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
