"""Masks as pictures, one for each photo, in which a pixel's value tells its object or its class."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo
from scipy import ndimage

from partgraph.data.annotations import UNNAMED, Annotation, Listing, Size
from partgraph.data.detections import PhotoDetections
from partgraph.data.mask import Mask
from partgraph.data.scene import Array
from partgraph.formats import mask_values, tiff
from partgraph.formats.label_files import LABEL_MAP, blaming, lines, listed_names
from partgraph.formats.mask_values import CATEGORIES, CLEAR, VOC_VOID, VOID, Survey, read_values

SUFFIXES = (".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".jpg", ".jpeg")  # the likeliest for a mask first
ENDING = re.compile(r"[-_.](masks?|seg|segmentation|labels?|gt)(?=(#\d+)?$)", re.IGNORECASE)  # as in horse_mask.png
CLASSES, OBJECTS = "SegmentationClass", "SegmentationObject"  # the folders of PASCAL VOC and CVAT
PHOTO_FOLDERS = {"images", "JPEGImages"}
SPECK = 0.05  # of the largest piece of a class; a smaller piece belongs to the nearest object


def mask_files(files: Sequence[Path], given: Path) -> list[Path]:
    """The pictures among the files that are masks, and not their photos."""
    pictures = [path for path in files if path.suffix.lower() in SUFFIXES]
    for folder in CLASSES, OBJECTS, "masks":
        if inside := [path for path in pictures if folder in (given.absolute().name, *path.relative_to(given).parts)]:
            return inside
    pictures = [path for path in pictures if not PHOTO_FOLDERS & set(path.relative_to(given).parts)] or pictures
    if "masks" in given.absolute().parts:
        return pictures
    if named := [path for path in pictures if ENDING.search(path.stem)]:
        return named
    return [path for path in pictures if path.suffix.lower() == ".png"] or pictures


def load_masks(files: Sequence[Path]) -> list[Listing]:
    """Values are objects, unless they are named as classes or no file has two; then connected pieces are objects."""
    files, masks = [page for file in files for page in tiff.pages(file)], []
    for path in files:
        with blaming(path):
            masks.append(mask_values.survey(_twin(path, OBJECTS, CLASSES) or path))
    names, classed = _names(masks)
    by_class = classed or all(len(own) < 2 for own in names)
    listings = []
    for path, mask, own in zip(files, masks, names, strict=True):
        read = partial(_read, mask.path, own, by_class and not mask.stated, _twin(mask.path, CLASSES, OBJECTS))
        listings.append(Listing(path.with_suffix(""), mask.path, mask.size, frozenset(own.values()), read))
    return listings


def _twin(path: Path, folder: str, other: str) -> Path | None:
    """The file of the same name in the other folder."""
    path = path.absolute()
    twins = (outer.with_name(other) / path.relative_to(outer) for outer in path.parents if outer.name == folder)
    return next(filter(Path.is_file, twins), None)


def _names(masks: Sequence[Survey]) -> tuple[list[dict[int, str]], bool]:
    """For each mask the category of each value that marks objects, and whether the values are known to be classes."""
    first = masks[0].path.absolute()
    near = [*first.parents[:2], *(outer.parent for outer in first.parents if outer.name == CLASSES)]
    if legend := next((folder / LABEL_MAP for folder in near if (folder / LABEL_MAP).is_file()), None):
        colours = _label_map(legend)
        return [_by_colour(mask, colours) for mask in masks], True
    classes = [name for name in listed_names(near) if name != "__ignore__"]
    if classes and _is_ground(classes[0]):
        del classes[0]
    if len(classes) > 1:
        return [_by_number(mask, mask.stated or classes) for mask in masks], True
    grounds, names = mask_values.grounds(masks), []
    numbered = not classes and CLASSES in first.parts
    for mask, ground, void in zip(masks, grounds, mask_values.ignored(masks, grounds), strict=True):
        own = {}
        for value in sorted(mask.areas.keys() - ground - void, key=lambda value: mask.indices.get(value, value)):
            number = mask.number(value) or mask_values.spelled(value)
            own[value] = f"class-{number}" if numbered else classes[0] if classes else UNNAMED
        names.append(_by_number(mask, mask.stated) if mask.stated else own)
    return names, numbered or bool(classes)


def _is_ground(name: str) -> bool:
    return name.strip("_").lower() in ("background", "ignore", "ignored", "void")


def _label_map(path: Path) -> dict[int, str]:
    """The name of each colour, from CVAT's lines of `name:red,green,blue:parts:actions`."""
    colours: dict[int, str] = {}
    with blaming(path):
        for number, line in enumerate(lines(path), 1):
            if line and not line.startswith("#"):
                if not (match := re.fullmatch(r"(.+?):\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*(:.*)?", line)):
                    raise ValueError(f"line {number} is not a name and a colour, such as horse:255,0,0")
                value = int(mask_values.value_of(np.array(match.groups()[1:4], int)))
                if colours.setdefault(value, match[1].strip()) != match[1].strip():
                    raise ValueError(f"{colours[value]} and {match[1]} have the same colour")
    return colours


def _by_colour(mask: Survey, colours: dict[int, str]) -> dict[int, str]:
    names, listed = {}, list(colours.values())
    for value in mask.areas.keys() - {CLEAR}:
        colour = value if value in colours or not mask.soft else mask_values.likest(value, [*colours, 0])
        number = mask.number(value)
        if colour in colours:
            names[value] = colours[colour]
        elif colour and number is not None and number < len(listed):  # exported without its colours
            names[value] = listed[number]
        elif colour not in (0, VOC_VOID) and number != VOID:
            with blaming(mask.path):
                raise ValueError(f"the colour {mask_values.spelled(value)} is not in {LABEL_MAP}")
    return {value: name for value, name in sorted(names.items()) if not _is_ground(name)}


def _by_number(mask: Survey, classes: list[str]) -> dict[int, str]:
    names = {}
    with blaming(mask.path):
        for value in mask.areas.keys() - {CLEAR}:
            if (number := mask.number(value)) is None:
                raise ValueError(f"it has colours, which a list of names cannot tell apart, and no {LABEL_MAP}")
            if 0 < number <= len(classes):
                names[number] = value
            elif number and (number != VOID or _is_binary(mask)):
                raise ValueError(f"the value {number} is not among the {len(classes)} named classes")
    return {value: classes[number - 1] for number, value in sorted(names.items())}


def _is_binary(mask: Survey) -> bool:
    return not mask.indices and mask.areas.keys() <= {0, VOID}


def _read(path: Path, names: dict[int, str], by_class: bool, objects: Path | None, size: Size) -> list[Annotation]:
    values, annotations = np.asfortranarray(read_values(path)[0]), []
    instances = np.zeros_like(values)
    if objects:
        instances = np.maximum(read_values(objects)[0], 0)
        if instances.shape != values.shape:
            raise ValueError(f"it differs in size from {objects}")
    for value, name in names.items():
        own = values == value
        for instance in np.unique(instances[own]):
            inside, undivided = own & (instances == instance), by_class and not instance
            for mask in map(Mask.from_array, _objects(inside) if undivided else [inside]):
                annotations.append(Annotation(name, mask.box, mask, undivided=bool(undivided)))
    return annotations


def _objects(inside: Array) -> Iterator[Array]:
    pieces, _ = ndimage.label(inside, np.ones((3, 3)))
    areas = np.bincount(pieces[inside])
    large = areas >= SPECK * areas.max()
    if not large[1:].all():
        nearest = ndimage.distance_transform_edt(~large[pieces], return_distances=False, return_indices=True)
        pieces = pieces[tuple(nearest)] * inside
    return (pieces == number for number in np.flatnonzero(large))


def instance_png(photo: PhotoDetections) -> bytes:
    """16-bit grey, in which a pixel holds the number of its detection, from 1: the smallest, where they overlap."""
    values, text, file = np.zeros(photo.size[::-1], np.uint16), PngInfo(), BytesIO()
    for number, found in sorted(enumerate(photo.detections, 1), key=lambda pair: -pair[1].mask.area):
        x, y, across, down = found.mask.box
        values[y : y + down, x : x + across][found.mask.crop()] = number
    text.add_text(CATEGORIES, json.dumps([found.category for found in photo.detections]))
    Image.fromarray(values).save(file, "PNG", pnginfo=text)
    return file.getvalue()
