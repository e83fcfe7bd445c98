"""Silhouettes from a COCO file."""

import json
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any
from unicodedata import normalize

import numpy as np
from pycocotools import mask as coco

from partgraph.errors import PartgraphError
from partgraph.scene import Array


class Labels:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._images: dict[str, list[tuple[PurePosixPath, dict[str, Any], list[Any]]]] = defaultdict(list)
        try:
            dataset, annotations = json.loads(path.read_bytes()), defaultdict(list)
            for annotation in dataset["annotations"]:
                annotations[str(annotation["image_id"])].append(annotation.get("segmentation"))
            for image in dataset["images"]:
                name = _posix(image["file_name"])
                self._images[name.name].append((name, image, annotations.pop(str(image["id"]), [])))
            if annotations:
                raise ValueError(f"an annotation is for image {next(iter(annotations))}, which it does not list")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise PartgraphError(f"{path} is not a COCO data set ({cause}); export it as COCO JSON.") from error

    def lists(self, photo: Path) -> bool:
        return self._entry(photo) is not None

    def silhouette(self, photo: Path, size: tuple[int, int]) -> Array | None:
        """All that is annotated in a photo, as (height, width) bool, or None if the photo is not listed."""
        if (entry := self._entry(photo)) is None:
            return None
        (width, height), (name, image, segmentations) = size, entry
        if not all(segmentations):
            raise PartgraphError(f"{self.path} has a box but no mask for {name}; draw its outline, or leave it out.")
        try:
            sizes = [(image.get("width", width), image.get("height", height))]
            sizes += [tuple(found["size"][::-1]) for found in segmentations if isinstance(found, dict)]
            for wide, high in sizes:
                if (int(wide), int(high)) != size:
                    raise ValueError(f"it is {wide} by {high}, and the upright photo {width} by {height}")
            union = np.zeros((height, width), bool)
            for found in segmentations:
                union |= coco.decode(_compressed(found, width, height)) > 0
            return union
        except (ValueError, KeyError, TypeError, OverflowError) as error:
            raise PartgraphError(
                f"The mask of {name} in {self.path} does not fit ({error}); export it again."
            ) from error

    def _entry(self, photo: Path) -> tuple[PurePosixPath, dict[str, Any], list[Any]] | None:
        """Of the entries with the photo's base name, the one whose folders agree longest with its own."""
        own = _posix(str(photo.absolute()))
        entries = self._images.get(own.name, [])
        agreement = [
            next(
                (n for n, (a, b) in enumerate(zip(name.parts[::-1], own.parts[::-1], strict=False)) if a != b),
                len(name.parts),
            )
            for name, *_ in entries
        ]
        if entries and agreement.count(max(agreement)) > 1:
            raise PartgraphError(f"{self.path} lists {own.name} twice; give each its folder in file_name.")
        return entries[agreement.index(max(agreement))] if entries else None


def _posix(name: str) -> PurePosixPath:
    return PurePosixPath(normalize("NFC", name).replace("\\", "/"))


def _compressed(segmentation: Any, width: int, height: int) -> Any:
    if isinstance(segmentation, list):
        polygons = [[float(value) for value in polygon] for polygon in segmentation if len(polygon) >= 6]
        if not polygons:
            raise ValueError("a polygon has under three corners")
        return coco.merge(coco.frPyObjects(polygons, height, width))
    return coco.frPyObjects(segmentation, height, width) if isinstance(segmentation["counts"], list) else segmentation
