"""The files that partgraph writes and reads."""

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
PICTURE_KINDS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}


def require_picture_name(path: Path) -> Path:
    """The path, if a picture can have it."""
    if path.suffix.lower() not in PICTURE_KINDS:
        raise PartgraphError(f"{path} cannot name a picture; end it in .png, .jpg or .webp.")
    return path
