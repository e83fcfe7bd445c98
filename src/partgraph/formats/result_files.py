"""The files of a run of `detect`. Workers encode each photo's share, and one writer puts them on disk as they come."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from io import SEEK_END
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import Self
from unicodedata import normalize

from PIL import Image

from partgraph.detections import PhotoDetections
from partgraph.formats import ENTRIES, ResultFormat
from partgraph.formats.coco_writer import CocoWriter
from partgraph.formats.output_folder import OutputFolder
from partgraph.formats.overlay import OVERLAYS, as_jpeg, save_overlay
from partgraph.ingest.decoding import room_for
from partgraph.ingest.photos import PhotoFile
from partgraph.scene import Array

GROWTH = 1.1  # The files that hold all photos are saved whenever they have grown so much, at a cost linear in all.


@dataclass(frozen=True)
class Encoded:
    overlay: bytes
    files: dict[str, bytes]  # by their paths in the folder
    rows: bytes  # of measurements


@dataclass(frozen=True)
class Encoder:
    formats: Sequence[ResultFormat]
    categories: Sequence[str]
    whole_names: bool  # Files are named after a photo with its suffix, as two photos differ in nothing else.

    def encode(self, file: PhotoFile, photo: PhotoDetections, pixels: Array, overlay: Image.Image) -> Encoded:
        stem, files, rows = photo.name if self.whole_names else _stem(photo.name), {}, b""
        if set(self.formats) - {"coco"}:  # Their imports take longer than a photo does.
            from partgraph.formats import labelme, mask_images, measurements, yolo

            with room_for(photo.size):
                suffix, copy = file.portable() if {"yolo", "labelme"} & set(self.formats) else ("", b"")
                if "yolo" in self.formats:
                    files[f"images/{stem}{suffix}"] = copy
                    files[f"labels/{stem}.txt"] = yolo.yolo_labels(photo, self.categories)
                if "labelme" in self.formats:
                    files[f"labelme/{stem}{suffix}"] = copy
                    files[f"labelme/{stem}.json"] = labelme.labelme_labels(photo, PurePosixPath(stem + suffix).name)
                if "png" in self.formats:
                    files[f"masks/{stem}.png"] = mask_images.instance_png(photo)
                if "csv" in self.formats:
                    rows = measurements.measurements(photo, pixels)
        return Encoded(as_jpeg(overlay), files, rows)


class ResultFiles:
    """However the context ends, the folder holds whole files that list the photos that were added."""

    def __init__(
        self, out: Path, formats: Sequence[ResultFormat], categories: Sequence[str], files: Sequence[PhotoFile]
    ) -> None:
        entries = [entry for kind in formats for entry in ENTRIES[kind]]
        self._folder = OutputFolder(out, entries, (file.path for file in files if not file.image))
        stems = {normalize("NFC", _stem(file.name)).casefold() for file in files}
        self.encoder = Encoder(formats, categories, len(stems) < len(files))
        self._added = self._saved = 0

    def __enter__(self) -> Self:
        self._folder.path.mkdir(parents=True, exist_ok=True)
        self._spool, self._rows = TemporaryFile(dir=self._folder.path), TemporaryFile(dir=self._folder.path)
        self._coco = CocoWriter(self._spool, self.encoder.categories)
        return self

    def __exit__(self, *_: object) -> None:
        with self._spool, self._rows:
            if self._added > self._saved:
                self._save()

    def add(self, photo: PhotoDetections, encoded: Encoded) -> None:
        if not self._added:
            self._begin()
        save_overlay(self._folder.path / OVERLAYS, photo.name, encoded.overlay)
        for name, content in encoded.files.items():
            self._folder.write(name, content)
        self._rows.seek(0, SEEK_END)
        self._rows.write(encoded.rows)
        self._coco.add(photo)
        self._added += 1
        if self._added >= GROWTH * self._saved:
            self._save()

    def _begin(self) -> None:
        self._folder.clear()
        if "yolo" in self.encoder.formats:
            from partgraph.formats.yolo import yolo_settings

            self._folder.write("data.yaml", yolo_settings(self.encoder.categories))
        if "csv" in self.encoder.formats:
            from partgraph.formats.measurements import HEADER

            self._rows.write(HEADER)

    def _save(self) -> None:
        self._coco.save(self._folder.path / "detections.json")
        if "csv" in self.encoder.formats:
            self._rows.seek(0)
            with self._folder.writing("measurements.csv") as scratch, scratch.open("wb") as file:
                shutil.copyfileobj(self._rows, file)
        self._saved = self._added


def _stem(name: str) -> str:
    return str(PurePosixPath(name).with_suffix(""))
