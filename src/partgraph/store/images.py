"""Photos and their region hierarchies in the store."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from partgraph.data.scene import Array, Hierarchy, Photo, Scene, Tree
from partgraph.data.vocabulary import PROPERTIES
from partgraph.store import codec, hierarchies, rows
from partgraph.store.engine import Row, Transaction
from partgraph.store.ids import hierarchy_id, region_id, signature_id
from partgraph.store.schema import IN_COLLECTION, REGION_CONTAINS, REGION_NEIGHBOR, ROOT, SAID, SEARCHED, Link

_NAMED = "MATCH (i:Image) WHERE i.pgid IS NOT NULL AND ($search = '' OR toLower(i.name) CONTAINS toLower($search))"
_SHOWING = """ AND (
    EXISTS { MATCH (i)<-[l:LEARNED_FROM]-(c:Category) WHERE c.pgid = $category AND l.occurrences > 0 }
    OR EXISTS { MATCH (i)<-[:IN_IMAGE]-(d:Detection) WHERE d.category = $category })"""


@dataclass(frozen=True)
class NewImage:
    """A photo, ready to be written; all the slow work is done before the store is locked."""

    image: Row
    regions: list[Row]
    links: dict[Link, list[Row]]
    blob: bytes
    hierarchy: bytes


@dataclass(frozen=True)
class StoredImage:
    key: str
    parent: Array
    blob: bytes


def prepare(photo: Photo, pixels: Array, scene: Scene, hierarchy: Hierarchy) -> NewImage:
    """`pixels` is the photo's working copy."""
    tree, boxes = hierarchy.tree, region_boxes(scene, hierarchy.tree, photo.size)
    regions = [
        {"pgid": region_id(photo.key, number), "image": photo.key, "category": "", "number": number, "depth": depth}
        | {"area": hierarchy.area[number]}
        | dict(zip(hierarchies.BOX, boxes[number].tolist(), strict=True))
        | dict(zip(PROPERTIES, hierarchy.properties[number].tolist(), strict=True))
        for number, depth in enumerate(tree.within.sum(axis=0) - 1)
    ]
    image = {"pgid": photo.key, "name": photo.name, "width": photo.size[0], "height": photo.size[1]}
    blobs = codec.pack_scene(scene, pixels), hierarchies.pack(hierarchies.indexed(scene, hierarchy, boxes))
    return NewImage(image | {"regions": len(tree)}, regions, hierarchies.links(photo.key, hierarchy), *blobs)


def region_boxes(scene: Scene, tree: Tree, size: tuple[int, int]) -> Array:
    """(regions, 4): x, y, width and height in the pixels of a photo of this size."""
    labels = scene.leaves.labels
    own = ndimage.find_objects(tree.leaf_region[labels] + 1, len(tree))
    corners = np.array([(b[1].start, b[0].start, b[1].stop, b[0].stop) if b else [np.nan] * 4 for b in own])
    below = np.where(tree.within[..., None], corners * np.tile(np.divide(size, labels.shape[::-1]), 2), np.nan)
    low, high = np.floor(np.nanmin(below[..., :2], axis=1)), np.round(np.nanmax(below[..., 2:], axis=1))
    return np.hstack([low, np.maximum(high - low, 1)]).astype(int)


def add(tx: Transaction, images: Sequence[NewImage]) -> None:
    """Write the images that the store does not have yet."""
    new = {item.image["pgid"]: item for item in reversed(images)}
    for key in rows.pgids(tx, "Image", pgid=list(new)):
        del new[key]
    for key, item in new.items():
        tx.put(key, item.blob)
        hierarchies.put(tx, key, item.hierarchy)
    rows.create_nodes(tx, "Image", [item.image for item in new.values()])
    rows.create_nodes(tx, "Region", [region for item in new.values() for region in item.regions])
    for link in (ROOT, REGION_CONTAINS, REGION_NEIGHBOR):
        rows.create_links(tx, link, [row for item in new.values() for row in item.links[link]])


def collect(tx: Transaction, keys: list[str], collection: str) -> None:
    """Put photos into a collection, which is made if it is new."""
    if not rows.pgids(tx, "Collection", pgid=[collection]):
        rows.create_nodes(tx, "Collection", [{"pgid": collection, "name": collection}])
    there = {link["source"] for link in rows.links(tx, IN_COLLECTION, pgid=keys) if link["target"] == collection}
    rows.create_links(tx, IN_COLLECTION, [{"source": key, "target": collection} for key in sorted(set(keys) - there)])


def collected(tx: Transaction, collection: str) -> list[str]:
    """The keys of a collection's photos."""
    return [link["source"] for link in rows.links(tx, IN_COLLECTION, "target", pgid=[collection])]


def load(tx: Transaction, keys: list[str]) -> list[StoredImage]:
    """The region trees and blobs of those of the photos that the store has."""
    known = set(rows.pgids(tx, "Image", pgid=keys))
    found = ((key, hierarchies.load(tx, key).hierarchy) for key in keys if key in known)
    return [StoredImage(key, h.tree.parent, codec.load(tx, key)) for key, h in found]


def regions(tx: Transaction, images: Sequence[Row]) -> list[Row]:
    """The regions of these Image nodes' own hierarchies."""
    ids = [region_id(image["pgid"], number) for image in images for number in range(image["regions"])]
    return rows.nodes(tx, "Region", pgid=ids)


def sizes(tx: Transaction, keys: list[str]) -> dict[str, tuple[int, int]]:
    """The width and height of each of these photos, by key."""
    return {row["pgid"]: (row["width"], row["height"]) for row in rows.nodes(tx, "Image", pgid=keys)}


def delete(tx: Transaction, keys: list[str]) -> None:
    """Delete photos with their regions, labels and blobs."""
    for label in ("Region", *SAID):
        rows.delete_nodes(tx, label, rows.pgids(tx, label, image=keys))
    for label in ("Original", "Lot"):
        rows.delete_nodes(tx, label, keys)
    rows.delete_links(tx, SEARCHED, "target", pgid=keys)  # so that they leave the context
    rows.delete_nodes(tx, "Image", keys)
    tx.drop([*keys, *map(hierarchy_id, keys), *map(signature_id, keys)])


def photo_keys(tx: Transaction, search: str, category: str | None) -> list[str]:
    """In order of name: the photos whose name has `search` in it, and that are known to show the category."""
    showing, parameters = ("", {}) if category is None else (_SHOWING, {"category": category})
    found = tx.run(f"{_NAMED}{showing} RETURN i.pgid AS key ORDER BY i.name, key", search=search, **parameters)
    return [row["key"] for row in found]
