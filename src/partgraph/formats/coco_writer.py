"""Writing detections as a COCO data set."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from partgraph.data.detections import Detection, PhotoDetections


def coco_file(photos: Callable[[], Iterable[PhotoDetections]], categories: Sequence[str]) -> Iterator[bytes]:
    """The file in pieces. The photos are gone through twice, so that memory stays level."""
    ids = {name: number for number, name in enumerate(categories, 1)}
    listed = [{"id": number, "name": name} for name, number in ids.items()]
    head = {"info": {"description": "Detections by partgraph"}, "licenses": [], "categories": listed}
    images = ({"file_name": photo.name, "width": photo.size[0], "height": photo.size[1]} for photo in photos())
    annotations = (
        {"image_id": image, "category_id": ids[found.category]} | _annotation(found)
        for image, photo in enumerate(photos(), 1)
        for found in photo.detections
    )
    yield json.dumps(head).encode()[:-1]
    for key, records in (b"images", images), (b"annotations", annotations):
        yield b',\n"%s": [' % key
        for number, record in enumerate(records, 1):
            yield (b",\n" if number > 1 else b"\n") + json.dumps({"id": number} | record).encode()
        yield b"]"
    yield b"}\n"


def _annotation(detection: Detection) -> dict[str, Any]:
    return {
        "bbox": list(detection.mask.box),
        "area": detection.mask.area,
        "iscrowd": 0,
        "score": detection.score,
        "segmentation": detection.mask.rle,
        "parts": [{"name": part.name, "segmentation": part.mask.rle} for part in detection.parts],
        "matches": [{"name": match.name, "likeness": match.likeness} for match in detection.matches],
        "missing": list(detection.missing),
    }
