"""Photos as data addresses and masks as SVG paths, so that a page gets all its pictures from one transaction."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
from PIL import Image, ImageColor
from scipy import ndimage
from skimage.measure import find_contours

from partgraph.data.scene import Array, Photo

TILE, STAGE, ICON = 260, 900, 112  # pixels along the longer side of a picture in a grid, on its own, and in a graph
MARGIN = 0.12  # around an object, of its size
GRAIN = 1.7  # of a picture's pixels, in a step of an outline; the time to trace it grows with its steps
SMOOTHING = 0.9  # steps
FADED = 0.22  # the contrast that is left to what lies outside a part
LEAST_HEIGHT = 72  # pixels of a window, so that a speck is seen among its surroundings

Box = Sequence[float]  # left, top, right and bottom


def bounds(mask: Array) -> tuple[int, int, int, int]:
    columns, rows = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
    return (int(columns[0]), int(rows[0]), int(columns[-1]) + 1, int(rows[-1]) + 1) if len(rows) else (0, 0, 1, 1)


def colour(place: int) -> tuple[int, ...]:
    """The golden angle keeps the colours of near places far apart."""
    return ImageColor.getrgb(f"hsl({(20 + place * 137.5) % 360}, 74%, {(58, 48, 68)[place % 3]}%)")


def part_colours(parts: nx.MultiDiGraph) -> dict[str, tuple[int, ...]]:
    """By name. The parts of one level are seen side by side, so they take consecutive places."""
    ordered = sorted(parts.nodes.values(), key=lambda part: (not part["fine"], not part["coarse"], part["number"]))
    return {part["name"]: colour(place) for place, part in enumerate(ordered)}


def data_address(image: Image.Image, kind: str = "jpeg") -> str:
    image.save(buffer := io.BytesIO(), kind, quality=86)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


class Frame:
    """A window on a photo. Its coordinates, and those of its paths, are the photo's `pixels`."""

    def __init__(self, photo: Photo, side: int, around: Box | None = None, aspect: float = 4 / 3) -> None:
        self.photo, self.extent = photo, np.array(photo.pixels.shape[1::-1])
        low, size = np.zeros(2), self.extent
        if around is not None:
            corners = np.reshape(around, (2, 2))
            height = max(*(np.ptp(corners, axis=0) / [aspect, 1] * (1 + 2 * MARGIN)), LEAST_HEIGHT)
            size = np.minimum(np.array([aspect, 1]) * height, self.extent)
            low = np.clip(corners.mean(axis=0) - size / 2, 0, self.extent - size)
        self.low, self.size = low.astype(int), size.astype(int)
        self.window = [*self.low.tolist(), *self.size.tolist()]
        self.shrink = self.size.max() / side

    @classmethod
    def around_box(cls, photo: Photo, side: int, box: Sequence[int]) -> Frame:
        """`box` is x, y, width and height at the photo's full size."""
        corners = np.cumsum(np.reshape(box, (2, 2)), axis=0) * photo.pixels.shape[1::-1] / photo.size
        return cls(photo, side, corners.ravel().tolist())

    def picture(self) -> dict[str, Any]:
        source = data_address(self._cut(self.photo.pixels))
        return {"key": self.photo.key, "name": self.photo.name, "source": source, "window": self.window}

    def lit(self, mask: Array) -> str:
        """The window, pale outside a mask of the photo's pixels."""
        image = self._cut(self.photo.pixels)
        pale = image.point(lambda value: 255 - FADED * (255 - value))
        return data_address(Image.composite(image, pale, self._cut(mask * np.uint8(255))))

    def path(self, mask: Array) -> str:
        """The outline of a mask of the whole photo, at any size."""
        left, top, right, bottom = bounds(mask)
        scale = self.extent / mask.shape[::-1]
        step = max(1, round(GRAIN * self.shrink / scale.max()))
        grey = Image.fromarray(np.pad(mask[top:bottom, left:right], 2 * step) * np.uint8(255)).reduce(step)
        rings = find_contours(ndimage.gaussian_filter(np.asarray(grey), SMOOTHING, mode="constant"), 127.5)
        points = (((ring[::2, ::-1] - 1.5) * step + [left, top]) * scale for ring in rings)
        return "".join(f"M{' '.join(map(str, ring.round(1).ravel().tolist()))}Z" for ring in points)

    def box_path(self, box: Sequence[int]) -> str:
        (x, y), (width, height) = np.reshape(box, (2, 2)) * self.extent / self.photo.size
        return f"M{x:.1f} {y:.1f}h{width:.1f}v{height:.1f}h{-width:.1f}Z"

    def _cut(self, pixels: Array) -> Image.Image:
        size = np.maximum(self.size / max(self.shrink, 1), 1).round().astype(int).tolist()
        box = (*self.low.tolist(), *(self.low + self.size).tolist())
        return Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR, box)
