"""The files of a run. Workers encode each photo's share, and one writer puts it in the place of the photo's last."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Self
from unicodedata import normalize

from PIL import Image

from partgraph.data.detections import PhotoDetections
from partgraph.data.results import TexturedArea
from partgraph.data.scene import Array
from partgraph.drawing.overlay import as_jpeg
from partgraph.errors import PartgraphError, UnreadablePhotoError
from partgraph.formats import (
    ENTRIES,
    SPLIT_COCO,
    SPLITS,
    Classes,
    ResultFormat,
    label_studio,
    labelme,
    mask_images,
    measurements,
    yolo,
)
from partgraph.formats.coco import Described, coco_file, in_run_lengths
from partgraph.formats.decoding import room_for
from partgraph.formats.earlier_results import earlier_records
from partgraph.formats.journal import Record, journal
from partgraph.formats.output_folder import CLOSURE, DETECTIONS, OVERLAYS, OutputFolder, file_name, overlay_name
from partgraph.formats.photos import PhotoFile

GROWTH = 1.1  # Results are published whenever they have grown so much, which keeps the cost of listing them low.
EARLIER_SHARE = 0.01  # And by no less than this share of the earlier results, which are listed each time too.
YOLO_SETTINGS = "data.yaml"
WITH_COPIES = {"yolo", "labelme", "label-studio"}
IMAGES, ANNOTATIONS = SPLIT_COCO
# For each folder of labels with class numbers: the file that names the classes, and the content of a photo's file.
NUMBERED: dict[str, tuple[str, Callable[[PhotoDetections, Classes], bytes]]] = {
    "labels": (YOLO_SETTINGS, yolo.yolo_labels),
    label_studio.BOXES: (label_studio.CLASSES, label_studio.box_labels),
}
TEXTURE_ENTRIES = ("counts.csv", "areas.csv", "areas")
EVERY_ENTRY = (OVERLAYS, *(entry for own in ENTRIES.values() for entry in own), *TEXTURE_ENTRIES, CLOSURE, ANNOTATIONS)


@dataclass(frozen=True)
class Encoded:
    files: dict[str, bytes]  # by their paths in the folder
    tables: dict[str, str] = field(default_factory=dict)  # the photo's share of each file that lists all photos


@dataclass(frozen=True)
class Encoder:
    formats: Sequence[ResultFormat]
    categories: Classes
    whole_names: bool  # Files are named after a photo with its suffix, as two photos differ in nothing else.
    splits: Mapping[str, str]  # in a data set, that of each photo by its name

    def encode(self, file: PhotoFile, photo: PhotoDetections, pixels: Array, overlay: Image.Image) -> Encoded:
        """A photo's share of every format."""
        stem = photo.name if self.whole_names else _stem(photo.name)
        files, tables = {overlay_name(photo.name): as_jpeg(overlay)}, {}

        def named(folder: str, suffix: str) -> str:
            return file_name(folder, stem, suffix, room=len(".json"))

        split = f"/{self.splits[photo.name]}" if self.splits else ""
        if set(self.formats) - {"coco"} or split:
            with room_for(photo.size):
                copied = WITH_COPIES | ({"coco"} if split else set())
                suffix, copy = file.portable() if copied & set(self.formats) else ("", b"")
                if "coco" in self.formats and split:
                    files[image := named(IMAGES + split, suffix)] = copy
                    tables[ANNOTATIONS] = image.removeprefix(f"{IMAGES}{split}/")
                if "yolo" in self.formats:
                    files[named(IMAGES + split, suffix)] = copy
                    files[named("labels" + split, ".txt")] = yolo.yolo_labels(photo, self.categories)
                if "labelme" in self.formats:
                    files[beside := named("labelme", suffix)] = copy
                    files[named("labelme", ".json")] = labelme.labelme_labels(photo, PurePosixPath(beside).name)
                if "label-studio" in self.formats:
                    files[image := named(label_studio.IMAGES, suffix)] = copy
                    files[named(label_studio.BOXES, ".txt")] = label_studio.box_labels(photo, self.categories)
                    tables[label_studio.FOLDER] = label_studio.polygon_share(photo, image)
                if "png" in self.formats:
                    files[named("masks", ".png")] = mask_images.instance_png(photo)
                if "csv" in self.formats:
                    tables["measurements.csv"] = measurements.measurements(photo, pixels)
        return Encoded(files, tables)


class ResultFiles:
    """However the context ends, the folder's files agree on each photo, with this run's result or an earlier one.

    If it ends without an error, nothing is left of earlier runs but what this one would have written too.
    """

    def __init__(
        self,
        out: Path,
        formats: Sequence[ResultFormat],
        categories: Classes,
        files: Sequence[PhotoFile],
        recipe: object = None,
        extras: Sequence[str] = (),
        splits: Mapping[str, str] | None = None,
    ) -> None:
        """`recipe` is all that the results depend on beside the photos, and `extras` are further entries.

        A data set has `splits`: that of each photo, by its name.
        """
        extras = [*extras, *(SPLIT_COCO if splits and "coco" in formats else ())]
        self._entries = {OVERLAYS, *extras, *(entry for kind in formats for entry in ENTRIES[kind])}
        self._inputs = _entries_holding(out, files)
        for entry in self._entries & self._inputs.keys():
            raise PartgraphError(f"{self._inputs[entry]} would be written over; give another --out.")
        overlays = (overlay_name(file.name) for file in files)  # Other pictures may lie among these.
        self._folder = OutputFolder(out, [DETECTIONS, *sorted(self._entries - {OVERLAYS}), *overlays])
        stems = {normalize("NFC", _stem(file.name)).casefold() for file in files}
        self.encoder = Encoder(formats, categories, len(stems) < len(files), splits or {})
        facts = None if recipe is None else repr((recipe, categories, self.encoder.whole_names, _code()))
        self._recipe = facts and hashlib.sha256(facts.encode()).hexdigest()
        self._positions = {file.name: position for position, file in enumerate(files)}
        self._done = self._published = 0
        self._replaced, self._whole = set[str](), dict[str, str]()

    def __enter__(self) -> Self:
        with ExitStack() as held:
            held.enter_context(self._folder)
            self._journal = held.enter_context(journal(self._folder.private))
            self._spared = self._taken_over()
            if not (self._folder.path / DETECTIONS).exists():
                self._journal.drop_earlier()
            if not len(self._journal):
                for record in earlier_records(self._folder, EVERY_ENTRY):
                    self._journal.put(record, None)
            self._step = EARLIER_SHARE * len(self._journal)
            self._held = held.pop_all()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._held:
            end = self._publish if failure else self._finish
            if self._done > (self._published if failure else 0):
                try:
                    end()
                except KeyboardInterrupt:  # Only a second one leaves it half done.
                    end()
                    raise

    def resume(self, file: PhotoFile) -> Record | None:
        """What an earlier run found in the photo, if it is whole and this run would find the same. It is then kept."""
        record = self._same(file.name)
        try:
            if not record or self._entries - {YOLO_SETTINGS} - record.entries or record.photo.key != file.key():
                return None
        except UnreadablePhotoError:
            return None
        if any(self._folder.mark(name) != mark for name, mark in record.files.items()):
            return None
        self._journal.put(record, self._positions[file.name])
        self._done, self._published = self._done + 1, self._published + 1
        return record

    def add(self, photo: PhotoDetections, encoded: Encoded, areas: Sequence[TexturedArea] = ()) -> None:
        """Put a photo's results in the place of its earlier ones."""
        files = {name: self._folder.write(name, content) for name, content in encoded.files.items()}
        tables = encoded.tables
        if (same := self._same(photo.name)) and same.photo == photo:  # Its other formats still hold.
            files = {name: mark for name, mark in same.files.items() if self._folder.mark(name) == mark} | files
            tables = same.tables | tables
        if earlier := self._journal.get(photo.name):
            self._replaced |= earlier.files.keys() - files.keys()
        position = self._positions.setdefault(photo.name, len(self._positions))
        split = self.encoder.splits.get(photo.name, "")
        self._journal.put(Record(photo, self._recipe, files, tables, tuple(areas), split), position)
        self._done += 1
        if self._done >= max(GROWTH * self._published, self._published + self._step):
            self._publish()

    def add_file(self, name: str, content: bytes) -> None:
        """Write one of the `extras` that belongs to no single photo."""
        self._whole[name] = self._folder.write(name, content)

    def _taken_over(self) -> set[str]:
        """The entries of formats that were not asked for, and that someone has worked on or takes photos from."""
        return {
            entry
            for own in (*ENTRIES.values(), TEXTURE_ENTRIES, SPLIT_COCO)
            if self._entries.isdisjoint(own) and any(e in self._inputs or not self._folder.is_untouched(e) for e in own)
            for entry in own
        }

    def _same(self, name: str) -> Record | None:
        record = self._journal.get(name)
        wanted = self._recipe, self.encoder.splits.get(name, "")
        return record if record and self._recipe and (record.recipe, record.split) == wanted else None

    def _finish(self) -> None:
        """A format that was not asked for stays only if it covers every photo."""
        self._journal.drop_earlier()
        whole = set(EVERY_ENTRY).intersection(*{frozenset(record.entries) for record in self._journal})
        for record in self._journal:
            if record.entries - whole:
                files = {name: mark for name, mark in record.files.items() if name.partition("/")[0] in whole}
                tables = {name: rows for name, rows in record.tables.items() if name in whole}
                self._journal.put(replace(record, files=files, tables=tables), self._positions[record.photo.name])
        marks = self._publish()
        self._folder.keep_only([DETECTIONS, *(entry for entry in EVERY_ENTRY if entry not in self._spared)], marks)

    def _publish(self) -> set[str]:
        """Bring the folder up to the journal, and return the marks of its files."""
        marks, entries, others, splits = set(self._whole.values()), set[str](), set[str](), set[str]()
        for record in self._journal:
            splits.add(record.split)
            marks.update(record.files.values())
            entries |= record.entries - self._spared
            others.update(found.category for found in record.photo.detections)
        categories = [*self.encoder.categories, *sorted(others.difference(self.encoder.categories))]
        lists: dict[str, bytes | Iterable[bytes]] = {n: self._table(n) for n in entries if n.endswith(".csv")}
        settings = {
            YOLO_SETTINGS: yolo.yolo_settings(categories, splits - {""}),
            label_studio.CLASSES: label_studio.class_list(categories),
        }
        for folder, (classes, _) in NUMBERED.items():
            if folder.partition("/")[0] in entries:
                lists[classes] = settings[classes]
                marks |= self._numbered_files(folder, categories, settings[classes])
        for split in SPLITS if ANNOTATIONS in entries else ():
            lists[f"{ANNOTATIONS}/{split}.json"] = coco_file(partial(self._of_split, split), categories)
        if label_studio.FOLDER in entries:
            lists[label_studio.POLYGONS] = coco_file(self._polygons, categories)
        for name, content in lists.items():
            marks.add(self._folder.write(name, content))
        listing = coco_file(lambda: (in_run_lengths(one.photo, one.split) for one in self._journal), categories)
        marks.add(self._folder.write(DETECTIONS, listing))
        tables = (entry for entry in EVERY_ENTRY if entry.endswith(".csv"))
        unlisted = {YOLO_SETTINGS, label_studio.CLASSES, label_studio.POLYGONS, *tables} - lists.keys()
        gone = (name for name in self._replaced | unlisted if name.partition("/")[0] not in self._spared)
        self._folder.publish(marks, without=[name for name in gone if self._folder.mark(name) not in marks])
        self._journal.commit()
        self._published, self._replaced = self._done, set()
        return marks

    def _polygons(self) -> Iterator[Described]:
        for record in self._journal:
            if share := record.tables.get(label_studio.FOLDER):
                yield record.photo, *label_studio.polygon_records(record.photo, share)

    def _of_split(self, split: str) -> Iterator[Described]:
        for record in self._journal:
            if record.split == split and ANNOTATIONS in record.tables:
                yield in_run_lengths(record.photo, split, record.tables[ANNOTATIONS])

    def _numbered_files(self, folder: str, categories: Classes, settings: bytes) -> set[str]:
        """If the file that names the classes changes, earlier labels are numbered anew; their marks are returned."""
        classes, labels = NUMBERED[folder]
        path, marks = self._folder.path / classes, set[str]()
        for record in () if path.is_file() and path.read_bytes() == settings else self._journal.earlier():
            own = [name for name in record.files if name.startswith(f"{folder}/") and self._folder.mark(name)]
            files = {name: self._folder.write(name, labels(record.photo, categories)) for name in own}
            self._journal.put(replace(record, files=record.files | files, recipe=None) if files else record, None)
            marks.update(files.values())
        return marks

    def _table(self, name: str) -> Iterator[bytes]:
        shares = (record.tables[name] for record in self._journal if name in record.tables)
        yield next(shares).encode("utf-8-sig")  # Without the mark, Excel garbles accents.
        yield from (share.partition("\n")[2].encode() for share in shares)


def _entries_holding(out: Path, files: Sequence[PhotoFile]) -> Mapping[str, Path]:
    """For each entry of the folder in which photos of the run lie, one of them."""
    places = {(out / entry).resolve(): entry for entry in EVERY_ENTRY}
    paths = [file.path.resolve() for file in files if not file.image]
    return {places[place]: path for path in paths for place in (path, *path.parents) if place in places}


@cache
def _code() -> str:
    """A hash of partgraph's source, as another version may find other things with the same model."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


def _stem(name: str) -> str:
    return str(PurePosixPath(name).with_suffix(""))
