"""The work of `texels` on one photo, which needs no store."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from partgraph.commands.ingest import for_store
from partgraph.data.category import Category
from partgraph.data.detections import Mask, PhotoDetections
from partgraph.data.scene import Array, Photo, Scene
from partgraph.data.textures import TexturedArea
from partgraph.formats.decoding import room_for
from partgraph.formats.photos import PhotoFile
from partgraph.formats.result_files import Encoded, Encoder
from partgraph.formats.texture_files import areas_png, centres, texture_picture
from partgraph.ingest.hierarchy import analyse
from partgraph.networks.backbone import Backbone
from partgraph.store import images
from partgraph.texels.areas import resampled
from partgraph.texels.discovery import MOST_TEXELS, Texture, discover
from partgraph.texels.rendering import Canvas
from partgraph.texels.windows import reduced

UNNAMED = "texel"
SHOWN_PIXELS = 6_000_000  # Larger photos are searched in full, but drawn, and their colours measured, reduced.
MOST_AREAS = 255  # in a photo, which is what its mask can number


@dataclass(frozen=True)
class Examined:
    file: PhotoFile
    photo: Photo  # at no more than SHOWN_PIXELS
    textures: list[Texture]
    stored: tuple[Scene, images.NewImage] | None = None


@dataclass(frozen=True)
class Outcome:
    photo: PhotoDetections
    areas: list[TexturedArea]
    files: tuple[Encoded, bytes] | None


def examine(threshold: float, backbone: Backbone | None, file: PhotoFile) -> Examined:
    """With a backbone, the photo is to teach one category: its dominant element alone is sought."""
    photo = file.read()
    with room_for(photo.size):
        pixels = file.in_full(photo).pixels
        textures = discover(pixels, threshold, 1 if backbone else MOST_TEXELS)
        examined = Examined(file, replace(photo, pixels=reduced(pixels, SHOWN_PIXELS)), textures)
    if backbone and textures:
        scene = analyse(photo, backbone)
        return replace(examined, stored=(scene, for_store(photo, scene)))
    return examined


def count_unnamed(threshold: float, encoder: Encoder | None, file: PhotoFile) -> Outcome:
    return report(examine(threshold, None, file), Category.blank(UNNAMED, 0), encoder)


def report(examined: Examined, category: Category, encoder: Encoder | None) -> Outcome:
    photo = examined.photo
    with room_for(photo.size):
        canvas, numbers = Canvas(photo, photo.size[::-1]), np.zeros(photo.size[::-1], np.uint8)
        areas: list[TexturedArea] = []
        for kind, texture in enumerate(examined.textures, 1):
            first = len(canvas.detections)
            canvas.add(category, texture.texel, texture.elements)
            x, y = centres(canvas.detections[first:]).astype(int).T
            for inside in _free_areas(texture, numbers):
                if len(areas) < MOST_AREAS and inside.any():
                    numbers[inside] = len(areas) + 1
                    held = tuple((np.flatnonzero(inside[y, x]) + first + 1).tolist())
                    areas.append(TexturedArea(photo.name, len(areas) + 1, kind, held, Mask.from_array(inside)))
        result = PhotoDetections(photo.key, photo.name, photo.size, tuple(canvas.detections))
        if not encoder:
            return Outcome(result, areas, None)
        picture = texture_picture(photo.pixels, canvas.owners, resampled(numbers, photo.pixels.shape))
        # One part is the whole element, and needs no row or shape of its own.
        plain = replace(
            result, detections=tuple(replace(d, parts=d.parts if d.parts[1:] else ()) for d in result.detections)
        )
        return Outcome(result, areas, (encoder.encode(examined.file, plain, photo.pixels, picture), areas_png(numbers)))


def _free_areas(texture: Texture, numbers: Array) -> Iterator[Array]:
    """Each of a texture's areas at full size, less what earlier textures have."""
    for number in range(1, texture.areas.max() + 1):
        yield resampled(texture.areas == number, numbers.shape) & (numbers == 0)
