"""Labels in any format: COCO, YOLO, LabelMe, Pascal VOC or mask pictures."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np

from partgraph.data.annotations import Annotation, Listing, Size
from partgraph.data.scene import Array
from partgraph.errors import LabelError
from partgraph.files import walk
from partgraph.formats.coco import category_names, load_coco
from partgraph.formats.label_files import TurnedError, blaming, tidy
from partgraph.formats.labelme import load_labelme
from partgraph.formats.mask_images import CLASSES, SUFFIXES, load_masks, mask_files
from partgraph.formats.pairing import Pairing
from partgraph.formats.voc import load_voc
from partgraph.formats.yolo import YAML, data_folder, label_files, load_yolo

MOST_NAMED = 10  # labels without a photo that are named one by one

log = logging.getLogger("partgraph")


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
        files = [file for file in walk(data_folder(path)) if file.suffix.lower() == ".txt"]
    else:
        files = list(walk(path)) if path.is_dir() else [path]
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


def _within(files: list[Path], root: Path, folder: str) -> list[Path]:
    """The files in folders of this name or, if there is none, all."""
    return [file for file in files if folder in file.parts[len(root.parts) - root.is_file() : -1]] or files
