"""The files that partgraph writes and reads."""

from typing import Literal

ResultFormat = Literal["coco", "yolo", "labelme", "png", "csv"]

ENTRIES: dict[ResultFormat, tuple[str, ...]] = {  # what each adds to detections.json and the overlays
    "coco": (),
    "yolo": ("data.yaml", "images", "labels"),
    "labelme": ("labelme",),
    "png": ("masks",),
    "csv": ("measurements.csv",),
}
