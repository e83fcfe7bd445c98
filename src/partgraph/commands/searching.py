"""Searching one photo, the same way in every command: in its file if that is at hand, with its stored scene if any.

A new photo's tokens are rounded as the store's are, so what is found does not depend on whether a photo is stored.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import batched

from partgraph.commands import originals
from partgraph.commands.browse import copy_of
from partgraph.commands.detector import Detector, Found, Search
from partgraph.commands.ingest import COMMIT_EVERY, restore
from partgraph.data.labelling import PhotoLabels
from partgraph.data.scene import Photo, Scene, Tree
from partgraph.errors import UnreadablePhotoError
from partgraph.formats.photos import PhotoFile
from partgraph.ingest.hierarchy import analyse
from partgraph.ingest.leaves import find_leaves, working_copy
from partgraph.networks.backbone import Backbone
from partgraph.store import codec, images, labels, rows
from partgraph.store.engine import Transaction
from partgraph.store.images import StoredImage
from partgraph.store.rounding import as_stored
from partgraph.store.store import Store


@dataclass(frozen=True)
class KnownFile(PhotoFile):
    """A file whose photo is in the store, with what the store has of it."""

    stored: StoredImage = field(kw_only=True, compare=False, repr=False)


@dataclass(frozen=True)
class StoredPhoto:
    copy: Photo
    image: StoredImage
    said: PhotoLabels
    file: PhotoFile | None  # that it was last read from, which may have changed since


def stored(tx: Transaction, keys: list[str]) -> list[StoredPhoto]:
    """Those of the photos that the store has."""
    found, said = {row["pgid"]: row for row in rows.nodes(tx, "Image", pgid=keys)}, labels.of_photos(tx, keys)
    files = originals.last_seen(tx, keys)
    return [
        StoredPhoto(copy_of(found[image.key], image.blob).photo, image, said[image.key], files.get(image.key))
        for image in images.load(tx, keys)
    ]


def with_scenes(store: Store, files: Iterable[PhotoFile]) -> Iterator[PhotoFile]:
    """The same files, of which each stored one is a `KnownFile`. The store is read for a few at a time."""
    known = set(store.read(lambda tx: rows.pgids(tx, "Image")))
    for batch in batched(files, COMMIT_EVERY, strict=False):
        keys = [key_of(file) for file in batch]
        wanted = sorted(known.intersection(keys))
        found = {image.key: image for image in store.read(partial(images.load, keys=wanted))} if wanted else {}
        for file, key in zip(batch, keys, strict=True):
            yield KnownFile(**vars(file), stored=found[key]) if key in found else file


def key_of(file: PhotoFile) -> str:
    """Nothing for a file that cannot be read, which is reported when its turn comes."""
    try:
        return file.key()
    except UnreadablePhotoError:
        return ""


def in_file(detector: Detector, backbone: Backbone, search: Search, file: PhotoFile, photo: Photo) -> Found:
    """What the categories find in the photo that was read from a file."""
    return in_scene(detector, backbone, search, file, photo, _known_scene(file, photo) or analyse(photo, backbone))


def in_scene(
    detector: Detector, backbone: Backbone, search: Search, file: PhotoFile, photo: Photo, scene: Scene
) -> Found:
    """As `in_file`, for a photo that has been analysed."""
    found = detector.in_scene(photo, replace(scene, patches=as_stored(scene.patches)), search, backbone, file.read)
    return replace(found, scene=scene)


def in_stored(detector: Detector, backbone: Backbone, search: Search, photo: StoredPhoto) -> Found:
    """What `detect` would find in a stored photo or, if its file is not at hand, what the store's copy shows."""
    if original := originals.at_hand(photo.file, photo.image.key):
        file = KnownFile(**vars(original), stored=photo.image)
        return in_file(detector, backbone, search, file, file.read())
    return detector.in_scene(photo.copy, restore(photo.image), search, backbone)


def _known_scene(file: PhotoFile, photo: Photo) -> Scene | None:
    """The stored scene, with its leaves measured on the file's own pixels as they were at first."""
    if not isinstance(file, KnownFile) or (image := file.stored).key != photo.key:
        return None
    (_, leaf_labels, leaf_region), pixels = codec.unpack_pixels(image.blob), working_copy(photo.pixels)
    if leaf_labels.shape != pixels.shape[:2]:  # Another version of a decoder may reduce a large file otherwise.
        return None
    leaves, patches = find_leaves(pixels, leaf_labels), codec.unpack_patches(image.blob)
    return Scene(photo.key, leaves, patches, Tree(image.parent, leaf_region), photo.pixels)
