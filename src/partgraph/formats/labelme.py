"""LabelMe: a JSON file for each photo, with a list of shapes."""

import json
from base64 import b64decode
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from partgraph.data.annotations import Annotation, Listing, Size
from partgraph.data.detections import Detection, PhotoDetections
from partgraph.data.labelling import Approved
from partgraph.data.mask import Mask
from partgraph.data.scene import Array
from partgraph.formats.label_files import filled, is_stray, named_parts, outlines, require_upright, stray, tidy, union

Shape = dict[str, Any]

WITHOUT_AREA = ("point", "points", "line", "linestrip")
NOT_OBJECTS = ("_background_", "__ignore__")
VERSION = "5.5.0"  # of LabelMe, which the files are written for


def load_labelme(path: Path, content: dict[str, Any]) -> Listing:
    """Shapes of one label and group are one object, and those named `label/part` in that group are its parts."""
    groups: dict[int | str, list[Shape]] = defaultdict(list)
    for number, shape in enumerate(content["shapes"]):
        if shape.get("shape_type") not in WITHOUT_AREA and shape["label"] not in NOT_OBJECTS:
            group = shape.get("group_id")
            groups[number if group in (None, "") else str(group)].append(shape | {"label": tidy(shape["label"])})
    wholes = {shape["label"] for shapes in groups.values() for shape in shapes}
    for shapes in groups.values():  # An object may be drawn as its parts alone.
        heads = Counter(label.partition("/")[0].strip() for label in {shape["label"] for shape in shapes})
        wholes |= {head for head, count in heads.items() if count > 1}
    objects = defaultdict(list)
    for group, shapes in groups.items():
        own = {shape["label"] for shape in shapes}
        for shape in shapes:
            whole, part = _split(shape["label"], own if shape.get("score") is not None else wholes)
            if part and isinstance(group, int):
                raise ValueError(f"the part {shape['label']} has no group id, which it must share with its {whole}")
            objects[whole, group].append((part, shape))
    size = (int(content["imageWidth"]), int(content["imageHeight"])) if content.get("imageWidth") else None
    named = [(label, shapes) for (label, _), shapes in objects.items()]
    return Listing(path.with_suffix(""), path, size, frozenset(dict(named)), partial(_read, named, not size))


def _split(label: str, wholes: set[str]) -> tuple[str, str]:
    """The category and the part, or no part where the slash belongs to a category's name."""
    cuts = ((label[:at].strip(), label[at + 1 :].strip()) for at, letter in enumerate(label) if letter == "/")
    return next(((whole, part) for whole, part in cuts if whole in wholes), (label, ""))


def _read(objects: list[tuple[str, list[tuple[str, Shape]]]], unsized: bool, size: Size) -> list[Annotation]:
    annotations = []
    for label, shapes in objects:
        outline, corners, pieces = [], [], []
        for part, shape in shapes:
            points = np.array(shape["points"], float).reshape(-1, 2)
            if not (abs(points) < 10 * max(size)).all():
                raise ValueError("a corner is no number, or lies far outside the photo")
            if unsized:
                require_upright(points, size)
            if _is_click(shape, points):
                annotations.append(stray(shape["label"], points))
            elif part:
                pieces.append((part, _mask(shape, points, size)))
            elif shape.get("shape_type") == "rectangle":
                corners.append(points)
            else:
                outline.append(_mask(shape, points, size))
        score, parts = float(shapes[0][1].get("score") or 1), named_parts(pieces)
        if outline or (parts and not corners):
            mask = union([*outline, *dict(parts).values()])
            annotations.append(Annotation(label, mask.box, mask, score=score, parts=parts))
        elif corners:
            (x, y), (across, down) = np.vstack(corners).min(0).tolist(), np.ptp(np.vstack(corners), 0).tolist()
            annotations.append(Annotation(label, (x, y, across, down), None, score=score, parts=parts))
    return annotations


def _is_click(shape: Shape, points: Array) -> bool:
    """A detection, which has a score, may rightly be a pixel wide."""
    match shape.get("shape_type"):
        case "mask":
            return False
        case "rectangle":
            return len(points) < 2 or bool(np.ptp(points, 0).min() < 1)
        case "circle":
            return len(points) < 2 or bool(np.ptp(points, 0).max() < 1)
    return len(points) < 3 or (shape.get("score") is None and (is_stray(points) or bool(np.ptp(points, 0).max() < 2)))


def _mask(shape: Shape, points: Array, size: Size) -> Mask:
    kind = shape.get("shape_type") or "polygon"
    if kind == "mask":
        canvas = Image.new("L", size)
        canvas.paste(Image.open(BytesIO(b64decode(shape["mask"]))), tuple(points[0].astype(int).tolist()))
        return Mask.from_array(np.asarray(canvas))
    if kind == "circle":
        turn = np.linspace(0, 2 * np.pi, 90, endpoint=False)
        points = points[0] + np.linalg.norm(points[1] - points[0]) * np.c_[np.cos(turn), np.sin(turn)]
    elif kind == "rectangle":
        (left, top), (right, bottom) = points.min(0), points.max(0)
        points = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    elif kind not in ("polygon", "oriented_rectangle", "rotation"):
        raise ValueError(f"a shape of type {kind!r} is not an outline")
    return filled([np.floor(points).astype(int)], size)


def labelme_labels(photo: PhotoDetections, image: str) -> bytes:
    """`image` is the name of the photo's file, which lies beside this one."""
    shapes = [
        {"label": label, "points": points, "group_id": number, "shape_type": kind}
        | {"flags": {}, "description": "", "score": found.score}
        for number, found in enumerate(photo.detections, 1)
        for label, kind, points in _shapes(found)
    ]
    content: dict[str, Any] = {"version": VERSION, "flags": {}, "shapes": shapes, "imagePath": image, "imageData": None}
    return json.dumps(content | {"imageWidth": photo.size[0], "imageHeight": photo.size[1]}).encode()


def _shapes(found: Detection) -> Iterator[tuple[str, str, list[Any]]]:
    """Each one's label, type and points. Only parts that a user named are among them, so that no guess is taught."""
    given = found if isinstance(found, Approved) else None
    if given and given.drawn_box:
        x, y, across, down = given.drawn_box
        yield found.category, "rectangle", [[x, y], [x + across, y + down]]
    else:
        yield from ((found.category, "polygon", polygon.tolist()) for polygon in outlines(found.mask))
    for part in given.parts if given else ():
        yield from ((f"{found.category}/{part.name}", "polygon", polygon.tolist()) for polygon in outlines(part.mask))
