"""Writing detections as a COCO data set."""

import json
from collections.abc import Sequence
from io import SEEK_END, BytesIO
from itertools import count
from pathlib import Path
from typing import IO, Any

from partgraph.detections import Detection, PhotoDetections
from partgraph.files import replacing


class CocoWriter:
    """A data set that grows in a scratch file, so that memory stays level, and that can be saved at any moment."""

    def __init__(self, spool: IO[bytes], categories: Sequence[str]) -> None:
        self._spool, self._ids = spool, {name: number for number, name in enumerate(categories, 1)}
        self._images, self._annotations = count(1), count(1)

    def add(self, photo: PhotoDetections) -> None:
        image = {"id": next(self._images), "file_name": photo.name, "width": photo.size[0], "height": photo.size[1]}
        records = [
            {"id": next(self._annotations), "image_id": image["id"], "category_id": self._ids[found.category]}
            | _annotation(found)
            for found in photo.detections
        ]
        self._spool.seek(0, SEEK_END)
        self._spool.write("\t".join(map(json.dumps, [image, *records])).encode() + b"\n")  # JSON escapes both.

    def save(self, path: Path) -> None:
        categories = [{"id": number, "name": name} for name, number in self._ids.items()]
        head = {"info": {"description": "Detections by partgraph"}, "licenses": [], "categories": categories}
        with replacing(path) as scratch, scratch.open("wb") as file:
            file.write(json.dumps(head).encode()[:-1])
            for key, fields in (b"images", slice(1)), (b"annotations", slice(1, None)):
                file.write(b',\n"%s": [' % key)
                self._spool.seek(0)
                records = (record for line in self._spool for record in line[:-1].split(b"\t")[fields])
                file.writelines((b",\n" if number else b"\n") + record for number, record in enumerate(records))
                file.write(b"]")
            file.write(b"}\n")


def save_coco(path: Path, photos: Sequence[PhotoDetections], categories: Sequence[str]) -> None:
    writer = CocoWriter(BytesIO(), categories)
    for photo in photos:
        writer.add(photo)
    writer.save(path)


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
