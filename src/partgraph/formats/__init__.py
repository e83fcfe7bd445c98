"""The files that partgraph writes and reads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from partgraph.errors import PartgraphError

ResultFormat = Literal["coco", "yolo", "labelme", "png", "csv", "label-studio"]

ENTRIES: dict[ResultFormat, tuple[str, ...]] = {  # what each adds to detections.json and the overlays
    "coco": (),
    "yolo": ("data.yaml", "images", "labels"),
    "labelme": ("labelme",),
    "png": ("masks",),
    "csv": ("measurements.csv",),
    "label-studio": ("label-studio",),
}
TRAIN, VALIDATION = SPLITS = "train", "val"
SPLIT_COCO = ("images", "annotations")  # what "coco" adds to a data set that is split
type Classes = Sequence[str | None]  # the names of class 1, class 2 and so on; None for an id that is not in use
PICTURE_KINDS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}


def class_names(classes: Classes) -> list[str]:
    """A name for every id, for the formats in which a class is its place in a list."""
    return [f"unused-{number}" if name is None else name for number, name in enumerate(classes, 1)]


def require_picture_name(path: Path) -> Path:
    """The path, if a picture can have it."""
    if path.suffix.lower() not in PICTURE_KINDS:
        raise PartgraphError(f"{path} cannot name a picture; end it in .png, .jpg or .webp.")
    return path
