"""LabelMe: a JSON file for each photo, with a list of shapes."""

import json
from base64 import b64decode
from collections import defaultdict
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from pycocotools import mask as coco

from partgraph.annotations import Annotation, Listing, Size
from partgraph.detections import Mask, PhotoDetections
from partgraph.formats.polygons import filled, outlines

Shape = dict[str, Any]

WITHOUT_AREA = ("point", "points", "line", "linestrip")
NOT_OBJECTS = ("_background_", "__ignore__")
VERSION = "5.5.0"  # of LabelMe, which the files are written for


def load_labelme(path: Path, content: dict[str, Any]) -> Listing:
    """Shapes of one label and group are one object."""
    objects = defaultdict(list)
    for number, shape in enumerate(content["shapes"]):
        if shape.get("shape_type") not in WITHOUT_AREA and shape["label"] not in NOT_OBJECTS:
            group = shape.get("group_id")
            objects[shape["label"], number if group is None else str(group)].append(shape)
    size = (int(content["imageWidth"]), int(content["imageHeight"])) if content.get("imageWidth") else None
    named = [(label, shapes) for (label, _), shapes in objects.items()]
    return Listing(path.with_suffix(""), path, size, frozenset(dict(named)), partial(_read, named))


def _read(objects: list[tuple[str, list[Shape]]], size: Size) -> list[Annotation]:
    annotations = []
    for label, shapes in objects:
        score = float(shapes[0].get("score") or 1)
        if drawn := [_mask(shape, size).rle for shape in shapes if shape.get("shape_type") != "rectangle"]:
            mask = Mask.from_rle(coco.merge(drawn))
            annotations.append(Annotation(label, mask.box, mask, score=score))
        else:
            corners = np.array([point for shape in shapes for point in shape["points"]], float)
            annotations.append(
                Annotation(label, (*corners.min(0).tolist(), *np.ptp(corners, 0).tolist()), None, score=score)
            )
    return annotations


def _mask(shape: Shape, size: Size) -> Mask:
    points, kind = np.array(shape["points"], float).reshape(-1, 2), shape.get("shape_type") or "polygon"
    if not (abs(points) < 10 * max(size)).all():
        raise ValueError("a corner is no number, or lies far outside the photo")
    if kind == "mask":
        canvas = Image.new("L", size)
        canvas.paste(Image.open(BytesIO(b64decode(shape["mask"]))), tuple(points[0].astype(int).tolist()))
        return Mask.from_array(np.asarray(canvas))
    if kind == "circle":
        turn = np.linspace(0, 2 * np.pi, 90, endpoint=False)
        points = points[0] + np.linalg.norm(points[1] - points[0]) * np.c_[np.cos(turn), np.sin(turn)]
    elif kind not in ("polygon", "oriented_rectangle", "rotation") or len(points) < 3:
        raise ValueError(f"a shape of type {kind!r} with {len(points)} points is not an outline")
    return filled([np.floor(points).astype(int)], size)


def labelme_labels(photo: PhotoDetections, image: str) -> bytes:
    """`image` is the name of the photo's file, which lies beside this one."""
    shapes = [
        {"label": found.category, "points": polygon.tolist(), "group_id": number, "shape_type": "polygon"}
        | {"flags": {}, "description": "", "score": found.score}
        for number, found in enumerate(photo.detections, 1)
        for polygon in outlines(found.mask)
    ]
    content: dict[str, Any] = {"version": VERSION, "flags": {}, "shapes": shapes, "imagePath": image, "imageData": None}
    return json.dumps(content | {"imageWidth": photo.size[0], "imageHeight": photo.size[1]}).encode()
