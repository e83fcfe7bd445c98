"""Pascal VOC: an XML file for each photo, with a box for each object."""

from functools import partial
from math import isfinite
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from partgraph.data.annotations import Annotation, Listing, Size
from partgraph.formats.label_files import require_upright


def load_voc(path: Path) -> Listing | None:
    """The photo's labels, or None for XML of another kind. As in labelImg, corners lie between pixels."""
    root = fromstring(path.read_bytes().strip())
    if root.tag.rpartition("}")[2] != "annotation":
        return None
    objects = []
    for item in root.iterfind("{*}object"):
        x, other_x, y, other_y = (_number(item, "bndbox", tag) for tag in ("xmin", "xmax", "ymin", "ymax"))
        box = min(x, other_x), min(y, other_y), abs(other_x - x), abs(other_y - y)
        objects.append(Annotation(item.findtext("{*}name", ""), box, None))
    size = None
    if root.findtext("{*}size/{*}width", "").strip():
        size = int(_number(root, "size", "width")), int(_number(root, "size", "height"))
    size = size if size and all(size) else None  # labelImg writes 0 for a photo that it could not measure.
    categories = frozenset(item.category for item in objects)
    return Listing(path.with_suffix(""), path, size, categories, partial(_read, objects, not size))


def _number(element: Element, outer: str, tag: str) -> float:
    text = element.findtext(f"{{*}}{outer}/{{*}}{tag}")
    if text is None:
        raise KeyError(f"{outer}/{tag}")
    try:
        if isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise ValueError(f"{tag} is {text.strip()!r}, which is not a number such as 12.5")


def _read(objects: list[Annotation], unsized: bool, size: Size) -> list[Annotation]:
    if unsized:
        require_upright(np.reshape([item.box for item in objects], (-1, 2, 2)).sum(axis=1), size)
    return objects
