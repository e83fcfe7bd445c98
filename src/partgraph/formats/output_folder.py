"""A folder of results, which one run holds at a time, and in which it replaces partgraph's files and no others.

People correct labels where they find them. So each file or folder at the top has a ledger, with a mark for each file
as it was written. New files wait in the ledgers' folder until `publish` moves them to their places together.
"""

import hashlib
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path, PurePath, PurePosixPath
from typing import Self
from unicodedata import normalize
from uuid import uuid4

from filelock import FileLock, Timeout

from partgraph.errors import PartgraphError
from partgraph.files import LEDGERS, ledger, replacing, walk
from partgraph.formats.ownership import digest, require_replaceable

OVERLAYS, DETECTIONS, CLOSURE = "overlays", "detections.json", "closure.png"
STRAYS = ("thumbs.db", "desktop.ini")
LONGEST_NAME = 255  # bytes, on every common file system
# Up to version 0.3 these were in no ledger, and are known by how they begin.
UNLISTED = {
    DETECTIONS: re.compile(rb'\{"info": \{"description": "Detections by partgraph"\}, "licenses": \[\], "categories"'),
    OVERLAYS: re.compile(rb"\xff\xd8\xff\xe0\0\x10JFIF\0\x01\x01\0\0\x01\0\x01\0\0\xff\xdb\0C\0\x03\x02\x02\x03\x02"),
    CLOSURE: re.compile(rb"\x89PNG.{33}IDAT", re.DOTALL),
}
OVERLAY_NAME = re.compile(r".+\.\w+\.jpg|overlays/\d+-[0-9a-f]{32}\.jpg")


class OutputFolder:
    """A context, within which files are named by their paths in the folder, with forward slashes."""

    def __init__(self, path: Path, wanted: Iterable[str] = ()) -> None:
        """`wanted` names the files that will be written, and the folders that must hold only partgraph's."""
        self.path, self.private, self._wanted = path, path / LEDGERS, list(wanted)
        self._waiting = self.private / ".waiting"
        self._staged: dict[str, tuple[Path, str]] = {}
        self._ledgers: dict[str, set[str]] = {}

    def __enter__(self) -> Self:
        if not self.private.exists():  # A refusal leaves no lock in someone else's folder.
            self._require_wanted()
        self.private.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(self.private / ".lock", blocking=False))
            except Timeout:
                raise PartgraphError(
                    f"Another run is writing to {self.path}; wait for it to end, or give another --out."
                ) from None
            self._ledgers.clear()
            self._require_wanted()
            self._waiting.mkdir(exist_ok=True)
            held.callback(shutil.rmtree, self._waiting)
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def write(self, name: str, content: bytes | Iterable[bytes]) -> str:
        """Get a file ready for `publish`, and return its mark."""
        with (scratch := self._waiting / uuid4().hex).open("wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
        self._staged.pop(name, None)  # Files are published in the order of their last writing.
        self._staged[name] = scratch, _mark(name, digest(scratch))
        return self._staged[name][1]

    def publish(self, marks: set[str] | None = None, without: Iterable[str] = ()) -> None:
        """Move what was written into place, or what has one of the `marks`, and remove partgraph's files `without`.

        If it is interrupted, another call completes it.
        """
        staged = {name: item for name, item in self._staged.items() if item[0].exists()}
        staged = {name: item for name, item in staged.items() if marks is None or item[1] in marks}
        for name in staged:
            require_replaceable(self.path / name, self.is_ours)
        gone = [name for name in without if name not in self._staged and self.mark(name)]
        for entry in {_entry(name) for name in staged}:
            new = {mark for name, (_, mark) in staged.items() if _entry(name) == entry}
            self._save_ledger(entry, self._ledger(entry) | new)
        for name in gone:
            self._remove(name)
        for name, (scratch, _) in staged.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            scratch.replace(self.path / name)
        self._staged.clear()

    def keep_only(self, entries: Iterable[str], marks: set[str]) -> None:
        """Remove partgraph's files from these entries, but for those with one of the marks."""
        for entry in entries:
            own = {name: mark for name in self.files(entry) if (mark := self.mark(name))}
            for name in [name for name, mark in own.items() if mark not in marks]:
                self._remove(name)
            self._save_ledger(entry, marks.intersection(own.values()))

    def files(self, entry: str) -> Iterator[str]:
        """The name of a file, or the names of those in a folder."""
        path = self.path / entry
        for file in walk(path, Path.is_symlink) if path.is_dir() else [path] if path.exists() else []:
            if file.name.lower() not in STRAYS:
                yield file.relative_to(self.path).as_posix()

    def mark(self, name: str) -> str | None:
        """The mark of a file, if it is there as partgraph wrote it."""
        if not (self.path / name).is_file() or not (known := self._ledger(_entry(name))):
            return None
        mark = _mark(name, content := digest(self.path / name))
        return mark if mark in known or content in known else None  # Version 0.3 listed contents alone.

    def is_ours(self, path: Path) -> bool:
        """Whether a file in the folder is as partgraph wrote it."""
        return self.mark(path.relative_to(self.path).as_posix()) is not None

    def is_untouched(self, entry: str) -> bool:
        """Whether nobody has changed or added a file there."""
        return all(map(self.mark, self.files(entry)))

    def _require_wanted(self) -> None:
        for entry in self._wanted:
            for name in self.files(entry):
                require_replaceable(self.path / name, self.is_ours)

    def _ledger(self, entry: str) -> set[str]:
        if entry not in self._ledgers:
            path = ledger(self.path / entry)
            listed = set(path.read_text("ascii").split()) if path.is_file() else set()
            self._ledgers[entry] = listed or {_mark(name, digest(self.path / name)) for name in self._unlisted(entry)}
        return self._ledgers[entry]

    def _unlisted(self, entry: str) -> Iterator[str]:
        marker = ledger(self.path / OVERLAYS)  # That version left it empty.
        if entry not in UNLISTED or (entry != DETECTIONS and not (marker.is_file() and not marker.stat().st_size)):
            return
        for name in self.files(entry) if entry != CLOSURE or entry in self._wanted else ():
            with (self.path / name).open("rb") as file:
                if UNLISTED[entry].match(file.read(100)) and (entry != OVERLAYS or OVERLAY_NAME.fullmatch(name)):
                    yield name

    def _save_ledger(self, entry: str, marks: set[str]) -> None:
        if marks:
            with replacing(ledger(self.path / entry)) as scratch:
                scratch.write_text("\n".join(sorted(marks)) + "\n", "ascii")
        else:
            ledger(self.path / entry).unlink(missing_ok=True)
        self._ledgers[entry] = marks

    def _remove(self, name: str) -> None:
        (self.path / name).unlink()
        for folder in (self.path / inner for inner in PurePosixPath(name).parents[:-1]):
            if folder.is_symlink() or any(folder.iterdir()):
                break
            folder.rmdir()


def file_name(folder: str, photo: str, suffix: str, room: int = 0) -> str:
    """The path of a photo's file in `folder`. A name that leaves no `room` for a suffix is cut, and ends in a hash."""
    path = PurePath(photo + suffix)
    *outer, last = (part for part in path.parts if part not in (path.anchor, ".."))  # It may be an imported name.
    stem, most = last.removesuffix(suffix).encode(), LONGEST_NAME - max(room, len(suffix.encode()))
    if len(stem) > most:
        ending = f"~{hashlib.sha256(stem).hexdigest()[:12]}"
        last = stem[: most - len(ending)].decode(errors="ignore") + ending + suffix
    return "/".join([folder, *outer, last])


def _entry(name: str) -> str:
    return name.partition("/")[0]


def _mark(name: str, content: str) -> str:
    """A copy under another name is the user's. Some file systems change or ignore case and composition."""
    return hashlib.sha256(f"{content}{normalize('NFC', name).casefold()}".encode(errors="replace")).hexdigest()


def overlay_name(photo: str) -> str:
    """The path of a photo's overlay in a folder of results."""
    return file_name(OVERLAYS, photo, ".jpg")
