"""What `detect` and `texels` share: the check of their options, and the totals of a run."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from partgraph.data.detections import PhotoDetections
from partgraph.errors import PartgraphError
from partgraph.formats import ENTRIES, ResultFormat
from partgraph.formats.journal import Record
from partgraph.formats.photos import PhotoFile
from partgraph.formats.result_files import ResultFiles

log = logging.getLogger("partgraph")


def require_options(threshold: float, formats: Sequence[ResultFormat], out: Path | None) -> None:
    """Refuse a threshold or formats that a run cannot use."""
    if not 0 <= threshold <= 1:
        raise PartgraphError("The threshold lies between 0 and 1.")
    if set(formats) - ENTRIES.keys() or (formats and not out):
        raise PartgraphError(f"The formats are {', '.join(ENTRIES)}, and they need `out`.")


class Totals:
    def __init__(self, files: Sequence[PhotoFile], keep: bool) -> None:
        self._files, self._keep = {file.name: file for file in files}, keep
        self._resumed = set[str]()
        self._photos, self.counts = dict[str, PhotoDetections](), Counter[str]()

    @property
    def photos(self) -> tuple[PhotoDetections, ...]:
        """In the order given, whichever were done before."""
        return tuple(self._photos[name] for name in self._files if name in self._photos)

    def resume(self, folder: ResultFiles | None, among: Iterable[PhotoFile]) -> Iterator[Record]:
        """The records of the photos that the folder holds already, which are counted."""
        for record in filter(None, map(folder.resume, among)) if folder else ():
            self._resumed.add(record.photo.name)
            self.add(record.photo)
            yield record
        if self._resumed:
            log.info("%d of %d photos were done before, and are kept.", len(self._resumed), len(self._files))

    @property
    def left(self) -> list[PhotoFile]:
        """The photos that were not resumed."""
        return [file for name, file in self._files.items() if name not in self._resumed]

    def add(self, photo: PhotoDetections) -> None:
        """Count one photo's result, and keep it if results are kept."""
        self.counts.update(read=1, showing=int(bool(photo.detections)), instances=len(photo.detections))
        if self._keep:
            self._photos[photo.name] = replace(photo, file=self._files[photo.name])
