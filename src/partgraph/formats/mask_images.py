"""Masks as PNG files, one for each photo, in which a pixel's value tells its object."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngInfo
from scipy import ndimage

from partgraph.annotations import UNNAMED, Annotation, Listing, Size
from partgraph.detections import Mask, PhotoDetections
from partgraph.formats.label_files import blaming, listed_names
from partgraph.scene import Array

CATEGORIES = "partgraph categories"  # the PNG text that lists the category of each value from 1
ENDING = re.compile(r"[-_.](masks?|seg|segmentation|labels?|gt)$", re.IGNORECASE)  # as in horse_mask.png
VOID = 255  # the palette index of PASCAL VOC's unlabelled borders
SOFT_LEVELS = 8  # More greys than this, mostly white, are one mask with a soft edge.
MOST_SCATTER = 0.5  # of the pixels differ from the next one; past it the file is a photo
SPECK = 0.05  # of the largest piece of a class; a smaller piece belongs to the nearest object


def load_masks(files: Sequence[Path]) -> list[Listing]:
    """Values are objects, unless a list names them as classes or no file has two; then pieces are objects."""
    if "masks" not in files[0].absolute().parts:
        files = [path for path in files if ENDING.search(path.stem)] or files  # The others are the photos.
    classes = [name for name in listed_names(files[0].absolute().parents[:2]) if name != "__ignore__"]
    if classes and classes[0].strip("_").lower() == "background":
        del classes[0]
    surveyed = []
    for path in files:
        with blaming(path):
            values, stated = _values(path)
            present = np.unique(values[values > 0]).tolist()
            surveyed.append((path, values.shape[::-1], _names(present, stated or classes), bool(stated)))
    binary = all(len(names) < 2 for _, _, names, _ in surveyed)
    return [
        Listing(path.with_suffix(""), path, size, frozenset(names.values()), partial(_read, path, names, split))
        for path, size, names, stated in surveyed
        for split in [not stated and (binary or bool(classes))]
    ]


def _names(values: list[int], names: list[str]) -> dict[int, str]:
    if len(names) < 2:
        return dict.fromkeys(values, names[0] if names else UNNAMED)
    if values and values[-1] > len(names):
        raise ValueError(f"the value {values[-1]} is not among the {len(names)} named classes")
    return {value: names[value - 1] for value in values}


def _values(path: Path) -> tuple[Array, list[str]]:
    """Each pixel's value, with 0 for the ground, and the categories that the file states."""
    with Image.open(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        values, stated = np.array(image, np.int32), json.loads(image.info.get(CATEGORIES, "[]"))
        if image.mode == "P":
            shown = np.asarray(image.convert("RGBA"))
            blank = ~shown[..., :3].any(axis=2) | (shown[..., 3] == 0)
            if blank.any() and not blank[values == 0].all():  # An editor has reordered the palette.
                return np.where(blank, 0, values + 1), stated
            void = (values == VOID) & (shown[..., :3].min(axis=2) < 255) & ~(values == VOID - 1).any()
            values[void] = 0
        elif values.ndim == 3:
            shown = np.array(image.convert("RGBA"), np.int32)
            red, green, blue, alpha = np.moveaxis(shown, 2, 0)
            values = red if (red == green).all() and (red == blue).all() else red << 16 | green << 8 | blue
            if alpha.min() == 0:  # Painted on a clear layer, perhaps in black.
                values = (alpha > 127) * (values if values[alpha > 127].any() else 1)
    if not stated and min(values.shape) > 16 and (values[1:] != values[:-1]).mean() > MOST_SCATTER:
        raise ValueError("it is a photo, not a mask")
    if values.max() == 255 and len(np.unique(values)) > SOFT_LEVELS and np.median(values[values > 127]) > 250:
        values = (values > 127) * 255
    return values, stated


def _read(path: Path, names: dict[int, str], split: bool, size: Size) -> list[Annotation]:
    values = np.asfortranarray(_values(path)[0])
    masks = [
        (name, Mask.from_array(inside))
        for value, name in names.items()
        for inside in (_objects(values == value) if split else [values == value])
    ]
    return [Annotation(name, mask.box, mask) for name, mask in masks]


def _objects(inside: Array) -> Iterator[Array]:
    pieces, _ = ndimage.label(inside, np.ones((3, 3)))
    areas = np.bincount(pieces[inside])
    large = areas >= SPECK * areas.max()
    if not large[1:].all():
        nearest = ndimage.distance_transform_edt(~large[pieces], return_distances=False, return_indices=True)
        pieces = pieces[tuple(nearest)] * inside
    return (pieces == number for number in np.flatnonzero(large))


def instance_png(photo: PhotoDetections) -> bytes:
    """16-bit grey, in which a pixel holds the number of its detection, from 1."""
    values, text, file = np.zeros(photo.size[::-1], np.uint16), PngInfo(), BytesIO()
    for number, found in enumerate(photo.detections, 1):
        x, y, across, down = found.mask.box
        values[y : y + down, x : x + across][found.mask.crop()] = number
    text.add_text(CATEGORIES, json.dumps([found.category for found in photo.detections]))
    Image.fromarray(values).save(file, "PNG", pnginfo=text)
    return file.getvalue()
