"""What `detect` and `texels` share: the check of their options, and the totals of a run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from partgraph.detections import PhotoDetections
from partgraph.errors import PartgraphError
from partgraph.formats import ENTRIES, ResultFormat
from partgraph.ingest.photos import PhotoFile


def require_options(threshold: float, formats: Sequence[ResultFormat], out: Path | None) -> None:
    if not 0 <= threshold <= 1:
        raise PartgraphError("The threshold lies between 0 and 1.")
    if set(formats) - ENTRIES.keys() or (formats and not out):
        raise PartgraphError(f"The formats are {', '.join(ENTRIES)}, and they need `out`.")


class Totals:
    def __init__(self, files: Sequence[PhotoFile], keep: bool) -> None:
        self._files, self._keep = {file.name: file for file in files}, keep
        self.photos, self.counts = list[PhotoDetections](), Counter[str]()

    def add(self, photo: PhotoDetections) -> None:
        self.counts.update(read=1, showing=int(bool(photo.detections)), instances=len(photo.detections))
        if self._keep:
            self.photos.append(replace(photo, file=self._files[photo.name]))
