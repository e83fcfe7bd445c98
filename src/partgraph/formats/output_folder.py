"""A folder of results, which replaces its own files of an earlier run and never anyone else's.

People correct labels where they find them. So a ledger keeps the hash of each file as it was written, and a run that
would replace a file with another hash does not start.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

from partgraph.errors import PartgraphError
from partgraph.files import is_output, ledger, mark_as_output, replacing, walk

STRAYS = ("thumbs.db", "desktop.ini")


class OutputFolder:
    def __init__(self, path: Path, entries: Iterable[str], inputs: Iterable[Path]) -> None:
        """`entries` name the files and folders in `path` that will be written."""
        self.path, self._entries = path, [path / entry for entry in entries]
        resolved = [entry.resolve() for entry in self._entries]
        for file in inputs if resolved else ():
            if any(map(file.resolve().is_relative_to, resolved)):
                raise PartgraphError(f"{file} would be written over; give another --out.")
        self._earlier = [file for entry in self._entries for file in _unchanged(entry)]

    def clear(self) -> None:
        """Remove the earlier run's files, which could otherwise pass for labels of this one."""
        for file in [*self._earlier, *map(ledger, self._entries)]:
            file.unlink(missing_ok=True)

    def write(self, name: str, content: bytes) -> None:
        with self.writing(name) as scratch:
            scratch.write_bytes(content)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        with replacing(self.path / name) as scratch:
            yield scratch
            mark_as_output(entry := self.path / PurePath(name).parts[0])
            with ledger(entry).open("a", encoding="ascii") as file:
                file.write(f"{_digest(scratch)}\n")


def _unchanged(entry: Path) -> Iterator[Path]:
    written = set(ledger(entry).read_text("ascii").split()) if is_output(entry) else set()
    for file in walk(entry) if entry.is_dir() else [entry] if entry.exists() else []:
        if file.name.lower() not in STRAYS:
            if _digest(file) not in written:
                raise PartgraphError(
                    f"{file} was changed, or is not partgraph's, and would be lost; move it, or give another --out."
                )
            yield file


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
