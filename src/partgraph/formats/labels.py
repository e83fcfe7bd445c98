"""Labels in any format: COCO, YOLO, LabelMe or mask PNGs."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from unicodedata import normalize

import numpy as np

from partgraph.annotations import Annotation, Listing, Size
from partgraph.errors import LabelError
from partgraph.files import walk
from partgraph.formats.coco import load_coco
from partgraph.formats.label_files import blaming
from partgraph.formats.labelme import load_labelme
from partgraph.formats.mask_images import load_masks
from partgraph.formats.pairing import Pairing
from partgraph.formats.yolo import data_folder, label_files, load_yolo
from partgraph.scene import Array

MOST_NAMED = 10  # labels without a photo that are named one by one

log = logging.getLogger("partgraph")


class Labels:
    """A file or a folder of labels. Call `require_photos` first, so that photos of one name are told apart."""

    def __init__(self, path: Path) -> None:
        self.path, self.listings = path, _load(path)
        self.categories = sorted({_name(name) for listing in self.listings for name in listing.categories})
        if "" in self.categories:
            raise LabelError(f"{path} has a category without a name; give it one.")
        self.pairing = Pairing(self.listings)
        self._paired: dict[PurePath, Listing | None] = {}

    def require_photos(self, photos: Sequence[Path]) -> list[str]:
        """Pair the labels with all photos of a run. It is an error if none has any.

        Labels whose photo is not among them are named in the log. The result, for `skipped`, has a sentence for each.
        """
        paths = [photo.absolute() for photo in photos]
        sources = {listing.source.resolve() for listing in self.listings if listing.source.suffix.lower() == ".png"}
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
        return self._listing(photo) is not None

    def of(self, photo: Path, size: Size) -> tuple[Annotation, ...] | None:
        """The objects in a photo of this upright size. None: it is unlabelled. Empty: it is known to be empty."""
        listing = self._listing(photo)
        return None if listing is None else annotations(listing, size)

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


def annotations(listing: Listing, size: Size) -> tuple[Annotation, ...]:
    with blaming(listing.source, f"does not fit {listing.name.name}"):
        if listing.size and listing.size != size:
            raise ValueError(
                "it is for {} by {} pixels, and the upright photo has {} by {}".format(*listing.size, *size)
            )
        return tuple(
            replace(found, category=_name(found.category)) for found in listing.read(size) if min(found.box[2:]) > 0
        )


def _name(category: object) -> str:
    return "" if category is None else normalize("NFC", " ".join(str(category).split()))


def _load(path: Path) -> list[Listing]:
    if not path.exists():
        raise LabelError(f"{path} does not exist; check the path.")
    if path.suffix.lower() in (".yaml", ".yml"):
        files = [file for file in walk(data_folder(path)) if file.suffix.lower() == ".txt"]
    else:
        files = list(walk(path)) if path.is_dir() else [path]
    labelme, cocos = [], {}
    for file in files:
        if file.suffix.lower() == ".json":
            with blaming(file):
                content = json.loads(file.read_bytes())
                if "shapes" in content:
                    labelme.append(load_labelme(file, content))
                elif "images" in content or file == path:
                    cocos[file] = content
    texts = label_files(_within(files, path, "labels"))
    pictures = [file for file in _within(files, path, "masks") if file.suffix.lower() == ".png"]
    if labelme and texts:
        raise LabelError(f"{path} holds both LabelMe and YOLO labels; give the folder of one kind.")
    if labelme or texts:
        return labelme or load_yolo(texts, path)
    if cocos and not (pictures and pictures[0].is_relative_to(path / "masks")):
        if len({file.parent for file in cocos}) < len(cocos):
            raise LabelError(f"{path} holds several COCO files; give one of them, such as {next(iter(cocos))}.")
        listings = []
        for file, content in cocos.items():
            with blaming(file):
                listings += load_coco(file, content)
        return listings
    if not pictures:
        raise LabelError(f"{path} holds no labels; give COCO or LabelMe JSON, YOLO text files or mask PNGs.")
    return load_masks(pictures)


def _within(files: list[Path], root: Path, folder: str) -> list[Path]:
    """The files in folders of this name or, if there is none, all."""
    return [file for file in files if folder in file.parts[len(root.parts) - root.is_file() : -1]] or files
