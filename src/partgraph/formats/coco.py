"""COCO data sets."""

from collections import defaultdict
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pycocotools import mask as coco

from partgraph.annotations import UNNAMED, Annotation, Listing, Size
from partgraph.detections import Mask

Record = dict[str, Any]


def load_coco(path: Path, dataset: Any) -> list[Listing]:
    if not isinstance(dataset, dict):
        raise ValueError("it is not a COCO data set with images and annotations")
    names = {str(category["id"]): category["name"] for category in dataset.get("categories", [])}
    annotations, listings = defaultdict(list), {}
    for record in dataset["annotations"]:
        if names and str(record["category_id"]) not in names:
            raise ValueError(f"an annotation is of category {record['category_id']}, which it does not list")
        annotations[str(record["image_id"])].append((names[str(record["category_id"])] if names else UNNAMED, record))
    for image in dataset["images"]:
        if (number := str(image["id"])) in listings:
            raise ValueError(f"two images have the id {number}")
        own = annotations.pop(number, [])
        size = (int(image["width"]), int(image["height"])) if image.get("width") else None
        name = PureWindowsPath(image["file_name"])  # which takes both kinds of slash
        listings[number] = Listing(name, path, size, frozenset(dict(own)), partial(_read, own), any_suffix=False)
    if annotations:
        raise ValueError(f"an annotation is for image {next(iter(annotations))}, which it does not list")
    return list(listings.values())


def _read(records: list[tuple[str, Record]], size: Size) -> list[Annotation]:
    annotations = []
    for category, record in records:
        mask = _mask(record["segmentation"], size) if any(record.get("segmentation") or []) else None
        if not mask and not record.get("bbox"):
            raise ValueError("an annotation has no mask and no box")
        x, y, across, down = mask.box if mask else map(float, record["bbox"])
        parts = tuple((part["name"], _mask(part["segmentation"], size)) for part in record.get("parts", []))
        crowd, score = bool(int(record.get("iscrowd") or 0)), float(record.get("score", 1))
        annotations.append(Annotation(category, (x, y, across, down), mask, crowd, score, parts))
    return annotations


def _mask(segmentation: Any, size: Size) -> Mask:
    width, height = size
    if isinstance(segmentation, list):
        polygons = [np.array(polygon, float).reshape(-1, 2) for polygon in segmentation if np.size(polygon) >= 6]
        if not polygons:
            raise ValueError("a polygon has under three corners")
        if not all((abs(polygon) < 10 * max(size)).all() for polygon in polygons):
            raise ValueError("a corner is no number, or lies far outside the photo")
        return Mask.from_rle(coco.merge(coco.frPyObjects([p.ravel().tolist() for p in polygons], height, width)))
    if list(segmentation["size"]) != [height, width]:
        raise ValueError(
            "a mask is {1} by {0}, and the upright photo {3} by {2}".format(*segmentation["size"], height, width)
        )
    rle = coco.frPyObjects(segmentation, height, width) if isinstance(segmentation["counts"], list) else segmentation
    mask = Mask.from_rle(coco.encode(coco.decode(rle)))  # Only decoding checks the runs against the size.
    if mask.area != coco.area(rle):
        raise ValueError("the runs of a mask do not fill the photo")
    return mask
