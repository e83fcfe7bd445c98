"""`ingest`: photos into the store, and scenes back out of it."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np

from partgraph.commands.workspace import Workspace
from partgraph.data.browsing import Regions
from partgraph.data.results import Ingested
from partgraph.data.scene import Patches, Photo, Scene, Tree
from partgraph.data.text import valid_name
from partgraph.detection.subgraphs import Subgraph, subgraph
from partgraph.errors import UnreadablePhotoError
from partgraph.formats.photos import Given, PhotoFile, find_photos
from partgraph.ingest.hierarchy import analyse, describe
from partgraph.ingest.leaves import find_leaves, working_copy
from partgraph.ingest.views import Camera
from partgraph.learning.discovery import Mapper
from partgraph.networks.backbone import Backbone
from partgraph.store import codec, hierarchies, images, rows
from partgraph.store.images import NewImage, StoredImage

COMMIT_EVERY = 32  # photos; a kill loses no more than these, and the store is locked for about two seconds

log = logging.getLogger("partgraph")


def ingest(workspace: Workspace, paths: list[Given], collection: str | None, leave_out: Path | None = None) -> Ingested:
    """Store the photos that are new, and return the keys of all that could be read."""
    store, files, skipped = workspace.store, find_photos(paths, leave_out), list[str]()
    if collection is not None:
        valid_name(collection)
    backbone_name = workspace.backbone_name()
    keyed: dict[str, list[PhotoFile]] = {}
    with workspace.mapper(here=True) as mapper:
        for key, file in readable(mapper, _keyed, files, skipped):
            keyed.setdefault(key, []).append(file)
    keys = store.read(lambda tx: rows.pgids(tx, "Image", pgid=list(keyed))) if store.backbone() else []
    known = set(keys)
    if new := [same[0] for key, same in keyed.items() if key not in known]:
        work = partial(_read, workspace.backbone(len(new)))
        with workspace.mapper(len(new)) as mapper:
            prepared = readable(mapper, work, workspace.for_workers(new), skipped)
            for batch in batched(workspace.track(prepared, "Ingesting", len(new)), COMMIT_EVERY, strict=False):
                if not keys:
                    store.create(backbone_name)
                store.write(partial(images.add, images=batch))
                keys += [item.image["pgid"] for item in batch]
    if collection is not None and keys:
        store.write(lambda tx: images.collect(tx, keys, collection))
    copies = {key: keyed[key] for key in sorted(keys)}
    return Ingested(tuple(copies), len(keys) - len(known), tuple(skipped), copies)


def readable[F, T](mapper: Mapper, work: Callable[[F], T], files: Iterable[F], skipped: list[str]) -> Iterator[T]:
    """The result of `work` on each file. An unreadable one is named in the log and in `skipped`."""
    for result in mapper(partial(_attempt, work), files):
        if isinstance(result, UnreadablePhotoError):
            log.warning("Skipped: %s", result)
            skipped.append(str(result))
        else:
            yield result


def _attempt[F, T](work: Callable[[F], T], file: F) -> T | UnreadablePhotoError:
    try:
        return work(file)
    except UnreadablePhotoError as error:
        return error


def _keyed(file: PhotoFile) -> tuple[str, PhotoFile]:
    return file.key(), file


def _read(backbone: Backbone, file: PhotoFile) -> NewImage:
    photo = file.read()
    return for_store(photo, analyse(photo, backbone))


def for_store(photo: Photo, scene: Scene) -> NewImage:
    """The records and blobs of a photo, ready to be written."""
    return images.prepare(photo, working_copy(photo.pixels), scene, describe(scene, scene.tree))


def restore(image: StoredImage) -> Scene:
    """The scene of a stored photo."""
    pixels, labels, leaf_region = codec.unpack_pixels(image.blob)
    tree = Tree(image.parent, leaf_region)
    return Scene(image.key, find_leaves(pixels, labels), codec.unpack_patches(image.blob), tree, pixels)


def camera_of(copy: Photo, backbone: Backbone, original: PhotoFile | None) -> Camera:
    """A camera on a stored photo's file or, without one, on the store's copy."""
    return Camera(original.read(), backbone, original.read) if original else Camera(copy, backbone)


def searchable(photo: Photo, patches: Callable[[], Patches]) -> tuple[Scene, Regions, hierarchies.Indexed]:
    """A new photo's scene and regions, rounded as the store would, so that it finds the same before and after."""
    scene = analyse(photo, lambda pixels, count=0: patches())
    tree, boxes = scene.tree, images.region_boxes(scene, scene.tree, photo.size)
    regions = hierarchies.unpack(hierarchies.pack(hierarchies.indexed(scene, describe(scene, tree), boxes)))
    copy = replace(photo, pixels=working_copy(photo.pixels))
    return scene, Regions(copy, tree.parent, regions.hierarchy.neighbours, scene.leaves.labels, tree.members), regions


def within_box(scene: Scene, size: tuple[int, int], box: Sequence[int]) -> Subgraph:
    """The subgraph in a box of a photo of this size."""
    labels = scene.leaves.labels
    scale, mask = np.divide(labels.shape[::-1], size), np.zeros(labels.shape, bool)
    (left, top), (right, bottom) = np.floor(box[:2] * scale), np.ceil(np.add(box[:2], box[2:]) * scale)
    mask[int(top) : int(bottom), int(left) : int(right)] = True
    inside = scene.leaves.under(mask)
    inside[np.bincount(labels[mask]).argmax()] = True  # A box can be smaller than a leaf.
    return subgraph(scene, inside)
