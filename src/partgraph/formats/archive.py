"""The export file: a ZIP of JSON and blobs. docs/store.md describes it."""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, is_zipfile

from partgraph.errors import PartgraphError
from partgraph.files import replacing
from partgraph.formats.ownership import require_replaceable

MANIFEST = "partgraph.json"

Record = dict[str, Any]


class Archive:
    def __init__(self, file: ZipFile) -> None:
        self._file = file

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        """Write the list of what the file holds."""
        self._file.writestr(MANIFEST, json.dumps(manifest, indent=1))

    def manifest(self) -> dict[str, Any]:
        """The list of what the file holds."""
        return json.loads(self._file.read(MANIFEST))

    def write(self, unit: str, records: Iterable[Record]) -> None:
        """Write the records of one photo, one category or the saved searches."""
        lines = []
        for record in records:
            if "blob" in record:
                self._file.writestr(f"blobs/{record['blob']}.npz", record["content"])
            lines.append(json.dumps({name: value for name, value in record.items() if name != "content"}))
        self._file.writestr(f"{unit}.jsonl", "\n".join(lines), ZIP_DEFLATED)

    def read(self, unit: str) -> Iterator[Record]:
        """The records of one unit, with the content of their blobs."""
        for record in map(json.loads, self._file.read(f"{unit}.jsonl").splitlines()):
            yield record | {"content": self._file.read(f"blobs/{record['blob']}.npz")} if "blob" in record else record


@contextmanager
def writing(path: Path) -> Iterator[Archive]:
    """A new export file, which appears at `path` once the block has succeeded."""
    require_replaceable(path, _is_export)
    with replacing(path) as scratch, ZipFile(scratch, "w") as file:
        yield Archive(file)


@contextmanager
def reading(path: Path) -> Iterator[Archive]:
    """Every member's checksum is verified first, so that a damaged file changes nothing."""
    try:
        with ZipFile(path) as file:
            if file.testzip() is not None:
                raise BadZipFile("a checksum is wrong")
            yield Archive(file)
    except (BadZipFile, zlib.error, KeyError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise PartgraphError(f"{path} is damaged or not an export of partgraph ({error}); export it again.") from error


def _is_export(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as file:
        return MANIFEST in file.namelist()
