"""Measurements of each instance and each part, as rows of CSV. docs/formats.md defines the columns."""

from collections.abc import Iterator
from io import StringIO
from typing import Any

import numpy as np
from scipy.spatial import ConvexHull
from skimage.measure import euler_number, inertia_tensor, label, perimeter_crofton

from partgraph.data.detections import PhotoDetections
from partgraph.data.mask import Mask
from partgraph.data.scene import Array
from partgraph.formats.tables import write_csv_rows

COLUMNS = (
    *("photo", "instance", "category", "score", "part", "share", "area", "left", "top", "width", "height"),
    *("centre_x", "centre_y", "perimeter", "major_axis", "minor_axis", "angle", "solidity", "pieces", "holes"),
    *("red", "green", "blue"),
)


def measurements(photo: PhotoDetections, pixels: Array) -> str:
    """The header, and a photo's rows."""
    file = StringIO()
    write_csv_rows(file, list(_rows(photo, pixels)) or [[photo.name] + [None] * (len(COLUMNS) - 1)])
    return f"{','.join(COLUMNS)}\n{file.getvalue()}"


def _rows(photo: PhotoDetections, pixels: Array) -> Iterator[list[Any]]:
    for number, found in enumerate(photo.detections, 1):
        for part, mask in [(None, found.mask), *((part.name, part.mask) for part in found.parts)]:
            share = round(mask.area / found.mask.area, 4)
            yield [photo.name, number, found.category, found.score, part, share, *_measured(mask, pixels)]


def _measured(mask: Mask, pixels: Array) -> list[float]:
    inside, (left, top, across, down) = np.pad(mask.crop(), 1), mask.box
    x = left + inside.sum(axis=0) @ (np.arange(across + 2) - 0.5) / mask.area
    y = top + inside.sum(axis=1) @ (np.arange(down + 2) - 0.5) / mask.area
    (xx, xy), (_, yy) = inertia_tensor(inside)  # xy is minus the covariance, as y points down
    minor, major = 4 * np.sqrt(np.linalg.eigvalsh([[xx, xy], [xy, yy]]).clip(0))
    angle = np.degrees(np.arctan2(2 * xy, xx - yy) / 2) + 0
    shape = [round(float(value), 2) for value in (x, y, perimeter_crofton(inside), major, minor, angle)]
    pieces = label(inside, return_num=True)[1]
    solidity, holes = round(mask.area / _hull_area(inside), 4), pieces - int(euler_number(inside))
    return [mask.area, *mask.box, *shape, solidity, pieces, holes, *_colour(inside[1:-1, 1:-1], mask, pixels)]


def _hull_area(inside: Array) -> float:
    """Of the pixels as squares."""
    rows = np.flatnonzero(inside.any(axis=1))
    ends = inside.argmax(axis=1)[rows], inside.shape[1] - inside[:, ::-1].argmax(axis=1)[rows]
    return float(ConvexHull(np.vstack([np.c_[end, rows + edge] for end in ends for edge in (0, 1)])).volume)


def _colour(inside: Array, mask: Mask, pixels: Array) -> list[float]:
    """The mean over `pixels`, which may be smaller than the photo."""
    scale = pixels.shape[1] / mask.size[0], pixels.shape[0] / mask.size[1]
    step = next(step for step in (int(1 / scale[0]), 1) if inside[::step, ::step].any())
    y, x = np.nonzero(inside[::step, ::step])
    rows, columns = (y * step + mask.box[1] + 0.5) * scale[1], (x * step + mask.box[0] + 0.5) * scale[0]
    return pixels[rows.astype(int), columns.astype(int)].mean(axis=0).round(1).tolist()
