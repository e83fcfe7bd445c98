"""What a folder of results holds for each photo. The files that list all photos are made from it, and a run resumes."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from partgraph.data.detections import Detection, PartMask, PartMatch, PhotoDetections
from partgraph.data.labelling import Approved
from partgraph.data.mask import Mask
from partgraph.data.results import TexturedArea
from partgraph.errors import PartgraphError

FILE = ".journal-1.sqlite"  # The number rises when the records change.


@dataclass(frozen=True)
class Record:
    photo: PhotoDetections
    recipe: str | None  # a hash of the model and options that gave it, if they would give the same again
    files: dict[str, str]  # the mark of each of the photo's own files
    tables: dict[str, str]  # for each CSV file, its header and the photo's rows; for Label Studio, its polygons
    areas: tuple[TexturedArea, ...] = ()
    split: str = ""  # of a data set

    @property
    def entries(self) -> set[str]:
        """The files and folders at the top to which the photo adds."""
        return {name.partition("/")[0] for name in (*self.files, *self.tables)}


class Journal:
    """Records by the photo's name. Those of the current run have a position, and come first."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE IF NOT EXISTS photos (name TEXT PRIMARY KEY, position INT, record TEXT)")
        database.execute("UPDATE photos SET position = NULL")

    def get(self, name: str) -> Record | None:
        """The record of a photo."""
        row = self._database.execute("SELECT record FROM photos WHERE name = ?", [name]).fetchone()
        return row and _record(row[0])

    def put(self, record: Record, position: int | None) -> None:
        """Add a record, or replace the photo's last."""
        text = json.dumps(replace(record, photo=replace(record.photo, file=None)), default=vars)
        self._database.execute("REPLACE INTO photos VALUES (?, ?, ?)", [record.photo.name, position, text])

    def __iter__(self) -> Iterator[Record]:
        return self._records("SELECT name FROM photos ORDER BY position NULLS LAST, name")

    def earlier(self) -> Iterator[Record]:
        """The records that are not of this run."""
        return self._records("SELECT name FROM photos WHERE position IS NULL")

    def _records(self, names: str) -> Iterator[Record]:
        return filter(None, (self.get(name) for (name,) in self._database.execute(names).fetchall()))

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM photos").fetchone()[0])

    def drop_earlier(self) -> None:
        """Remove the records that are not of this run."""
        self._database.execute("DELETE FROM photos WHERE position IS NULL")

    def commit(self) -> None:
        """Make the changes last."""
        self._database.commit()


@contextmanager
def journal(folder: Path) -> Iterator[Journal]:
    """The journal in a folder that the caller has locked."""
    try:
        database = sqlite3.connect(folder / FILE)
        try:
            database.execute("PRAGMA secure_delete = ON")  # The folder may be shared, and names may be private.
            yield Journal(database)
        finally:
            database.close()
    except sqlite3.Error as error:
        raise PartgraphError(f"{folder / FILE} cannot be used ({error}); check the disk, or delete it.") from error


def _record(text: str) -> Record:
    record = json.loads(text)
    photo = record["photo"]
    detections = tuple(map(_detection, photo["detections"]))
    areas = tuple(
        TexturedArea(**area | {"instances": tuple(area["instances"]), "mask": _mask(area["mask"])})
        for area in record["areas"]
    )
    found = PhotoDetections(photo["key"], photo["name"], tuple(photo["size"]), detections)
    return Record(found, record["recipe"], record["files"], record["tables"], areas, record.get("split", ""))


def _detection(found: dict[str, Any]) -> Detection:
    parts = tuple(PartMask(**part | {"mask": _mask(part["mask"])}) for part in found["parts"])
    matches = tuple(PartMatch(**match) for match in found["matches"])
    shared = found["category"], found["score"], _mask(found["mask"]), parts, matches, tuple(found["missing"])
    if "crowd" not in found:
        return Detection(*shared)
    return Approved(*shared, found["crowd"], found["drawn_box"] and tuple(found["drawn_box"]))


def _mask(mask: dict[str, Any]) -> Mask:
    return Mask(tuple(mask["size"]), mask["counts"], mask["area"], tuple(mask["box"]))
