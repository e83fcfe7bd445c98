"""COCO data sets: reading labels and results, and writing detections."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np
from pycocotools import mask as coco

from partgraph.data.annotations import UNNAMED, Annotation, Listing, Size
from partgraph.data.detections import Detection, PhotoDetections
from partgraph.data.labelling import Approved
from partgraph.data.mask import Mask
from partgraph.data.scene import Array
from partgraph.formats import Classes
from partgraph.formats.label_files import is_stray, named_parts, require_upright, stray

Record = dict[str, Any]
type Described = tuple[PhotoDetections, Record, Iterable[Record]]  # a photo, its `file_name` and so on, and annotations

INFO = {"description": "Detections by partgraph"}


def category_names(dataset: Record) -> dict[str, str]:
    """The name of each category of a data set, by its id."""
    return {_id(category["id"]): category["name"] for category in dataset.get("categories") or []}


def _id(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def load_coco(path: Path, dataset: Any) -> list[Listing]:
    """A listing for each image of a data set."""
    if not isinstance(dataset, dict):
        raise ValueError("it is not a COCO data set with images and annotations")
    names = category_names(dataset)
    annotations, listings = defaultdict(list), {}
    for record in dataset["annotations"]:
        if "segments_info" in record:
            raise ValueError("it is a panoptic file, and only instances are read")
        if names and _id(record["category_id"]) not in names:
            raise ValueError(f"an annotation is of category {record['category_id']}, which it does not list")
        annotations[_id(record["image_id"])].append((names[_id(record["category_id"])] if names else UNNAMED, record))
    for image in dataset["images"]:
        if (number := _id(image["id"])) in listings:
            raise ValueError(f"two images have the id {number}")
        own = annotations.pop(number, [])
        size = (int(image["width"]), int(image["height"])) if image.get("width") else None
        # Other tools may part folders by either kind of slash.
        name = (PurePosixPath if dataset.get("info") == INFO else PureWindowsPath)(image["file_name"])
        listings[number] = Listing(name, path, size, frozenset(dict(own)), partial(_read, own, not size), False, number)
    if annotations:
        raise ValueError(f"an annotation is for image {next(iter(annotations))}, which it does not list")
    return list(listings.values())


def load_results(
    path: Path, records: list[Record], truth: Sequence[Listing], names: dict[str, str]
) -> dict[Listing, Listing]:
    """For each photo of the truth, its detections in a bare list that uses the truth's ids or the photos' names."""
    by_id, by_stem = {listing.id: [listing] for listing in truth if listing.id is not None}, defaultdict(list)
    for listing in truth:
        by_stem[_stem(listing.name.name if listing.any_suffix else listing.name.stem)].append(listing)
    found: dict[Listing, list[tuple[str, Record]]] = {listing: [] for listing in truth}
    for record in records:
        image, category = _id(record["image_id"]), _id(record["category_id"])
        named = by_stem.get(_stem(PureWindowsPath(record.get("file_name") or "").stem), [])
        photos = named if len(named) == 1 else by_id.get(image) or by_stem.get(_stem(image), [])
        if len(photos) != 1:
            raise ValueError(f"the image_id {image} is not the id or the name of one labelled photo")
        if names and category not in names:
            raise ValueError(f"the category_id {category} is not among those of the labels")
        found[photos[0]].append((names.get(category, f"category-{category}"), record))
    results = {}
    for true, own in found.items():
        sizes = (r["segmentation"]["size"] for _, r in own if isinstance(r.get("segmentation"), dict))
        size = true.size or next(((width, height) for height, width in sizes), None)
        if own and not size:
            raise ValueError("neither it nor the labels state the photos' sizes, as a COCO data set does")
        results[true] = Listing(true.name, path, size, frozenset(dict(own)), partial(_read, own, False))
    return results


def _stem(name: str) -> str:
    return str(int(name)) if name.isdecimal() else name


def _read(records: list[tuple[str, Record]], unsized: bool, size: Size) -> list[Annotation]:
    annotations = []
    for category, record in records:
        drawn = record.get("segmentation")
        polygons = [] if isinstance(drawn, dict) else _polygons(drawn or [], size)
        if len(polygons) == 1 and polygons[0].ravel().tolist() == record.get("bbox"):  # a copy of the box
            polygons = []
        strays = [stray(category, polygon) for polygon in polygons if is_stray(polygon)]
        annotations += strays
        if strays and len(strays) == len(polygons):
            continue
        mask = _mask(drawn, size) if polygons or (drawn and isinstance(drawn, dict)) else None
        if not mask and not record.get("bbox"):
            raise ValueError("an annotation has no mask and no box")
        x, y, across, down = mask.box if mask else map(float, record["bbox"])
        if unsized:
            require_upright(np.vstack([*polygons, [x + across, y + down]]), size)
        parts = named_parts((part["name"], _mask(part["segmentation"], size)) for part in record.get("parts") or [])
        crowd, score = (
            bool(int(record.get("iscrowd") or 0)),
            float(1 if record.get("score") is None else record["score"]),
        )
        annotations.append(Annotation(category, (x, y, across, down), mask, crowd, score, parts))
    return annotations


def _polygons(segmentation: list[Any], size: Size) -> list[Array]:
    """Each as (corners, 2). One polygon may come without the list around it, flat or as pairs."""
    single = all(not isinstance(item, list) for item in segmentation) or (
        len(segmentation) > 2 and all(np.shape(item) == (2,) for item in segmentation)
    )
    polygons = [np.array(polygon, float) for polygon in ([segmentation] if single else segmentation)]
    if any(polygon.size % 2 for polygon in polygons):
        raise ValueError("a polygon has an x without its y")
    if not all((abs(polygon) < 10 * max(size)).all() for polygon in polygons):
        raise ValueError("a corner is no number, or lies far outside the photo")
    return [polygon.reshape(-1, 2) for polygon in polygons if polygon.size]


def _mask(segmentation: Any, size: Size) -> Mask:
    width, height = size
    if isinstance(segmentation, list):
        if not (polygons := [polygon for polygon in _polygons(segmentation, size) if not is_stray(polygon)]):
            return Mask.from_array(np.zeros((height, width), bool))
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


def in_run_lengths(photo: PhotoDetections, split: str = "", name: str = "") -> Described:
    """A photo as detections.json has it, or its copy of another `name`."""
    return (
        photo,
        {"file_name": name or photo.name} | ({"split": split} if split else {}),
        map(_annotation, photo.detections),
    )


def coco_file(photos: Callable[[], Iterable[Described]], categories: Classes) -> Iterator[bytes]:
    """The file in pieces. The photos are gone through twice, so that memory stays level."""
    ids = {name: number for number, name in enumerate(categories, 1) if name is not None}
    listed = [{"id": number, "name": name} for name, number in ids.items()]
    head = {"info": INFO, "licenses": [], "categories": listed}
    images = (facts | {"width": photo.size[0], "height": photo.size[1]} for photo, facts, _ in photos())
    annotations = (
        {"image_id": image, "category_id": ids[found.category]} | record
        for image, (photo, _, records) in enumerate(photos(), 1)
        for found, record in zip(photo.detections, records, strict=True)
    )
    yield json.dumps(head).encode()[:-1]
    for key, records in (b"images", images), (b"annotations", annotations):
        yield b',\n"%s": [' % key
        for number, record in enumerate(records, 1):
            yield (b",\n" if number > 1 else b"\n") + json.dumps({"id": number} | record).encode()
        yield b"]"
    yield b"}\n"


def _annotation(detection: Detection) -> dict[str, Any]:
    record = {
        "bbox": list(detection.mask.box),
        "area": detection.mask.area,
        "iscrowd": 0,
        "score": detection.score,
        "segmentation": detection.mask.rle,
        "parts": [{"name": part.name, "segmentation": part.mask.rle} for part in detection.parts],
        "matches": [{"name": match.name, "likeness": match.likeness} for match in detection.matches],
        "missing": list(detection.missing),
    }
    if not isinstance(detection, Approved):
        return record | {"source": "model"}
    if box := detection.drawn_box:
        record |= {"bbox": list(box), "area": box[2] * box[3], "segmentation": []}
    return record | {"iscrowd": int(detection.crowd), "source": "label"}
