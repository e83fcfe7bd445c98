"""Detections as a COCO data set."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from partgraph.detections import Detection, PhotoDetections
from partgraph.files import replacing


def save_coco(path: Path, photos: Sequence[PhotoDetections], categories: Sequence[str]) -> None:
    ids = {name: number for number, name in enumerate(categories, 1)}
    found = [(image, detection) for image, photo in enumerate(photos, 1) for detection in photo.detections]
    dataset = {
        "info": {"description": "Detections by partgraph"},
        "images": [
            {"id": number, "file_name": photo.name, "width": photo.size[0], "height": photo.size[1]}
            for number, photo in enumerate(photos, 1)
        ],
        "categories": [{"id": number, "name": name} for name, number in ids.items()],
        "annotations": [
            {"id": number, "image_id": image, "category_id": ids[detection.category]} | _annotation(detection)
            for number, (image, detection) in enumerate(found, 1)
        ],
    }
    with replacing(path) as scratch, scratch.open("w", encoding="ascii") as file:
        json.dump(dataset, file)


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
