"""Labels in any format: COCO, YOLO, LabelMe, Pascal VOC or mask pictures.

Labels seldom hold the path that a photo has now, so the two are paired by comparing paths from their ends.
"""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby, takewhile
from operator import itemgetter
from pathlib import Path, PurePath, PureWindowsPath
from unicodedata import normalize
from urllib.parse import unquote

import numpy as np

from partgraph.data.annotations import Annotation, Listing, Size
from partgraph.data.scene import Array
from partgraph.data.text import escaped
from partgraph.errors import LabelError
from partgraph.files import is_output, walk
from partgraph.formats import label_studio
from partgraph.formats.coco import category_names, load_coco
from partgraph.formats.label_files import TurnedError, blaming, tidy
from partgraph.formats.labelme import load_labelme
from partgraph.formats.mask_images import CLASSES, ENDING, SUFFIXES, load_masks, mask_files
from partgraph.formats.voc import load_voc
from partgraph.formats.yolo import YAML, data_folder, label_files, load_yolo

ROLES = ("images", "labels", "masks", "annotations")  # folders that tell a file's kind, and not its photo
HASH = re.compile(r"(?!(19|20)\d\d[01]\d[0-3]\d)[0-9a-f]{8}(-|__)")  # eight hexadecimal digits that are no date

type Alias = tuple[str, bool, bool]  # a name, whether it is that of a file of labels, and whether an upload changed it

MOST_NAMED = 10  # labels without a photo that are named one by one

log = logging.getLogger("partgraph")


class Pairing:
    def __init__(self, listings: Sequence[Listing]) -> None:
        self._named: dict[Alias, list[tuple[Listing, list[str]]]] = defaultdict(list)
        paths = [listing.name.absolute() if isinstance(listing.name, Path) else listing.name for listing in listings]
        for listing, path in zip(listings, paths, strict=True):
            name = _text(path.name)
            for uploaded, known in (False, name), (True, _before_upload(name)):
                for alias in {known, ENDING.sub("", known)} if listing.any_suffix else {known}:
                    if not uploaded or known != name:
                        self._named[alias, listing.any_suffix, uploaded].append((listing, _folders(path)))
            if isinstance(path, PureWindowsPath):  # Its backslashes may as well belong to the photo's name.
                for outer in path.parents[1:]:
                    whole = _text(str(path.relative_to(outer)))
                    self._named[whole, listing.any_suffix, False].append((listing, _folders(outer / "_")))
        self._root = _shared(_folders(path) for path in paths if isinstance(path, Path))

    def pair(self, photos: Iterable[PurePath]) -> dict[PurePath, Listing]:
        """Each listing goes to the photo whose folders agree longest with its own, and then lie as deep."""
        folders = {photo: _folders(photo) for photo in photos}
        root = _shared(folders.values())
        aliases = {photo: _aliases(photo) for photo in folders}
        named = {alias: self._named[alias] for own in aliases.values() for alias in own if alias in self._named}
        paired: dict[PurePath, Listing] = {}
        taken: dict[Listing, PurePath] = {}
        for agreed in reversed(range(1 + max(map(len, folders.values()), default=0))):
            free = defaultdict(list)
            for alias, listings in named.items():
                for listing, other in listings:
                    if listing not in taken and len(other) >= agreed:
                        free[alias, *other[len(other) - agreed :]].append((listing, len(other) - self._root))
            offers = [
                ((*_doubt(alias), abs(len(own) - root - depth), place, _respelled(listing, photo)), photo, listing)
                for photo, own in folders.items()
                if photo not in paired and len(own) >= agreed
                for place, alias in enumerate(aliases[photo])
                for listing, depth in free.get((alias, *own[len(own) - agreed :]), [])
            ]
            for _, equals in groupby(sorted(offers, key=itemgetter(0)), itemgetter(0)):
                for _, photo, listing in [o for o in equals if o[1] not in paired and o[2] not in taken]:
                    _require_one(photo, paired.setdefault(photo, listing), listing, taken.setdefault(listing, photo))
        return paired


def _doubt(alias: Alias) -> tuple[bool, int]:
    """A name that an upload changed counts last, and one that holds a label's backslashes first."""
    return alias[2], -alias[0].count("\\")


def _require_one(photo: PurePath, first: Listing, listing: Listing, owner: PurePath) -> None:
    if first is not listing:
        raise LabelError(
            f"{listing.source} lists {photo.name} twice, as {first.name} and {listing.name}; "
            "give each its photo's folder."
        )
    if owner != photo:
        raise LabelError(
            f"The labels in {listing.source} fit both {owner} and {photo}; give them the photo's folder and full name."
        )


def _aliases(photo: PurePath) -> list[Alias]:
    """What labels may call the photo, best first."""
    names = [(_text(photo.name), False), (_text(photo.name), True), (_text(photo.stem), True)]
    return [(name, own, False) for name, own in names] + [(_safe(name), own, True) for name, own in names]


def _before_upload(name: str) -> str:
    """The name without the hash that Label Studio puts before it, or unchanged."""
    return _safe(_text(unquote(name[match.end() :]))) if (match := HASH.match(name)) else name


def _safe(name: str) -> str:
    """The name as Label Studio stores an upload."""
    return re.sub(r"[^-\w.]", "", name.strip().replace(" ", "_"))


def _respelled(listing: Listing, photo: PurePath) -> bool:
    return normalize("NFC", escaped(listing.name.name)) not in normalize("NFC", escaped(photo.name))


def _shared(paths: Iterable[list[str]]) -> int:
    """The number of leading folders that all paths have in common."""
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))))


def _text(name: str) -> str:
    return normalize("NFC", escaped(name)).casefold()


def _folders(path: PurePath) -> list[str]:
    return [part for part in map(_text, path.parts[:-1]) if part not in ROLES]


class Labels:
    """A file or a folder of labels. Call `require_photos` first, so that photos of one name are told apart."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.listings, self.category_ids = _load(path)
        self.strays: list[str] = []  # a sentence for each shape without an area in the photos read so far
        self.categories = sorted({tidy(name) for listing in self.listings for name in listing.categories})
        if "" in self.categories:
            raise LabelError(f"{path} has a category without a name; give it one.")
        self.pairing = Pairing(self.listings)
        self._paired: dict[PurePath, Listing | None] = {}

    def require_photos(self, photos: Sequence[Path]) -> list[str]:
        """Pair the labels with all photos of a run. It is an error if none has any.

        Labels whose photo is not among them are named in the log. The result, for `skipped`, has a sentence for each.
        """
        paths = [photo.absolute() for photo in photos]
        sources = {listing.source.resolve() for listing in self.listings if listing.source.suffix.lower() in SUFFIXES}
        if mask := next((path for path in paths if sources and path.resolve() in sources), None):
            raise LabelError(f"The mask {mask} is among the photos; give the photos without the masks.")
        paired = self.pairing.pair(paths)
        self._paired = {path: paired.get(path) for path in paths}
        if not paired:
            example = f", such as {self.listings[0].name.name}" if self.listings else ""
            raise LabelError(f"{self.path} lists none of these photos; check its file names{example}.")
        used = set(paired.values())
        missing = [
            f"{item.source} labels {item.name.name if item.any_suffix else item.name.as_posix()}, "
            "which is not among the photos."
            for item in self.listings
            if item not in used
        ]
        for sentence in missing[:MOST_NAMED]:
            log.warning("Skipped: %s", sentence)
        if len(missing) > MOST_NAMED:
            log.warning("Skipped: the labels of %d more photos that were not given.", len(missing) - MOST_NAMED)
        return missing

    def lists(self, photo: Path) -> bool:
        """Whether the labels have an entry for this photo."""
        return self._listing(photo) is not None

    def of(self, photo: Path, size: Size) -> tuple[Annotation, ...] | None:
        """The objects in a photo of this upright size. None: it is unlabelled. Empty: it is known to be empty."""
        listing = self._listing(photo)
        return None if listing is None else annotations(listing, size, self.strays)

    def silhouette(self, photo: Path, size: Size) -> Array | None:
        """All that is annotated in a photo, as (height, width) bool, or None if the photo is not listed."""
        if (objects := self.of(photo, size)) is None:
            return None
        union = np.zeros(size[::-1], bool)
        for found in objects:
            if found.mask is None:
                raise LabelError(f"{self.path} has a box but no mask for {photo}; draw its outline, or leave it out.")
            union |= found.mask.to_array()
        return union

    def _listing(self, photo: Path) -> Listing | None:
        path = photo.absolute()
        return self._paired[path] if path in self._paired else self.pairing.pair([path]).get(path)


def annotations(listing: Listing, size: Size, strays: list[str]) -> tuple[Annotation, ...]:
    """The objects of a listing. Each shape without an area is named in the log once, and added to `strays`."""
    with blaming(listing.source, f"does not fit {listing.name.name}"):
        if listing.size and listing.size != size:
            raise (TurnedError if listing.size == size[::-1] else ValueError)(
                "it is for {} by {} pixels, and the upright photo has {} by {}".format(*listing.size, *size)
            )
        found = [replace(item, category=tidy(item.category)) for item in listing.read(size)]
    for item in found:
        sentence = (
            f"{listing.source} has a shape without an area in {listing.name.name}: "
            f"{item.category} at {item.box[0]:.0f}, {item.box[1]:.0f}."
        )
        if not min(item.box[2:]) > 0 and sentence not in strays:
            strays.append(sentence)
            log.warning("Skipped: %s", sentence)
    return tuple(item for item in found if min(item.box[2:]) > 0)


def _load(path: Path) -> tuple[list[Listing], dict[str, str]]:
    """The listings and, if they are one COCO file's, its categories by id."""
    if not path.exists():
        raise LabelError(f"{path} does not exist; check the path.")
    if path.suffix.lower() in YAML:
        files = [file for file in walk(data_folder(path), _repeats) if file.suffix.lower() == ".txt"]
    else:
        files = list(walk(path, _repeats)) if path.is_dir() else [path]
    labelme, voc, cocos = [], [], {}
    for file in files:
        with blaming(file):
            if file.suffix.lower() == ".json":
                content = json.loads(file.read_bytes())
                if "shapes" in content:
                    labelme.append(load_labelme(file, content))
                elif "images" in content or file == path:
                    cocos[file] = content
            elif file.suffix.lower() == ".xml" and (listing := load_voc(file)):
                voc.append(listing)
    texts, pictures = label_files(_within(files, path, "labels")), mask_files(files, path)
    classed = bool(pictures) and CLASSES in pictures[0].parts
    kinds = {"LabelMe": labelme, "Pascal VOC": voc, "YOLO": texts, "mask": classed}
    if len(held := [kind for kind, found in kinds.items() if found]) > 1:
        raise LabelError(f"{path} holds both {held[0]} and {held[1]} labels; give the folder of one kind.")
    if labelme or voc or texts:
        return labelme or voc or load_yolo(texts, path), {}
    if cocos and not classed and not (pictures and pictures[0].is_relative_to(path / "masks")):
        if len({file.parent for file in cocos}) < len(cocos):
            raise LabelError(f"{path} holds several COCO files; give one of them, such as {next(iter(cocos))}.")
        listings = []
        for file, content in cocos.items():
            with blaming(file):
                listings += load_coco(file, content)
        return listings, category_names(content) if len(cocos) == 1 else {}
    if not pictures:
        raise LabelError(
            f"{path} holds no labels; give COCO or LabelMe JSON, YOLO text files, Pascal VOC XML or mask pictures."
        )
    return load_masks(pictures), {}


def _repeats(folder: Path) -> bool:
    """Whether a folder only repeats, for another tool, the results around it."""
    return folder.name == label_studio.FOLDER and is_output(folder)


def _within(files: list[Path], root: Path, folder: str) -> list[Path]:
    """The files in folders of this name or, if there is none, all."""
    return [file for file in files if folder in file.parts[len(root.parts) - root.is_file() : -1]] or files
